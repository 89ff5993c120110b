/* The parts of a trial's record that are not executions, and the files beside it. */
#include <math.h>
#include <string.h>

#include "core/compare/verdict.h"
#include "core/run/trial.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/units.h"

static const char *const status_names[] = { "ok", "failed", "timed_out", "hook_failed",
					    "interrupted" };

static void set_paths(json_object *record, const char *root)
{
	static const char *const files[][2] = {
		{ "command_path", "command.txt" },     { "result_path", "result.json" },
		{ "stdout_path", "stdout.txt" },       { "stderr_path", "stderr.txt" },
		{ "bench_jsonl_path", "bench.jsonl" },
	};
	json_set_string(record, "artifact_root", root);
	for (size_t i = 0; i < COUNT_OF(files); i++) {
		AUTO_FREE char *path = path_join(root, files[i][1]);
		json_set_string(record, files[i][0], path);
	}
}

static json_object *new_acquisition(const struct trial *trial, size_t position)
{
	const struct workload_spec *spec = trial->workload->spec;
	json_object *acquisition = json_object_new_object();
	json_set_string(acquisition, "method",
			trial->workload->variant ? "random_rounds" : "sequential");
	json_set_int(acquisition, "seed", (int64_t)trial->session->seed);
	json_set_int(acquisition, "position", (int64_t)position);
	json_set_bool(acquisition, "aslr", spec->aslr);
	for (size_t i = 0; i < spec->cpu_count; i++)
		json_push(json_ensure_array(acquisition, "cpus"), json_number(spec->cpus[i]));
	return acquisition;
}

/* What a later comparison needs of the catalog, where that is not the default. */
static void set_rules(json_object *record, const struct workload_spec *spec)
{
	if (spec->has_gate)
		json_set(record, "gate", json_strings(strlist_words(&spec->gate)));
	if (spec->threshold != VERDICT_DEFAULT_THRESHOLD)
		json_set_number(record, "threshold", spec->threshold);
	for (size_t i = 0; i < spec->thresholds.count; i++)
		json_set_number(json_ensure_object(record, "thresholds"),
				spec->thresholds.items[i].metric, spec->thresholds.items[i].value);
}

json_object *trial_new_record(const struct trial *trial, size_t position)
{
	const struct workload *workload = trial->workload;
	const struct workload_spec *spec = workload->spec;
	json_object *record = json_object_new_object();
	json_set_string(record, "schema", SCHEMA_WORKLOAD);
	json_set_int(record, "index", (int64_t)workload->index);
	json_set_string(record, "name", spec->name);
	json_set_string(record, "variant", workload->variant ? workload->variant->name : NULL);
	json_set(record, "params", json_pairs(&workload->params));
	json_set(record, "tags", json_strings(strlist_words(&spec->tags)));
	json_set(record, "status", NULL);
	json_set(record, "exit_code", NULL);
	json_set(record, "failure", NULL);
	json_set(record, "argv", json_strings(strlist_words(&trial->launch.argv)));
	json_set_string(record, "command", trial->launch.command);
	json_set_string(record, "cwd", trial->launch.cwd);
	json_set_string(record, "scope", spec->shell ? "shell" : "direct");
	json_set(record, "env", json_pairs(&trial->launch.env));
	if (trial->launch.uses_scratch)
		json_set_string(record, "scratch", trial->scratch);
	set_paths(record, trial->artifact_root);
	json_set_int(record, "started_unix_ns", clock_unix_ns());
	json_set(record, "finished_unix_ns", NULL);
	json_set(record, "bench_min_time_ns",
		 spec->bench_min_time_ns ? json_object_new_int64(spec->bench_min_time_ns) : NULL);
	json_set(record, "acquisition", new_acquisition(trial, position));
	set_rules(record, spec);
	json_set(record, "setup", NULL);
	json_ensure_array(record, "prepares");
	json_ensure_array(record, "resets");
	json_set(record, "cleanup", NULL);
	json_ensure_array(record, "warmup_executions");
	json_ensure_array(record, "executions");
	json_ensure_object(record, "metrics");
	json_ensure_array(record, "host_state_windows");
	json_set_int(record, "structured_rows", 0);
	json_set_int(record, "structured_parse_errors", 0);
	json_set(record, "benchmarks", NULL);
	json_ensure_array(record, "caveats");
	json_ensure_array(record, "captures");
	return record;
}

void trial_reduce(struct trial *trial)
{
	json_object *executions = json_get(trial->record, "executions");
	AUTO_FREE double *values = xcalloc(json_length(executions), sizeof *values);
	for (size_t i = 0; i < TIMING_FIGURE_COUNT; i++) {
		size_t count = 0;
		JSON_EACH(execution, executions)
			if (!json_get_bool(execution, "failed"))
				values[count++] =
					json_get_number(execution, timing_figures[i].name);
		if (count)
			json_set(json_get(trial->record, "metrics"), timing_figures[i].name,
				 statistics_to_json(values, count));
	}
	json_set(trial->record, "benchmarks",
		 bench_rows_reduce(trial->bench_medians, &trial->workload->spec->better));
	if (json_get_bool(json_at(executions, 0), "stopped"))
		record_add_caveat(trial->record, "stopped",
				  "profrun stopped it after stop_after, so its wall time is that "
				  "setting and not "
				  "its speed. Judge it by CPU time, memory or its own rows.");
}

static void note_capped(struct trial *trial, const struct output *output, const char *stream)
{
	if (output_is_capped(output))
		record_add_caveat(
			trial->record, "output_truncated",
			"It wrote %s to %s, of which the first and last %s are kept, and writing "
			"it is part of the time. Redirect it under `shell` to keep all or none.",
			units_format((double)output->size, "bytes").text, stream,
			units_format(OUTPUT_HALF_LIMIT, "bytes").text);
}

void trial_complete_record(struct trial *trial)
{
	json_set_string(trial->record, "status", status_names[trial->status]);
	json_set_int(trial->record, "finished_unix_ns", clock_unix_ns());
	/* Only output that repeats can show that two variants do different work. */
	if (trial->status == TRIAL_OK && !trial->output_varies)
		json_set_int(trial->record, "stdout_crc32", trial->kept.out.checksum);
	note_capped(trial, &trial->kept.out, "stdout");
	note_capped(trial, &trial->kept.err, "stderr");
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
		json_write_file(result_path, trial->record, error);
}
