/* Seeds: catalog/every_key.yaml catalog/merges.yaml catalog/server.yaml */
#include "core/catalog/catalog.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_LAUNCHES = 16 };

void fuzz_one(const uint8_t *data, size_t size, const char *path)
{
	struct lane_registry *registry = lane_registry_new(NULL);
	CLEANUP(diagnostics_free) struct diagnostics diagnostics = { 0 };
	struct catalog *catalog =
		catalog_parse(path, (const char *)data, size, NULL, registry, &diagnostics);
	if (catalog ? diagnostics.errors.count || !catalog->workload_count
		    : !diagnostics.errors.count)
		abort();
	for (size_t i = 0; catalog && i < catalog->workload_count && i < MOST_LAUNCHES; i++) {
		CLEANUP(launch_free) struct launch launch = { 0 };
		workload_launch(&catalog->workloads[i], "/a folder's name", &launch);
		if (!launch.argv.count)
			abort();
		AUTO_PLANNED struct planned_workload planned;
		workload_plan(&catalog->workloads[i], &planned);
	}
	catalog_free(catalog);
	lane_registry_free(registry);
}
