#include "plugins/causal/profile.h"

#include <string.h>
#include <uthash.h>

#include "lib/base/text.h"

struct location_entry {
	size_t location;
	UT_hash_handle hh;
};

const char *const causal_total_keys[CAUSAL_TOTAL_COUNT] = {
	[CAUSAL_TIME] = "time",
	[CAUSAL_PROCESSES] = "processes",
	[CAUSAL_POINTS] = "points",
	[CAUSAL_REFUSED_POINTS] = "refused-points",
	[CAUSAL_VISITS] = "visits",
	[CAUSAL_SAMPLES] = "samples",
	[CAUSAL_UNPLACED_SAMPLES] = "unplaced-samples",
	[CAUSAL_TIMER_THREADS] = "timer-threads",
	[CAUSAL_DESCRIBED_SITES] = "described-sites",
	[CAUSAL_UNDESCRIBED_SITES] = "undescribed-sites",
	[CAUSAL_CPU_NS] = "cpu",
	[CAUSAL_RUNNING_NS] = "running",
	[CAUSAL_QUEUED_NS] = "queued",
	[CAUSAL_UNEXPLAINED_NS] = "unexplained",
	[CAUSAL_HANDOVERS] = "handovers",
};

void causal_profile_free(struct causal_profile *profile)
{
	struct location_entry *entry = profile->location_index;
	HASH_CLEAR(hh, profile->location_index);
	for (struct location_entry *next; entry; entry = next) {
		next = entry->hh.next;
		free(entry);
	}
	for (size_t i = 0; i < profile->location_count; i++) {
		free(profile->locations[i].name);
		free(profile->locations[i].function);
	}
	for (size_t i = 0; i < profile->point_count; i++)
		free(profile->points[i].name);
	free(profile->locations);
	free(profile->points);
	free(profile->experiments);
	free(profile->readings);
	free(profile->aligned_point);
	free(profile->debug_problem);
	*profile = (struct causal_profile){ 0 };
}

size_t causal_profile_location(struct causal_profile *profile, const char *name)
{
	struct location_entry *entry;
	HASH_FIND_STR(profile->location_index, name, entry);
	if (entry)
		return entry->location;
	entry = xcalloc(1, sizeof *entry);
	entry->location = profile->location_count;
	char *copy = xstrdup(name);
	ARRAY_ADD(profile->locations, profile->location_count)->name = copy;
	HASH_ADD_KEYPTR(hh, profile->location_index, copy, strlen(copy), entry);
	return entry->location;
}

size_t causal_profile_point(struct causal_profile *profile, const char *name, bool is_latency)
{
	for (size_t i = 0; i < profile->point_count; i++)
		if (profile->points[i].is_latency == is_latency &&
		    str_equal(profile->points[i].name, name))
			return i;
	*ARRAY_ADD(profile->points, profile->point_count) =
		(struct causal_point){ xstrdup(name), is_latency };
	return profile->point_count - 1;
}

void causal_profile_add_experiment(struct causal_profile *profile, struct causal_experiment added)
{
	added.first_reading = profile->reading_count;
	added.reading_count = 0;
	*ARRAY_ADD(profile->experiments, profile->experiment_count) = added;
}

void causal_profile_add_reading(struct causal_profile *profile, struct causal_reading added)
{
	*ARRAY_ADD(profile->readings, profile->reading_count) = added;
	profile->experiments[profile->experiment_count - 1].reading_count++;
	profile->points[added.point].visits += added.visits;
}

size_t causal_profile_find_point(const struct causal_profile *profile, const char *name)
{
	const char *wanted = name ? name : profile->aligned_point;
	size_t best = CAUSAL_NONE;
	for (size_t i = 0; i < profile->point_count; i++) {
		const struct causal_point *point = &profile->points[i];
		if ((!wanted || causal_name_matches(point->name, wanted)) &&
		    (best == CAUSAL_NONE || point->visits > profile->points[best].visits))
			best = i;
	}
	return best;
}

double causal_profile_samples(const struct causal_profile *profile)
{
	double samples = 0;
	for (size_t i = 0; i < profile->location_count; i++)
		samples += profile->locations[i].samples;
	return samples;
}

bool causal_name_matches(const char *name, const char *typed)
{
	if (!str_ends(name, typed))
		return false;
	size_t before = strlen(name) - strlen(typed);
	return before == 0 || name[before - 1] == '/';
}
