#include "core/shard/merge.h"

#include <inttypes.h>

#include "core/record/stored_run.h"
#include "core/shard/copy_tree.h"
#include "core/shard/shard.h"
#include "lib/base/file.h"

enum { RECORDS_PER_APPEND = 256 };

struct shard {
	char *path;
	struct run_info info;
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

static bool open_shard(struct shard *shard, const char *path, struct error *error)
{
	AUTO_STORED_RUN struct stored_run run = { 0 };
	if (!stored_run_open(&run, path, error))
		return false;
	shard->path = xstrdup(run.directory);
	run_info_copy(&shard->info, &run.run_info);
	shard->index = shard->info.shard ? shard->info.shard->index : 0;
	int64_t count = shard->info.shard ? shard->info.shard->count : 0;
	return (shard->index >= 1 && shard->index <= count && count <= SHARD_LIMIT) ||
	       error_set(error, "%s is not a shard: it was not run with --shard I/N", path);
}

/* Tasks of one run read the catalog and the checkout whenever they start. */
static void check_own(const struct merge *merge, const struct shard *shard, struct text *problems)
{
	if (!str_equal(shard->info.shard->catalog_digest, merge->own_digest))
		text_addf(
			problems,
			"\n  %s found another catalog when it started; restore the catalog, delete "
			"that folder, and add --resume",
			shard->path);
}

/* What the shards of one run have in common, by its name in a message. */
static void list_common(const struct run_info *info, struct pairs *common)
{
	AUTO_FREE char *count = xasprintf("%" PRId64, info->shard->count);
	pairs_set(common, "the number of shards", count);
	if (info->shard->catalog_digest)
		pairs_set(common, "the catalog or its options", info->shard->catalog_digest);
	if (info->git)
		pairs_set(common, "the commit", info->git->commit);
	if (info->against)
		pairs_set(common, "the commit of --against", info->against->commit);
}

static void check_belonging(const struct shard *first, const struct shard *shard,
			    struct text *problems)
{
	AUTO_PAIRS struct pairs wanted = { 0 }, found = { 0 };
	list_common(&first->info, &wanted);
	list_common(&shard->info, &found);
	EACH(item, wanted) {
		const char *value = pairs_get(&found, item->name);
		if (value && !str_equal(value, item->value)) {
			text_addf(problems, "\n  %s and %s are mismatched: %s differs (%s and %s)",
				  first->path, shard->path, item->name, item->value, value);
			return;
		}
	}
	if (shard[-1].index == shard->index)
		text_addf(problems, "\n  shard %" PRId64 " is repeated: %s and %s", shard->index,
			  shard[-1].path, shard->path);
}

static bool add_planned(struct planned_workload *workload, void *context)
{
	struct merge *merge = context;
	*ARRAY_ADD(merge->planned, merge->planned_count) =
		(struct entry){ workload->index, STEAL(workload->line) };
	return true;
}

static bool index_shard(struct merge *merge, struct shard *shard, struct error *error)
{
	AUTO_STORED_RUN struct stored_run run = { 0 };
	if (!stored_run_open(&run, shard->path, error) ||
	    !stored_run_visit_planned(&run, add_planned, merge, error))
		return false;
	int64_t count = 0;
	for (struct record *record; (record = stored_run_next_record(&run, error));
	     record_free(record)) {
		*ARRAY_ADD(merge->records, merge->record_count) =
			(struct entry){ record->index, NULL, shard, run.record_start,
					run.record_end };
		count++;
	}
	if (count != shard->info.workload_count)
		shard->info.status = RUN_STATUS_INCOMPLETE;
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
		run_info_clear(&merge->shards[i].info);
	}
	for (size_t i = 0; i < merge->planned_count; i++)
		free(merge->planned[i].text);
	free(merge->shards);
	free(merge->planned);
	free(merge->records);
	free(merge);
}

static void add_shard_info(struct run_info *info, const struct shard *shard)
{
	const struct run_info *own = &shard->info;
	struct merged_shard *entry = ARRAY_ADD(info->shards.items, info->shards.count);
	*entry = (struct merged_shard){ .index = shard->index,
					.status = own->status,
					.version = xstrdup(own->version),
					.started_unix_ns = own->started_unix_ns,
					.finished_unix_ns = own->finished_unix_ns,
					.seed = own->seed,
					.workload_count = own->workload_count,
					.git = run_git_duplicate(own->git) };
	run_host_copy(&entry->host, &own->host);
	if (own->started_unix_ns &&
	    (!info->started_unix_ns || own->started_unix_ns < info->started_unix_ns))
		info->started_unix_ns = own->started_unix_ns;
	if (own->finished_unix_ns > info->finished_unix_ns)
		info->finished_unix_ns = own->finished_unix_ns;
	caveat_add_all(&info->caveats, &own->caveats);
}

