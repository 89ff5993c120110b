#include "core/run/median_run.h"

#include <dirent.h>
#include <math.h>
#include <string.h>

#include "lib/base/file.h"
#include "lib/stats/describe.h"

/* A run's files may be large. The run that is furthest from the median so far makes room. */
enum { MOST_KEPT = 9 };

static double median_of(const struct number_list *values)
{
	AUTO_FREE double *present = xcalloc(values->count, sizeof *present);
	size_t count = 0;
	EACH(value, *values)
		if (!isnan(*value))
			present[count++] = *value;
	return stats_median(present, count);
}

/* By the lane's first metric that is not the same in every run. */
static double distance_from_median(const struct record_capture *capture, int64_t run)
{
	EACH(metric, capture->metric_runs) {
		double median = median_of(&metric->values);
		EACH(value, metric->values)
			if (*value != median)
				return (size_t)run < metric->values.count &&
						       !isnan(metric->values.items[run])
					       ? fabs(metric->values.items[run] - median)
					       : INFINITY;
	}
	return 0;
}

/* A lane's files start with its name, which may be the start of another lane's. */
static bool belongs_to(const struct trial *trial, const char *lane, const char *name)
{
	const struct workload_spec *spec = trial->workload->spec;
	for (size_t i = 0; i < spec->lane_count; i++) {
		const char *other = spec->lanes[i].lane->name;
		if (strlen(other) > strlen(lane) && str_starts(name, other))
			return false;
	}
	return str_starts(name, lane) && !str_equal(name, "bench.jsonl") &&
	       !str_starts(name, "server-std");
}

static char *folder_of(const struct trial *trial, const char *lane, int64_t run)
{
	return xasprintf("%s/.%s-run-%lld", trial->directory, lane, (long long)run);
}

static void move_files(struct trial *trial, const char *lane, const char *from, const char *to)
{
	struct error *error = &trial->session->error;
	struct dirent **entries = NULL;
	int count = directory_make(to, error) ? scandir(from, &entries, NULL, NULL) : 0;
	for (int i = 0; i < count; i++) {
		AUTO_FREE char *old = path_join(from, entries[i]->d_name),
			       *new = path_join(to, entries[i]->d_name);
		if (belongs_to(trial, lane, entries[i]->d_name) && rename(old, new) != 0)
			error_format_errno(error, "cannot move %s", old);
		free(entries[i]);
	}
	free((void *)entries);
}

static void remove_run(const struct trial *trial, const char *lane, int64_t run)
{
	AUTO_FREE char *folder = folder_of(trial, lane, run);
	tree_remove(folder, NULL);
}

static void keep(struct integer_list *kept, struct trial *trial, const char *lane, int64_t run)
{
	AUTO_FREE char *folder = folder_of(trial, lane, run);
	move_files(trial, lane, trial->directory, folder);
	*ARRAY_ADD(kept->items, kept->count) = run;
}

void median_run_set_aside(struct integer_list *kept, struct trial *trial,
			  const struct record_capture *capture, int64_t run)
{
	keep(kept, trial, capture->lane, run);
	if (kept->count <= MOST_KEPT)
		return;
	int64_t *furthest = kept->items;
	EACH(other, *kept)
		if (distance_from_median(capture, *other) >
		    distance_from_median(capture, *furthest))
			furthest = other;
	remove_run(trial, capture->lane, *furthest);
	*furthest = kept->items[--kept->count];
}

void median_run_take_back(struct integer_list *kept, struct trial *trial, const char *lane,
			  int64_t run)
{
	keep(kept, trial, lane, run);
	AUTO_FREE char *folder = folder_of(trial, lane, run - 1);
	move_files(trial, lane, folder, trial->directory);
}

static void put_back_median(struct integer_list *kept, struct trial *trial,
			    struct record_capture *capture)
{
	int64_t last = 0;
	EACH(metric, capture->metric_runs) {
		number_map_set(&capture->metrics, metric->name, median_of(&metric->values));
		last = (int64_t)metric->values.count - 1 > last ? (int64_t)metric->values.count - 1
								: last;
	}
	capture->summary_run = last;
	EACH(run, *kept)
		if (distance_from_median(capture, *run) <
		    distance_from_median(capture, capture->summary_run))
			capture->summary_run = *run;
	if (capture->summary_run == last)
		return;
	keep(kept, trial, capture->lane, last);
	AUTO_FREE char *folder = folder_of(trial, capture->lane, capture->summary_run);
	move_files(trial, capture->lane, folder, trial->directory);
	AUTO_FREE char *log =
		capture->log_path ? path_join(trial->session->store->directory, capture->log_path)
				  : NULL;
	if (log && !file_exists(log))
		free(STEAL(capture->log_path));
}

void median_run_restore(struct integer_list *kept, struct trial *trial,
			struct record_capture *capture)
{
	if (!capture)
		return;
	if (capture->metric_runs.count)
		put_back_median(kept, trial, capture);
	EACH(run, *kept)
		remove_run(trial, capture->lane, *run);
	free(kept->items);
}
