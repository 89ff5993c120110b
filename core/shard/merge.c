#include "core/shard/merge.h"

#include <inttypes.h>

#include "core/record/stored_run.h"
#include "core/shard/copy_tree.h"
#include "core/shard/shard.h"
#include "lib/base/file.h"

enum { RECORDS_PER_APPEND = 256 };

struct shard {
	char *path;
	json_object *info;
	int64_t index;
};

/* A line of JSON and its place in the catalog. Records stay on disk, at `start` to `end`. */
struct entry {
	int64_t index;
	char *text;
	struct shard *shard;
	uint64_t start, end;
};

struct merge {
	const char *own_digest; /* the catalog's, if these shards were started as one run */
	struct shard *shards;
	size_t shard_count;
	struct entry *planned, *records;
	size_t planned_count, record_count;
};

static int by_shard_index(const void *left, const void *right)
{
	const struct shard *a = left, *b = right;
	return (a->index > b->index) - (a->index < b->index);
}

static int by_entry_index(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	return (a->index > b->index) - (a->index < b->index);
}

static json_object *shard_field(const struct shard *shard, const char *object, const char *key)
{
	return json_get(json_get(shard->info, object), key);
}

static int64_t expected_shards(const struct merge *merge)
{
	return json_get_int(json_get(merge->shards->info, "shard"), "count", 0);
}

static bool open_shard(struct shard *shard, const char *path, struct error *error)
{
	AUTO_STORED_RUN struct stored_run run = { 0 };
	if (!stored_run_open(&run, path, error))
		return false;
	json_object *place = json_get(run.info, "shard");
	*shard = (struct shard){ xstrdup(run.directory), STEAL(run.info),
				 json_get_int(place, "index", 0) };
	int64_t count = json_get_int(place, "count", 0);
	return (shard->index >= 1 && shard->index <= count && count <= SHARD_LIMIT) ||
	       error_set(error, "%s is not a shard: it was not run with --shard I/N", path);
}

/* Tasks of one run read the catalog and the checkout whenever they start. */
static void check_own(const struct merge *merge, const struct shard *shard, struct text *problems)
{
	if (!str_equal(json_as_string(shard_field(shard, "shard", "catalog_digest")),
		       merge->own_digest))
		text_addf(
			problems,
			"\n  %s found another catalog when it started; restore the catalog, delete "
			"that folder, and add --resume",
			shard->path);
}

static void check_belonging(const struct shard *first, const struct shard *shard,
			    struct text *problems)
{
	static const char *const same[][3] = {
		{ "shard", "count", "the number of shards" },
		{ "shard", "catalog_digest", "the catalog or its options" },
		{ "git", "commit", "the commit" },
		{ "against", "commit", "the commit of --against" },
	};
	for (size_t i = 0; i < COUNT_OF(same); i++) {
		json_object *a = shard_field(first, same[i][0], same[i][1]);
		json_object *b = shard_field(shard, same[i][0], same[i][1]);
		if (a && b && !json_object_equal(a, b)) {
			text_addf(problems, "\n  %s and %s are mismatched: %s differs (%s and %s)",
				  first->path, shard->path, same[i][2], json_line(a), json_line(b));
			return;
		}
	}
	if (shard[-1].index == shard->index)
		text_addf(problems, "\n  shard %" PRId64 " is repeated: %s and %s", shard->index,
			  shard[-1].path, shard->path);
}

static bool add_planned(json_object *workload, void *context)
{
	struct merge *merge = context;
	*ARRAY_ADD(merge->planned, merge->planned_count) =
		(struct entry){ json_get_int(workload, "index", 0), xstrdup(json_line(workload)) };
	return true;
}

static bool index_shard(struct merge *merge, struct shard *shard, struct error *error)
{
	AUTO_STORED_RUN struct stored_run run = { 0 };
	if (!stored_run_open(&run, shard->path, error) ||
	    !stored_run_each_planned(&run, add_planned, merge, error))
		return false;
	int64_t count = 0;
	for (json_object *record; (record = stored_run_next(&run, error));
	     json_object_put(record)) {
		*ARRAY_ADD(merge->records, merge->record_count) =
			(struct entry){ json_get_int(record, "index", 0), NULL, shard,
					run.record_start, run.record_end };
		count++;
	}
	if (count != json_get_int(shard->info, "workload_count", 0))
		json_set_string(shard->info, "status", "incomplete");
	return !error->message;
}

