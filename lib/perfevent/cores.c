#include "lib/perfevent/cores.h"

#include <dirent.h>

#include "lib/base/file.h"

enum { PMU_TYPE_SHIFT = 32 }; /* PERF_PMU_TYPE_SHIFT, of Linux 5.13 */

/* Only the PMU of a kind of core lists `cpus`; the others have a `cpumask`, or nothing. */
static bool read_kind(const char *pmu_folder, const char *name, struct core_kind *kind)
{
	AUTO_FREE char *cpus = xasprintf("%s/%s/cpus", pmu_folder, name);
	AUTO_FREE char *type = xasprintf("%s/%s/type", pmu_folder, name);
	AUTO_TEXT struct text number = { 0 };
	if (!file_exists(cpus) || !file_read(type, 64, &number, NULL))
		return false;
	snprintf(kind->name, sizeof kind->name, "%.31s", name);
	kind->type = (uint32_t)strtoul(text_string(&number), NULL, 10);
	return true;
}

size_t cores_list(const char *pmu_folder, struct core_kind kinds[CORE_KIND_LIMIT])
{
	AUTO_FREE struct dirent **entries = NULL;
	int entry_count = scandir(pmu_folder, &entries, NULL, alphasort);
	size_t count = 0;
	for (int i = 0; i < entry_count; i++) {
		if (count < CORE_KIND_LIMIT)
			count += read_kind(pmu_folder, entries[i]->d_name, &kinds[count]);
		free(entries[i]);
	}
	return count;
}

void cores_aim(struct perf_event_attr *attr, const struct core_kind *kind)
{
	if (attr->type == PERF_TYPE_RAW)
		attr->type = kind->type;
	else
		attr->config |= (uint64_t)kind->type << PMU_TYPE_SHIFT;
}
