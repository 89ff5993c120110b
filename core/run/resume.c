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

static void compare_key(struct changes *changes, const char *label, const char *key,
			json_object *before, json_object *now)
{
	json_object *old = json_get(before, key), *new = json_get(now, key);
	if (!str_equal(json_line(old), json_line(new)))
		add_change(changes, "%s: %s was %.200s, and is now %.200s", label, key,
			   old ? json_line(old) : "not set", new ? json_line(new) : "not set");
}

static bool compare_workload(json_object *before, void *context)
{
	struct changes *changes = context;
	AUTO_FREE char *label = record_label(before);
	if (changes->position == changes->catalog->workload_count) {
		add_change(changes, "%s is gone", label);
		return true;
	}
	AUTO_JSON json_object *now =
		workload_to_json(&changes->catalog->workloads[changes->position++]);
	AUTO_FREE char *new_label = record_label(now);
	if (!str_equal(label, new_label)) {
		add_change(changes, "%s is now where %s was", new_label, label);
		changes->position = changes->catalog->workload_count; /* the rest has only moved */
		return false;
	}
	JSON_EACH_MEMBER(member, before)
		compare_key(changes, label, JSON_KEY(member), before, now);
	JSON_EACH_MEMBER(member, now)
		if (!json_object_object_get_ex(before, JSON_KEY(member), NULL))
			compare_key(changes, label, JSON_KEY(member), before, now);
	return true;
}

static bool check_unchanged(const struct session *session, const struct stored_run *run,
			    json_object *info, bool seed_given, struct error *error)
{
	struct changes changes = { session->catalog };
	bool read = stored_run_each_planned(run, compare_workload, &changes, error);
	for (; changes.position < session->catalog->workload_count; changes.position++) {
		AUTO_JSON json_object *added =
			workload_to_json(&session->catalog->workloads[changes.position]);
		AUTO_FREE char *label = record_label(added);
		add_change(&changes, "%s is new", label);
	}
	JSON_EACH_MEMBER(member, info)
		if (!str_equal(JSON_KEY(member), "caveats"))
			compare_key(&changes, "the run", JSON_KEY(member), run->info, info);
	int64_t seed = json_get_int(run->info, "seed", 0);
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
	json_object *info = session->store->info;
	AUTO_JSON json_object *host = run_info_host();
	AUTO_JSON json_object *git = run_info_commit(session->catalog->directory);
	if (!json_object_equal(host, json_get(info, "host"))) {
		record_add_caveat(info, "resumed_on_another_host",
				  "The run was resumed on a host that differs (%s, kernel %s); "
				  "those records name it. "
				  "Do not compare their times with the others'.",
				  json_get_string_or(host, "hostname", "?"),
				  json_get_string_or(host, "kernel", "?"));
		session->other_host = STEAL(host);
	}
	if (!json_object_equal(git, json_get(info, "git")))
		record_add_caveat(
			info, "resumed_after_a_change",
			"The checkout had changed when the run was resumed, so its records may "
			"measure different code. Start a new run if that matters.");
	if (!str_equal(json_get_string(info, "version"), PACKAGE_VERSION))
		record_add_caveat(info, "resumed_by_another_version",
				  "profrun %s began the run, and " PACKAGE_VERSION
				  " resumed it. Start a new run to have all figures from one.",
				  json_get_string_or(info, "version", "?"));
	json_push(json_ensure_array(info, "resumed_unix_ns"),
		  json_object_new_int64(clock_unix_ns()));
}

enum store_outcome resume_open(struct session *session, const char *path, json_object *info,
			       bool seed_given, struct error *error)
{
	enum store_outcome outcome = store_reopen(session->store, path, error);
	if (outcome != STORE_OK)
		return outcome;
	AUTO_STORED_RUN struct stored_run run = { 0 };
	if (!stored_run_open(&run, session->store->shown, error) ||
	    !check_unchanged(session, &run, info, seed_given, error))
		return STORE_REFUSED;
	json_object_put(session->store->info);
	session->store->info = STEAL(run.info);
	session->seed = (uint64_t)json_get_int(session->store->info, "seed", 0);
	return STORE_OK;
}

/* The records of the workload at `position`, or NULL where the whole ones end. */
static json_object *read_group(struct stored_run *run, const struct catalog *catalog,
			       size_t position, struct error *error)
{
	AUTO_JSON json_object *records = json_object_new_array();
	bool planned = position < catalog->workload_count;
	size_t size = planned ? session_group_size(catalog, position) : 1;
	for (size_t i = 0; i < size; i++) {
		json_object *record = stored_run_next(run, error);
		if (!record)
			return NULL;
		json_push(records, record);
		if (run->lines.cut)
			return NULL;
		if (!planned || json_get_int(record, "index", -1) !=
					(int64_t)catalog->workloads[position + i].index) {
			error_format(
				error,
				"%s:%zu: the records are not in the catalog's order. If this is a "
				"merged run, resume its shards and merge again.",
				run->results_path, run->lines.number);
			return NULL;
		}
	}
	return STEAL(records);
}

static bool was_interrupted(json_object *records)
{
	JSON_EACH(record, records)
		if (str_equal(json_get_string(record, "status"), "interrupted"))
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
		AUTO_JSON json_object *records =
			read_group(&run, session->catalog, position, error);
		if (!records)
			break;
		bool in_turn = position == session->position;
		position += json_length(records);
		if (was_interrupted(records))
			continue;
		if (in_turn) {
			session->position = position;
			kept_size = run.record_end;
		} else if (!store_park(session->store, records, error)) {
			return STORE_FAILED;
		}
	}
	if (error->message)
		return STORE_REFUSED;
	if (session->position < session->catalog->workload_count)
		note_surroundings(session);
	return store_truncate(session->store, kept_size, error) ? STORE_OK : STORE_FAILED;
}