static bool read_shards(struct merge *merge, const struct strlist *paths, struct error *error)
{
	for (size_t i = 0; i < paths->count; i++)
		if (!open_shard(&merge->shards[merge->shard_count++], paths->items[i], error))
			return false;
	qsort(merge->shards, merge->shard_count, sizeof *merge->shards, by_shard_index);
	AUTO_TEXT struct text problems = { 0 };
	for (size_t i = 0; i < merge->shard_count; i++) {
		if (merge->own_digest)
			check_own(merge, &merge->shards[i], &problems);
		else if (i)
			check_belonging(merge->shards, &merge->shards[i], &problems);
	}
	if (problems.length)
		return error_set(error, "these shards do not make one run:%s", problems.data);

	for (size_t i = 0; i < merge->shard_count; i++)
		if (!index_shard(merge, &merge->shards[i], error))
			return false;
	if (merge->planned)
		qsort(merge->planned, merge->planned_count, sizeof *merge->planned, by_entry_index);
	if (merge->records)
		qsort(merge->records, merge->record_count, sizeof *merge->records, by_entry_index);
	return true;
}

struct merge *merge_open(const struct strlist *paths, const char *own_digest, struct error *error)
{
	struct merge *merge = xcalloc(1, sizeof *merge);
	merge->own_digest = own_digest;
	merge->shards = xcalloc(paths->count, sizeof *merge->shards);
	if (read_shards(merge, paths, error))
		return merge;
	merge_free(merge);
	return NULL;
}

void merge_free(struct merge *merge)
{
	if (!merge)
		return;
	for (size_t i = 0; i < merge->shard_count; i++) {
		free(merge->shards[i].path);
		json_object_put(merge->shards[i].info);
	}
	for (size_t i = 0; i < merge->planned_count; i++)
		free(merge->planned[i].text);
	free(merge->shards);
	free(merge->planned);
	free(merge->records);
	free(merge);
}

static void add_shard_info(json_object *info, const struct shard *shard)
{
	static const char *const kept[] = {
		"status", "version", "started_unix_ns", "finished_unix_ns", "seed",
		"host",	  "git",     "workload_count"
	};
	json_object *entry = json_object_new_object();
	json_set_int(entry, "index", shard->index);
	for (size_t i = 0; i < COUNT_OF(kept); i++)
		json_set(entry, kept[i], json_object_get(json_get(shard->info, kept[i])));
	json_push(json_ensure_array(info, "shards"), entry);

	int64_t started = json_get_int(shard->info, "started_unix_ns", INT64_MAX);
	int64_t finished = json_get_int(shard->info, "finished_unix_ns", 0);
	if (started < json_get_int(info, "started_unix_ns", INT64_MAX))
		json_set_int(info, "started_unix_ns", started);
	if (finished > json_get_int(info, "finished_unix_ns", 0))
		json_set_int(info, "finished_unix_ns", finished);
	JSON_EACH(caveat, json_get(shard->info, "caveats"))
		record_add_caveat(info, json_get_string_or(caveat, "kind", ""), "%s",
				  json_get_string_or(caveat, "message", ""));
}

static void note_differences(json_object *info, const struct shard *shard)
{
	json_object *git = json_get(shard->info, "git");
	if (git && json_get(info, "git") && !json_object_equal(git, json_get(info, "git")))
		record_add_caveat(
			info, "mixed_checkouts",
			"The shards did not all find the same commit and edits, so they may "
			"measure different code; `shards` in run.json has each one's. Run "
			"them again if that matters.");
	if (!json_object_equal(json_get(shard->info, "version"), json_get(info, "version")))
		record_add_caveat(
			info, "mixed_versions",
			"The shards were run by different versions of profrun. Install the "
			"same one everywhere.");
	if (!json_object_equal(shard_field(shard, "host", "cpu_model"),
			       json_get(json_get(info, "host"), "cpu_model")))
		record_add_caveat(
			info, "mixed_hosts",
			"The shards ran on different kinds of CPU. A workload's variants shared a "
			"host, but do not compare the times of workloads from different shards.");
}

