#include "core/run/plain.h"

#include <fcntl.h>
#include <math.h>

#include "core/run/figures.h"
#include "core/run/whole_tree.h"
#include "lib/base/file.h"

enum { BENCH_KEPT_LIMIT = 16 << 20 };

static void keep_bench_file(struct trial *trial)
{
	AUTO_TEXT struct text content = { 0 };
	if (!file_read(trial->bench_path, BENCH_KEPT_LIMIT - trial->bench_bytes_kept, &content,
		       NULL)) {
		caveat_add(&trial->record->caveats, "bench_rows_truncated",
			   "bench.jsonl keeps only the first 16 MiB of rows. Report fewer "
			   "rows to keep them all.");
		return;
	}
	trial->bench_bytes_kept += content.length;
	if (content.length && content.data[content.length - 1] != '\n')
		text_add(&content, "\n");
	AUTO_FREE char *path = path_join(trial->directory, "bench.jsonl");
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
	if (fd < 0 || !fd_write_all(fd, content.data, content.length))
		error_format_errno(&trial->session->error, "cannot write %s", path);
}

static void add_timed_rows(struct trial *trial, struct bench_rows *rows, bool usable)
{
	bench_table_add(&trial->bench_table, usable ? &rows->medians : NULL);
	if (!rows->row_count && !rows->error_count)
		return;
	if (rows->error_count && !trial->record->structured_parse_errors)
		caveat_add(&trial->record->caveats, "bad_bench_rows",
			   "What the workload wrote to PROFRUN_BENCH_JSONL could not all be "
			   "used (%s). Write one JSON object a line, within the limits in "
			   "profrun-results(5).",
			   rows->first_error);
	trial->record->structured_rows += rows->row_count;
	trial->record->structured_parse_errors += rows->error_count;
	keep_bench_file(trial);
}

/* False if one is missing, which fails the trial. */
static bool take_figures(struct trial *trial, struct attempt *attempt)
{
	AUTO_ERROR struct error error = { 0 };
	const struct execution *speaker = attempt_speaker(trial, attempt);
	if (figures_take(&trial->workload->spec->figures, speaker, &attempt->rows.medians, &error))
		return true;
	AUTO_FREE char *out = output_last_lines(&speaker->out),
		       *err = output_last_lines(&speaker->err);
	AUTO_FREE char *tail = xasprintf("%s%s%s", out, *out && *err ? "\n" : "", err);
	trial_fail_with(trial, RECORD_FAILED, "figures", error.message, tail);
	attempt_keep_output(trial, attempt);
	trial->kept_failure = true;
	return false;
}

static void note_output(struct trial *trial, struct attempt *attempt)
{
	uint32_t checksum = attempt_speaker(trial, attempt)->out.checksum;
	if (!trial->plain_count++)
		trial->plain_checksum = checksum;
	trial->output_varies |= checksum != trial->plain_checksum;
	attempt_keep_output(trial, attempt);
}

static void note_switches(struct trial *trial, const struct attempt *attempt)
{
	const struct record_execution *entry = &attempt->entry;
	trial->plain_switches += (double)attempt->execution.figures.switches;
	trial->plain_busy_ns += fmax(entry->wall_ns, entry->user_ns + entry->system_ns);
}

static void add_attempt(struct trial *trial, struct attempt *attempt, enum plain_kind kind)
{
	struct record *record = trial->record;
	struct record_execution *entry = &attempt->entry;
	if (attempt->execution.figures.left_behind && !attempt->failed_step) {
		AUTO_FREE char *message = trial_describe_leftovers(&attempt->execution.figures);
		caveat_add(&record->caveats, "processes_left_behind", "%s", message);
	}
	if (attempt->load.figures.left_behind)
		caveat_add(&record->caveats, "processes_left_behind",
			   "The load left processes running (%s), which profrun killed when its "
			   "shell ended. "
			   "Their later requests were never made; end the load with `wait`.",
			   attempt->load.figures.left_behind_name);
	if (entry->failed)
		attempt_fail(trial, attempt, kind == PLAIN_WARMUP ? "warmup" : "workload");
	else if (take_figures(trial, attempt))
		note_output(trial, attempt);
	else
		entry->failed = true;
	if (!entry->failed)
		note_switches(trial, attempt);
	whole_tree_note(trial, attempt);
	record->exit_code = entry->exit_code;
	*execution_list_add(kind == PLAIN_TIMED	   ? &record->executions
			    : kind == PLAIN_WARMUP ? &record->warmup_executions
						   : &record->memory_executions) = *entry;
	if (kind == PLAIN_TIMED)
		add_timed_rows(trial, &attempt->rows, !entry->failed);
}

static bool is_watched(const struct trial *trial, enum plain_kind kind)
{
	bool is_last = (int64_t)trial->record->warmup_executions.count + 1 ==
		       trial->workload->spec->warmup;
	return kind == PLAIN_MEMORY || (kind == PLAIN_WARMUP && is_last);
}

/* False if a pause spoilt it, and it is to be made again. */
static bool try_once(struct trial *trial, enum plain_kind kind, bool may_repeat)
{
	trial_renew_port(trial);
	if (!trial_can_run(trial) || !trial_prepare(trial))
		return true;
	CLEANUP(survey_free) struct survey survey = { .with_memory = is_watched(trial, kind) };
	AUTO_ATTEMPT struct attempt attempt = {
		.timeout_ns = trial->workload->spec->timeout_ns,
		.survey = survey.with_memory || (kind == PLAIN_TIMED && !trial->surveyed) ? &survey
											  : NULL,
	};
	bool ended = attempt_run(trial, &attempt);
	bool spoilt = ended && attempt.paused && (kind == PLAIN_TIMED || attempt.entry.failed);
	if (spoilt && !may_repeat) {
		trial->halted = true;
		trial_fail_with(trial, RECORD_FAILED, "workload",
				"profrun was stopped and continued during every try of one "
				"execution, so it has no true time",
				"");
	} else if (ended && !spoilt) {
		add_attempt(trial, &attempt, kind);
	}
	trial_reset(trial);
	return !spoilt || !may_repeat;
}

static void run_to_end(struct trial *trial, enum plain_kind kind)
{
	for (int repeats = 0; !try_once(trial, kind, repeats < MOST_REPEATS_AFTER_PAUSE);)
		repeats++;
}

void plain_run(struct trial *trial, enum plain_kind kind)
{
	struct execution_list *timed = &trial->record->executions,
			      *watched = &trial->record->memory_executions;
	run_to_end(trial, kind);
	if (kind != PLAIN_TIMED || !whole_tree_is_gated(trial) || !trial_can_time(trial))
		return;
	run_to_end(trial, PLAIN_MEMORY);
	if (!trial_can_time(trial))
		return;
	struct record_execution *last = &timed->items[timed->count - 1];
	double bytes = watched->items[watched->count - 1].tree_memory_bytes;
	last->tree_memory_bytes = bytes < last->max_rss_bytes ? last->max_rss_bytes : bytes;
}

void plain_finish(struct trial *trial)
{
	if (whole_tree_needs_execution(trial) && trial_can_time(trial)) {
		trial_announce(trial, "memory use", 0.5);
		run_to_end(trial, PLAIN_MEMORY);
		whole_tree_drop_unlike(trial, &trial->record->memory_executions);
	}
	trial_reduce(trial);
	whole_tree_add_caveats(trial);
}
