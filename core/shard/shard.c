#include "core/shard/shard.h"

#include <string.h>
#include <zlib.h>

#include "core/record/planned.h"
#include "lib/base/units.h"

static bool parse_shard(const char *text, int64_t *index, int64_t *count, struct error *error)
{
	const char *slash = strchr(text, '/');
	AUTO_FREE char *first = xstrndup(text, strcspn(text, "/"));
	if (slash && units_parse_int(first, index, NULL) &&
	    units_parse_int(slash + 1, count, NULL) && *index >= 1 && *index <= *count &&
	    *count <= SHARD_LIMIT)
		return true;
	return error_set(error, "--shard: '%s' is not I/N with I from 1 to N, such as 2/4", text);
}

char *shard_catalog_digest(const struct catalog *catalog)
{
	uLong crc = crc32(0, NULL, 0);
	for (size_t i = 0; i < catalog->workload_count; i++) {
		AUTO_PLANNED struct planned_workload workload = { 0 };
		workload_plan(&catalog->workloads[i], &workload);
		crc = crc32_z(crc, (const Bytef *)workload.line, strlen(workload.line));
	}
	return xasprintf("%08lx", crc);
}

int64_t shard_most_useful(const struct catalog *catalog)
{
	int64_t groups = 0;
	for (size_t i = 0; i < catalog->workload_count; i++)
		groups += !i || catalog->workloads[i].group != catalog->workloads[i - 1].group;
	return groups;
}

struct run_shard *shard_select(struct catalog *catalog, const char *text, struct error *error)
{
	int64_t index, count;
	if (!parse_shard(text, &index, &count, error))
		return NULL;
	struct run_shard *shard = xmalloc(sizeof *shard);
	*shard = (struct run_shard){ index, count, (int64_t)catalog->workload_count,
				     shard_catalog_digest(catalog) };

	size_t kept = 0, previous_group = SIZE_MAX;
	int64_t ordinal = -1;
	for (size_t i = 0; i < catalog->workload_count; i++) {
		struct workload *workload = &catalog->workloads[i];
		ordinal += workload->group != previous_group;
		previous_group = workload->group;
		if (ordinal % count == index - 1)
			catalog->workloads[kept++] = *workload;
	}
	catalog->workload_count = kept;
	return shard;
}
