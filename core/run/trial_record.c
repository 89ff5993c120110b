/* The parts of a trial's record that are not executions, and the files beside it. */
#include <math.h>
#include <string.h>

#include "core/compare/verdict.h"
#include "core/run/trial.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/units.h"

static void set_paths(struct record *record, const char *root)
{
	record->artifact_root = xstrdup(root);
	record->command_path = path_join(root, "command.txt");
	record->result_path = path_join(root, "result.json");
	record->stdout_path = path_join(root, "stdout.txt");
	record->stderr_path = path_join(root, "stderr.txt");
	record->bench_jsonl_path = path_join(root, "bench.jsonl");
}

static void set_acquisition(struct record_acquisition *acquisition, const struct trial *trial,
			    size_t position)
{
	const struct workload_spec *spec = trial->workload->spec;
	acquisition->method = xstrdup(trial->workload->variant ? "random_rounds" : "sequential");
	acquisition->seed = (int64_t)trial->session->seed;
	acquisition->position = (int64_t)position;
	acquisition->aslr = spec->aslr;
	for (size_t i = 0; i < spec->cpu_count; i++)
		*ARRAY_ADD(acquisition->cpus.items, acquisition->cpus.count) = spec->cpus[i];
}

/* What a later comparison needs of the catalog, where that is not the default. */
static void set_rules(struct record *record, const struct workload_spec *spec)
{
	if (spec->has_gate) {
		record->gate = xcalloc(1, sizeof *record->gate);
		strlist_add_all(record->gate, strlist_words(&spec->gate));
	}
	if (spec->threshold != VERDICT_DEFAULT_THRESHOLD)
		record->threshold = spec->threshold;
	EACH(rule, spec->thresholds)
		number_map_set(&record->thresholds, rule->metric, rule->value);
}

static void set_command(struct record *record, const struct launch *launch)
{
	strlist_add_all(&record->argv, strlist_words(&launch->argv));
	record->command = xstrdup(launch->command);
	record->cwd = xstrdup(launch->cwd);
	record->load = xstrdup(launch->load);
	record->ready = xstrdup(launch->ready);
	pairs_set_all(&record->env, &launch->env);
}

struct record *trial_new_record(const struct trial *trial, size_t position)
{
	const struct workload *workload = trial->workload;
	const struct workload_spec *spec = workload->spec;
	struct record *record = record_new();
	record->index = (int64_t)workload->index;
	record->name = xstrdup(spec->name);
	record->variant = xstrdup(workload->variant ? workload->variant->name : NULL);
	pairs_set_all(&record->params, &workload->params);
	strlist_add_all(&record->tags, strlist_words(&spec->tags));
	record->status = RECORD_OK;
	set_command(record, &trial->launch);
	record->scope = xstrdup(spec->shell ? "shell" : "direct");
	record->scratch = xstrdup(trial->launch.uses_scratch ? trial->scratch : NULL);
	set_paths(record, trial->artifact_root);
	record->started_unix_ns = clock_unix_ns();
	record->bench_min_time_ns = spec->bench_min_time_ns;
	set_acquisition(&record->acquisition, trial, position);
	set_rules(record, spec);
	return record;
}

static void describe_figure(struct record *record, const struct timing_figure *figure,
			    const struct execution_list *executions)
{
	AUTO_FREE double *values = xcalloc(executions->count, sizeof *values);
	size_t count = 0;
	EACH(execution, *executions)
		if (!execution->failed && !isnan(execution_figure(execution, figure)))
			values[count++] = execution_figure(execution, figure);
	if (count)
		record_metric_describe(metric_list_add(&record->metrics, figure->name), values,
				       count);
}

/* With several processes, only executions that were watched, and so not timed, have it. */
static void describe_tree_memory(struct record *record, const struct timing_figure *figure)
{
	const struct execution_list *watched[] = { &record->memory_executions,
						   &record->warmup_executions };
	bool all_failed =
		record->executions.count && !metric_list_find(&record->metrics, "wall_ns");
	for (size_t i = 0; i < COUNT_OF(watched) && !all_failed; i++)
		if (!metric_list_find(&record->metrics, figure->name))
			describe_figure(record, figure, watched[i]);
}

void trial_reduce(struct trial *trial)
{
	struct record *record = trial->record;
	record_clear_statistics(record);
	for (size_t i = 0; i < TIMING_FIGURE_COUNT; i++) {
		describe_figure(record, &timing_figures[i], &record->executions);
		if (str_equal(timing_figures[i].name, "tree_memory_bytes"))
			describe_tree_memory(record, &timing_figures[i]);
	}
	bench_table_describe(&trial->bench_table, &trial->workload->spec->better, record);
	if (record->executions.count && record->executions.items->stopped)
		caveat_add(&record->caveats, "stopped",
			   "profrun stopped it after stop_after, so its wall time is that setting "
			   "and not "
			   "its speed. Judge it by CPU time, memory or its own rows.");
}

static void note_capped(struct trial *trial, const struct output *output, const char *stream)
{
	if (output_is_capped(output))
		caveat_add(
			&trial->record->caveats, "output_truncated",
			"It wrote %s to %s, of which the first and last %s are kept, and writing "
			"it is part of the time. Redirect it under `shell` to keep all or none.",
			units_format((double)output->size, "bytes").text, stream,
			units_format(OUTPUT_HALF_LIMIT, "bytes").text);
}

/* A server and its client often use about as much as each other, so half is enough. */
static void note_background_work(struct trial *trial)
{
	if (trial->launch.load || trial->background_cpu_ns < 20 * NS_PER_MS ||
	    2 * trial->background_cpu_ns < trial->workload_cpu_ns)
		return;
	caveat_add(&trial->record->caveats, "work_in_background",
		   "A process that a hook left running used %s of CPU time while the workload used "
		   "%s. "
		   "No lane sees it, and no CPU or memory figure includes it. To profile a server, "
		   "make it the `command` and its client the `load`.",
		   units_format((double)trial->background_cpu_ns, "ns").text,
		   units_format((double)trial->workload_cpu_ns, "ns").text);
}

void trial_complete_record(struct trial *trial)
{
	trial->record->finished_unix_ns = clock_unix_ns();
	/* Only output that repeats can show that two variants do different work. That of a load, or
	 * with figures in it, must have been seen to. */
	bool holds_times = trial->launch.load || trial->workload->spec->figures.count;
	if (trial->record->status == RECORD_OK && !trial->output_varies &&
	    (!holds_times || trial->plain_count > 1))
		trial->record->stdout_crc32 = trial->kept.out.checksum;
	note_capped(trial, &trial->kept.out, "stdout");
	note_capped(trial, &trial->kept.err, "stderr");
	note_background_work(trial);
}

void trial_store_files(struct trial *trial)
{
	struct error *error = &trial->session->error;
	AUTO_FREE char *command = xasprintf("%s\n", trial->launch.command);
	AUTO_FREE char *command_path = path_join(trial->directory, "command.txt");
	AUTO_FREE char *stdout_path = path_join(trial->directory, "stdout.txt");
	AUTO_FREE char *stderr_path = path_join(trial->directory, "stderr.txt");
	AUTO_FREE char *bench_path = path_join(trial->directory, "bench.jsonl");
	AUTO_FREE char *result_path = path_join(trial->directory, "result.json");
	if (file_write(command_path, command, strlen(command), error) &&
	    output_store(&trial->kept.out, stdout_path, error) &&
	    output_store(&trial->kept.err, stderr_path, error) &&
	    (file_exists(bench_path) || file_write(bench_path, "", 0, error)))
		record_write_file(result_path, trial->record, error);
}
