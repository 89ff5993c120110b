/* What a run stores, as structs. The runner fills them in, the comparison and the views read them,
 * and only this folder knows their JSON, which docs/results.md describes.
 *
 *   run.h      run.json: the run as a whole        planned.h  the workloads that it lists
 *   record.h   a line of results.jsonl             capture.h, execution.h, caveat.h  its parts
 *   summary.h  LANE.summary.json                   profile.h, timeline.h  files that it names
 *   store.h    writes a run's folder               stored_run.h  reads one
 *
 * Each struct has one table in its .c file, which both reads and writes it (codec.h). What was not
 * measured is absent, never 0 (value.h). Keys that this release does not know are carried along.
 * A stored file may say anything, so a pointer may be NULL unless its comment says otherwise. */
#ifndef CORE_RECORD_RECORD_H
#define CORE_RECORD_RECORD_H

#include "core/record/budget.h"
#include "core/record/capture.h"
#include "core/record/run.h"

enum record_status {
	RECORD_UNKNOWN, /* not set yet, or a later release's */
	RECORD_OK,
	RECORD_FAILED,
	RECORD_TIMED_OUT,
	RECORD_HOOK_FAILED,
	RECORD_INTERRUPTED,
};

struct record_failure { /* may start zeroed */
	char *step, *message; /* never NULL once stored */
	char *stderr_tail;
	unknown_keys *unknown;
};

/* How the executions were scheduled. */
struct record_acquisition {
	char *method;
	int64_t seed, position;
	bool aslr;
	struct integer_list cpus;
	/* With variants. */
	struct integer_list order;
	double error_rate, error_share;
	int64_t rounds; /* or NO_INTEGER */
	char *stopped_by;
	unknown_keys *unknown;
};

/* A figure over the timed executions. */
struct record_metric {
	char *name;
	double median, mean, stddev, min, max, low, high;
	/* Only for a benchmark's figures; see timing_figures for the others. */
	struct number_list values; /* one for each execution */
	char *unit;
	enum profrun_better better;
	unknown_keys *unknown;
};

struct metric_list {
	struct record_metric *items;
	size_t count;
};

/* A row that the workload reported itself. */
struct record_benchmark {
	char *name; /* never NULL */
	struct metric_list metrics;
	unknown_keys *unknown;
};

struct record_benchmarks {
	struct record_benchmark *items; /* stored as "rows" */
	size_t count;
	unknown_keys *unknown;
};

/* What else the host was doing for a stretch of the executions. */
struct host_window {
	int64_t started_unix_ns, finished_unix_ns;
	double load, cpu_count, other_busy_cpus, steal_ratio;
	double cpu_pressure_ratio, io_pressure_ratio, memory_pressure_ratio;
	double swapped_in_pages, swapped_out_pages, quota_throttled_ns, thermal_throttles;
	double frequency_hz;
	char *governor, *energy_preference;
	unknown_keys *unknown;
};

/* The second stage of a comparison. A candidate has it only if it runs other code than the
 * baseline, and the luck of the link could explain one of its verdicts. */
struct record_layouts {
	char *obstacle; /* why this side's layouts were not timed, or cannot be used; else NULL */
	int64_t count;
	double error_share;
	struct number_list_map metrics; /* named as in a gate, with the median of each layout */
	unknown_keys *unknown;
};

/* One variant of one workload (profrun.workload/v1). */
struct record {
	int64_t index;
	char *name; /* never NULL once stored */
	char *variant;
	struct pairs params;
	struct strlist tags;

	enum record_status status;
	int64_t exit_code; /* or NO_INTEGER */
	struct record_failure *failure;

	struct strlist argv;
	char *command, *cwd, *scope, *scratch;
	char *load, *ready; /* of a server */
	struct pairs env;
	/* Relative to the run's folder. */
	char *artifact_root, *command_path, *result_path, *stdout_path, *stderr_path;
	char *bench_jsonl_path;

	int64_t started_unix_ns, finished_unix_ns, bench_min_time_ns; /* or 0 */
	struct record_acquisition acquisition;
	struct run_host *host; /* NULL if it is the run's */

	/* The catalog's rules, where they are not the default. */
	struct strlist *gate;
	double threshold;
	struct number_map thresholds;

	struct record_execution *setup, *cleanup;
	struct execution_list prepares, resets, warmup_executions, executions, memory_executions;
	struct metric_list metrics;
	int64_t stdout_crc32; /* NO_INTEGER unless the output repeated */
	bool several_processes; /* so max_rss_bytes is only that of the largest */
	struct {
		struct host_window *items;
		size_t count;
	} host_state_windows;

	int64_t structured_rows, structured_parse_errors;
	struct record_benchmarks benchmarks;
	bool self_timed; /* an execution showed a harness that chooses its own iterations */
	struct record_layouts *layouts; /* or NULL */
	struct budget_results budgets;
	struct caveat_list caveats;
	struct capture_list captures;
	unknown_keys *unknown;
};

struct record_list { /* starts zeroed */
	struct record **items;
	size_t count;
};

extern const struct codec record_codec, host_window_codec;

struct record *record_new(void) NEVER_NULL;
void record_free(struct record *record); /* accepts NULL */

static inline void cleanup_record(struct record **record)
{
	record_free(*record);
}
#define AUTO_RECORD CLEANUP(cleanup_record)

void record_list_free(struct record_list *list); /* and its records */
#define AUTO_RECORD_LIST CLEANUP(record_list_free)

struct record *record_from_json(struct json_object *json) NEVER_NULL;
struct json_object *record_to_json(const struct record *record);
char *record_to_line(const struct record *record) NEVER_NULL; /* without a line end */
/* `name` and `number` place the line in an error. */
struct record *record_from_line(const char *line, size_t length, const char *name, size_t number,
				struct error *error);
bool record_write_file(const char *path, const struct record *record, struct error *error);

/* "index[size=1000]", followed by " (new)" if a variant is given. */
char *label_format(const char *name, const struct pairs *params, const char *variant) NEVER_NULL;
char *label_of_record(const struct record *record) NEVER_NULL;
const char *record_status_name(const struct record *record) NEVER_NULL;
struct record_capture *record_find_capture(const struct record *record, const char *lane);
struct record_benchmark *record_find_benchmark(const struct record *record, const char *name);
struct record_metric *metric_list_find(const struct metric_list *list, const char *name);
double metric_list_median(const struct metric_list *list, const char *name); /* or NaN */

/* Replaces the failure. A NULL message removes it. */
void record_set_failure(struct record *record, const char *step, const char *message,
			const char *stderr_tail);
/* Each adds one with no figures. None looks for an earlier one of that name. */
struct record_metric *metric_list_add(struct metric_list *list, const char *name) NEVER_NULL;
struct record_benchmark *record_add_benchmark(struct record *record, const char *name) NEVER_NULL;
struct budget_result *record_add_budget(struct record *record, const char *metric) NEVER_NULL;
struct record_layouts *record_ensure_layouts(struct record *record) NEVER_NULL;
/* Fills in the statistics. It sorts the values, none of which may be NaN. */
void record_metric_describe(struct record_metric *metric, double *values, size_t count);
/* Empties `metrics` and `benchmarks`, so that they can be worked out again. */
void record_clear_statistics(struct record *record);

void host_window_init(struct host_window *window);
void host_window_clear(struct host_window *window);
void record_add_host_window(struct record *record, const struct host_window *window); /* a copy */

#endif