/* Gives whether the run is whole. */
static bool note_gaps(const struct merge *merge, json_object *info)
{
	AUTO_TEXT struct text missing = { 0 }, unfinished = { 0 };
	const struct shard *shard = merge->shards, *end = shard + merge->shard_count;
	int64_t count = expected_shards(merge);
	for (int64_t index = 1; index <= count; index++) {
		if (shard == end || shard->index != index)
			text_addf(&missing, "%s%" PRId64 "/%" PRId64, missing.length ? ", " : "",
				  index, count);
		else if (!str_equal(json_get_string((shard++)->info, "status"), "complete"))
			text_addf(&unfinished, "%s%" PRId64 "/%" PRId64,
				  unfinished.length ? ", " : "", index, count);
	}
	if (missing.length)
		record_add_caveat(info, "missing_shards",
				  "These shards are missing: %s. Run them, and merge again.",
				  missing.data);
	if (unfinished.length)
		record_add_caveat(info, "unfinished_shards",
				  "These shards did not finish: %s. Continue them with --resume, "
				  "and merge again.",
				  unfinished.data);
	return !missing.length && !unfinished.length;
}

static void combine_info(const struct merge *merge, json_object *info)
{
	const struct shard *first = merge->shards;
	JSON_EACH_MEMBER(member, first->info)
		if (!json_get(info, JSON_KEY(member)) && !str_equal(JSON_KEY(member), "caveats"))
			json_set(info, JSON_KEY(member), json_object_get(JSON_VALUE(member)));
	json_object_object_del(info, "shard");
	json_object_object_del(info, "shards");
	json_set(info, "host", json_object_get(json_get(first->info, "host")));
	json_set(info, "workload_count",
		 json_object_get(shard_field(first, "shard", "catalog_workload_count")));
	json_ensure_array(info, "caveats");
	for (size_t i = 0; i < merge->shard_count; i++) {
		add_shard_info(info, &merge->shards[i]);
		note_differences(info, &merge->shards[i]);
	}
}

static json_object *take_record(const struct entry *entry, const struct store *store,
				struct error *error)
{
	const struct shard *shard = entry->shard;
	AUTO_JSON json_object *record =
		stored_record_at(shard->path, entry->start, entry->end, error);
	const char *root = json_get_string(record, "artifact_root");
	AUTO_FREE char *from = record ? stored_path(shard->path, root, error) : NULL;
	AUTO_FREE char *to = from ? stored_path(store->directory, root, error) : NULL;
	if (!to || !copy_tree(from, to, error))
		return NULL;
	if (!json_get(record, "host"))
		json_set(record, "host", json_object_get(json_get(shard->info, "host")));
	return STEAL(record);
}

static bool write_records(const struct merge *merge, struct store *store, struct error *error)
{
	bool ok = true;
	for (size_t done = 0; ok && done < merge->record_count;) {
		AUTO_JSON json_object *batch = json_object_new_array();
		while (ok && json_length(batch) < RECORDS_PER_APPEND &&
		       done < merge->record_count) {
			json_object *record = take_record(&merge->records[done++], store, error);
			json_push(batch, record);
			ok = record != NULL;
		}
		ok = ok && store_append(store, batch, error);
	}
	return ok;
}

static json_object *next_planned(size_t position, void *context)
{
	const struct merge *merge = context;
	return position < merge->planned_count ? json_tokener_parse(merge->planned[position].text)
					       : NULL;
}

bool merge_records(struct merge *merge, struct store *store, struct error *error)
{
	combine_info(merge, store->info);
	json_set_string(store->info, "status",
			note_gaps(merge, store->info) ? "complete" : "incomplete");
	return write_records(merge, store, error);
}

bool merge_write(struct merge *merge, struct store *store, struct error *error)
{
	return merge_records(merge, store, error) &&
	       store_write_info(store, next_planned, merge, error);
}
