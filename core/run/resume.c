#include "core/run/resume.h"

#include <inttypes.h>

#include "core/record/stored_run.h"
#include "core/run/run_info.h"
#include "lib/base/clock.h"

enum { CHANGES_SHOWN = 10 };

struct changes {
	const struct catalog *catalog;
	size_t position, count;
	struct text text;
};

PRINTF_LIKE(2) static void add_change(struct changes *changes, const char *format, ...)
{
	if (changes->count++ >= CHANGES_SHOWN)
		return;
	va_list args;
	va_start(args, format);
	AUTO_FREE char *change = xvasprintf(format, args);
	va_end(args);
	text_addf(&changes->text, "\n  %s", change);
}

static void add_changes(struct changes *changes, const char *label, struct strlist *found)
{
	EACH(change, *found)
		add_change(changes, "%s: %s", label, *change);
	strlist_free(found);
}

static bool compare_workload(struct planned_workload *before, void *context)
{
	struct changes *changes = context;
	if (changes->position == changes->catalog->workload_count) {
		add_change(changes, "%s is gone", before->label);
		return true;
	}
	AUTO_PLANNED struct planned_workload now = { 0 };
	workload_plan(&changes->catalog->workloads[changes->position++], &now);
	if (!str_equal(before->label, now.label)) {
		add_change(changes, "%s is now where %s was", now.label, before->label);
		changes->position = changes->catalog->workload_count; /* the rest has only moved */
		return false;
	}
	struct strlist found = { 0 };
	planned_workload_changes(before, &now, &found);
	add_changes(changes, now.label, &found);
	return true;
}

static bool check_unchanged(const struct session *session, const struct stored_run *run,
			    const struct run_info *info, bool seed_given, struct error *error)
{
	struct changes changes = { session->catalog };
	bool read = stored_run_visit_planned(run, compare_workload, &changes, error);
	for (; changes.position < session->catalog->workload_count; changes.position++) {
		AUTO_PLANNED struct planned_workload added = { 0 };
		workload_plan(&session->catalog->workloads[changes.position], &added);
		add_change(&changes, "%s is new", added.label);
	}
	struct strlist found = { 0 };
	planned_run_changes(&run->run_info, info, &found);
	add_changes(&changes, "the run", &found);
	int64_t seed = run->run_info.seed;
	if (seed_given && (uint64_t)seed != session->seed)
		add_change(&changes, "--seed was %" PRId64, seed);
	if (changes.count > CHANGES_SHOWN)
		text_addf(&changes.text, "\n  and %zu more", changes.count - CHANGES_SHOWN);
	AUTO_FREE char *text = text_take(&changes.text);
	if (read && changes.count)
		error_format(error,
			     "%s was run with another catalog or other options:%s\n"
			     "Give the same ones to resume it, or start a new run.",
			     run->directory, text);
	return read && !changes.count;
}

static void note_surroundings(struct session *session)
{
	struct run_info *info = &session->store->run_info;
	struct run_host *host = run_info_host();
	struct run_git *git = run_info_commit(session->catalog->directory);
	if (!run_host_equal(host, &info->host)) {
		caveat_add(&info->caveats, "resumed_on_another_host",
			   "The run was resumed on a host that differs (%s, kernel %s); "
			   "those records name it. "
			   "Do not compare their times with the others'.",
			   host->hostname ? host->hostname : "?",
			   host->kernel ? host->kernel : "?");
		session->other_host = STEAL(host);
	}
	if (!run_git_equal(git, info->git))
		caveat_add(&info->caveats, "resumed_after_a_change",
			   "The checkout had changed when the run was resumed, so its records may "
			   "measure different code. Start a new run if that matters.");
	if (!str_equal(info->version, PACKAGE_VERSION))
		caveat_add(&info->caveats, "resumed_by_another_version",
			   "profrun %s began the run, and " PACKAGE_VERSION
			   " resumed it. Start a new run to have all figures from one.",
			   info->version ? info->version : "?");
	*ARRAY_ADD(info->resumed_unix_ns.items, info->resumed_unix_ns.count) = clock_unix_ns();
	run_host_free(host);
	run_git_free(git);
}

enum store_outcome resume_open(struct session *session, const char *path,
			       const struct run_info *info, bool seed_given, struct error *error)
{
	enum store_outcome outcome = store_reopen(session->store, path, error);
	if (outcome != STORE_OK)
		return outcome;
	AUTO_STORED_RUN struct stored_run run = { 0 };
	if (!stored_run_open(&run, session->store->shown, error) ||
	    !check_unchanged(session, &run, info, seed_given, error))
		return STORE_REFUSED;
	run_info_copy(&session->store->run_info, &run.run_info);
	session->seed = (uint64_t)run.run_info.seed;
	return STORE_OK;
}

/* Reads the records of the workload at `position`. False where the whole ones end. */
static bool read_group(struct stored_run *run, const struct catalog *catalog, size_t position,
		       struct record_list *records, struct error *error)
{
	bool planned = position < catalog->workload_count;
	size_t size = planned ? session_group_size(catalog, position) : 1;
	for (size_t i = 0; i < size; i++) {
		struct record *record = stored_run_next_record(run, error);
		if (!record)
			return false;
		*ARRAY_ADD(records->items, records->count) = record;
		if (run->lines.cut)
			return false;
		if (!planned || record->index != (int64_t)catalog->workloads[position + i].index) {
			error_format(
				error,
				"%s:%zu: the records are not in the catalog's order. If this is a "
				"merged run, resume its shards and merge again.",
				run->results_path, run->lines.number);
			return false;
		}
	}
	return true;
}

static bool was_interrupted(const struct record_list *records)
{
	EACH(record, *records)
		if ((*record)->status == RECORD_INTERRUPTED)
			return true;
	return false;
}

enum store_outcome resume_skip_finished(struct session *session, struct error *error)
{
	AUTO_STORED_RUN struct stored_run run = { 0 };
	if (!stored_run_open(&run, session->store->shown, error))
		return STORE_REFUSED;
	uint64_t kept_size = 0;
	for (size_t position = 0;;) {
		AUTO_RECORD_LIST struct record_list records = { 0 };
		if (!read_group(&run, session->catalog, position, &records, error))
			break;
		bool in_turn = position == session->position;
		position += records.count;
		if (was_interrupted(&records))
			continue;
		if (in_turn) {
			session->position = position;
			kept_size = run.record_end;
		} else if (!store_park_records(session->store, &records, error)) {
			return STORE_FAILED;
		}
	}
	if (error->message)
		return STORE_REFUSED;
	if (session->position < session->catalog->workload_count)
		note_surroundings(session);
	return store_truncate(session->store, kept_size, error) ? STORE_OK : STORE_FAILED;
}