static void note_differences(struct run_info *info, const struct shard *shard)
{
	if (shard->info.git && info->git && !run_git_equal(shard->info.git, info->git))
		caveat_add(&info->caveats, "mixed_checkouts",
			   "The shards did not all find the same commit and edits, so they may "
			   "measure different code; `shards` in run.json has each one's. Run "
			   "them again if that matters.");
	if (!str_equal(shard->info.version, info->version))
		caveat_add(&info->caveats, "mixed_versions",
			   "The shards were run by different versions of profrun. Install the "
			   "same one everywhere.");
	if (!str_equal(shard->info.host.cpu_model, info->host.cpu_model))
		caveat_add(
			&info->caveats, "mixed_hosts",
			"The shards ran on different kinds of CPU. A workload's variants shared a "
			"host, but do not compare the times of workloads from different shards.");
}

/* Gives whether the run is whole. */
static bool note_gaps(const struct merge *merge, struct run_info *info)
{
	AUTO_TEXT struct text missing = { 0 }, unfinished = { 0 };
	const struct shard *shard = merge->shards, *end = shard + merge->shard_count;
	int64_t count = shard->info.shard->count;
	for (int64_t index = 1; index <= count; index++) {
		if (shard == end || shard->index != index)
			text_addf(&missing, "%s%" PRId64 "/%" PRId64, missing.length ? ", " : "",
				  index, count);
		else if ((shard++)->info.status != RUN_STATUS_COMPLETE)
			text_addf(&unfinished, "%s%" PRId64 "/%" PRId64,
				  unfinished.length ? ", " : "", index, count);
	}
	if (missing.length)
		caveat_add(&info->caveats, "missing_shards",
			   "These shards are missing: %s. Run them, and merge again.",
			   missing.data);
	if (unfinished.length)
		caveat_add(&info->caveats, "unfinished_shards",
			   "These shards did not finish: %s. Continue them with --resume, "
			   "and merge again.",
			   unfinished.data);
	return !missing.length && !unfinished.length;
}

static void combine_info(const struct merge *merge, struct run_info *info)
{
	const struct run_info *first = &merge->shards->info;
	if (!merge->own_digest) {
		run_info_copy(info, first);
		caveat_list_free(&info->caveats);
	}
	run_shard_free(STEAL(info->shard));
	/* A resumed Slurm run has been merged before. */
	struct run_info earlier = { .shards = info->shards };
	run_info_clear(&earlier);
	info->shards = earlier.shards;
	run_host_copy(&info->host, &first->host);
	info->workload_count = first->shard->catalog_workload_count;
	for (size_t i = 0; i < merge->shard_count; i++) {
		add_shard_info(info, &merge->shards[i]);
		note_differences(info, &merge->shards[i]);
	}
}

static struct record *take_record(const struct entry *entry, const struct store *store,
				  struct error *error)
{
	const struct shard *shard = entry->shard;
	AUTO_RECORD struct record *record =
		stored_record_reread(shard->path, entry->start, entry->end, error);
	const char *root = record ? record->artifact_root : NULL;
	AUTO_FREE char *from = record ? stored_path(shard->path, root, error) : NULL;
	AUTO_FREE char *to = from ? stored_path(store->directory, root, error) : NULL;
	if (!to || !copy_tree(from, to, error))
		return NULL;
	if (!record->host)
		record->host = run_host_duplicate(&shard->info.host);
	return STEAL(record);
}

static bool write_records(const struct merge *merge, struct store *store, struct error *error)
{
	bool ok = true;
	for (size_t done = 0; ok && done < merge->record_count;) {
		AUTO_RECORD_LIST struct record_list batch = { 0 };
		while (ok && batch.count < RECORDS_PER_APPEND && done < merge->record_count) {
			struct record *record = take_record(&merge->records[done++], store, error);
			*ARRAY_ADD(batch.items, batch.count) = record;
			ok = record != NULL;
		}
		ok = ok && store_append_records(store, &batch, error);
	}
	return ok;
}

static char *next_planned(size_t position, void *context)
{
	const struct merge *merge = context;
	return position < merge->planned_count ? xstrdup(merge->planned[position].text) : NULL;
}

bool merge_records(struct merge *merge, struct store *store, struct error *error)
{
	struct run_info *info = &store->run_info;
	combine_info(merge, info);
	info->status = note_gaps(merge, info) ? RUN_STATUS_COMPLETE : RUN_STATUS_INCOMPLETE;
	return write_records(merge, store, error);
}

bool merge_write(struct merge *merge, struct store *store, struct error *error)
{
	return merge_records(merge, store, error) &&
	       store_write_run(store, next_planned, merge, error);
}
