/* The page is its style, its script, and the run's data in blocks, which the script reads only when
 * a view needs them. One record is in memory at a time, and a few profiles in their packed form. */
#include "core/view/report/report.h"

#include <errno.h>
#include <sys/stat.h>

#include "core/record/codec.h"
#include "core/record/timeline.h"
#include "core/view/caveat_groups.h"
#include "core/view/completeness.h"
#include "core/view/lane_results.h"
#include "core/view/report/blocks.h"
#include "core/view/report/hot_source.h"
#include "core/view/report/packed_profile.h"
#include "core/view/stored_comparison.h"
#include "core/view/wording.h"
#include "lib/base/compressed.h"
#include "lib/base/file.h"
#include "lib/base/parallel.h"
#include "report_page.h"

enum { LINE_LIMIT = 256 << 20, BUFFER_SIZE = 1 << 16 };
enum { PROFILES_AT_ONCE = 8, LARGE_PROFILE_BYTES = 256 << 10 };

struct page {
	struct blocks blocks;
	struct report_options options;
	const struct report_side *sides; /* the last is the run that the page is about */
	size_t side_count;
	const char *directory; /* of comparison.json */
};

struct packing {
	json_object *entry, *totals; /* its own parts of the summary */
	char *path;
	struct text gzip;
	struct error error;
};

static void pack(size_t number, void *context)
{
	struct packing *packing = (struct packing *)context + number;
	if (packing->path)
		profile_pack(packing->path, &packing->gzip, packing->totals, &packing->error);
}

static bool put_profile(struct page *page, const struct stored_run *run,
			const struct record *record, struct packing *packing)
{
	const char *path = packing->path;
	json_object *entry = packing->entry;
	struct error *error = &packing->error;
	if (error->message || !blocks_put_packed(&page->blocks, &packing->gzip, entry, error))
		return false;
	if (!page->options.sources)
		return true;
	AUTO_PROFILE struct profile *whole = profile_read(path, error);
	if (!whole)
		return false;
	CLEANUP(source_texts_free)
	struct source_texts texts = { page->options.sources, &run->run_info, whole, record->cwd };
	AUTO_JSON json_object *sources = hot_source_json(&texts);
	json_set_int(entry, "source_block", blocks_put_json(&page->blocks, "source", sources));
	return true;
}

/* Large ones are packed side by side. */
static void put_profiles(struct page *page, const struct stored_run *run,
			 const struct record *record, const struct summary_profile *profiles,
			 size_t count, const json_object *entries)
{
	struct packing packings[PROFILES_AT_ONCE] = { 0 };
	size_t large_count = 0;
	for (size_t i = 0; i < count; i++) {
		struct packing *packing = &packings[i];
		if (!(packing->entry = json_get_object(entries, profiles[i].name)))
			continue;
		packing->path = summary_profile_path(run->directory, &profiles[i], &packing->error);
		packing->totals =
			packing->path ? json_ensure_array(packing->entry, "totals") : NULL;
		large_count += profiles[i].size_bytes >= LARGE_PROFILE_BYTES;
	}
	if (large_count > 1)
		parallel_for(count, pack, packings);
	for (size_t i = 0; i < count; i++) {
		struct packing *packing = &packings[i];
		if (large_count <= 1)
			pack(i, packings);
		if (packing->entry && !put_profile(page, run, record, packing))
			json_set_string(packing->entry, "absent", packing->error.message);
		free(packing->path);
		text_free(&packing->gzip);
		error_clear(&packing->error);
	}
}

/* It is stored as a browser can read it. */
static bool put_timeline(struct page *page, const struct stored_run *run,
			 const struct summary_timeline *timeline, json_object *entry,
			 struct error *error)
{
	AUTO_FREE char *path =
		stored_whole_path(run->directory, timeline->path, timeline->size_bytes, error);
	AUTO_LINES struct lines lines = { 0 };
	struct stat status;
	if (!path || !lines_open_compressed(&lines, path, TIMELINE_LINE_LIMIT, error))
		return false;
	if (fstat(lines.fd, &status) != 0)
		return error_errno(error, "cannot read %s", path);
	if (!lines_next(&lines, error))
		return error->message ? false : error_set(error, "%s: it is empty", path);
	AUTO_JSON json_object *header = json_parse(lines.line, lines.length, path, 1, error);
	AUTO_TEXT struct text packed = { 0 };
	return header && record_check_schema(header, SCHEMA_TIMELINE, path, error) &&
	       blocks_have_room(&page->blocks, (size_t)status.st_size, error) &&
	       file_read(path, PACKED_BYTE_LIMIT, &packed, error) &&
	       blocks_put_packed(&page->blocks, &packed, entry, error);
}

static json_object *caveats_json(const struct caveat_list *caveats)
{
	json_object *list = json_object_new_array();
	EACH(caveat, *caveats)
		json_push(list, codec_write(&caveat_codec, caveat));
	return list;
}

/* A file that cannot be read costs only its own part of the page, which says why. */
static void put_capture_files(struct page *page, const struct stored_run *run,
			      const struct record *record, struct record_capture *capture,
			      json_object *shown)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_LANE_SUMMARY struct lane_summary *summary =
		lane_results_read(run->directory, capture, &error);
	if (!summary) {
		caveat_groups_add_unreadable(NULL, NULL, capture, error.message);
		json_set_string(shown, "absent", error.message);
		json_set(shown, "caveats", caveats_json(&capture->caveats));
		return;
	}
	AUTO_JSON json_object *block = lane_summary_to_json(summary);
	for (size_t done = 0, count; done < summary->profiles.count; done += count) {
		count = summary->profiles.count - done;
		count = count < PROFILES_AT_ONCE ? count : PROFILES_AT_ONCE;
		put_profiles(page, run, record, summary->profiles.items + done, count,
			     json_get(block, "profiles"));
	}
	EACH(timeline, summary->timelines) {
		json_object *entry = json_get_object(json_get(block, "timelines"), timeline->name);
		if (entry && !put_timeline(page, run, timeline, entry, &error))
			json_set_string(entry, "absent", error.message);
		error_clear(&error);
	}
	json_set_int(block, "runs", (int64_t)lane_run_count(capture));
	EACH(metric, summary->metrics) /* so that the overview has the medians too */
		json_set_number(json_ensure_object(shown, "metrics"), metric->name, metric->value);
	json_set_int(shown, "block", blocks_put_json(&page->blocks, "summary", block));
}

/* A page gets passed around, so it holds what it shows and no more: no variables, for one. */
static json_object *keep_only(const json_object *object, const char *const *keys)
{
	json_object *kept = json_object_new_object();
	for (; *keys; keys++)
		if (json_get(object, *keys))
			json_set(kept, *keys, json_object_get(json_get(object, *keys)));
	return kept;
}

/* `whole` is the record as JSON. Most of the block is copied from it, and a stored run has it at
 * hand: to write it anew would add a third to the time. */
static void put_record(struct page *page, const struct report_side *side,
		       const struct record *record, const json_object *whole)
{
	static const char *const record_keys[] = { "name",	 "variant",    "params",
						   "tags",	 "status",     "command",
						   "failure",	 "executions", "metrics",
						   "benchmarks", "budgets",    "host_state_windows",
						   "caveats",	 "host",       "several_processes",
						   "scope",	 "load",       NULL };
	static const char *const capture_keys[] = { "kind",	    "state",	    "tool",
						    "tool_version", "caveats",	    "metrics",
						    "perturbation", "summary_path", NULL };
	AUTO_JSON json_object *block = keep_only(whole, record_keys);
	json_set_string(block, "name", record->name);
	if (page->side_count > 1)
		json_set_int(block, "side", side - page->sides);
	if (record->status != RECORD_OK && record->failure) {
		AUTO_FREE char *tail = failure_tail(record);
		json_set_string(json_get(block, "failure"), "stderr_tail", tail);
	}
	json_object *captures = json_ensure_array(block, "captures");
	for (size_t i = 0; i < record->captures.count; i++) {
		if (capture_follows_failure(record, &record->captures.items[i]))
			continue;
		AUTO_JSON json_object *capture =
			codec_write(&capture_codec, &record->captures.items[i]);
		json_object *shown = keep_only(capture, capture_keys);
		json_push(captures, shown);
		if (record->captures.items[i].state == CAPTURE_SUMMARY_WRITTEN)
			put_capture_files(page, side->run, record, &record->captures.items[i],
					  shown);
		else
			json_object_object_del(shown, "metrics");
	}
	blocks_put_json(&page->blocks, "record", block);
}

static bool put_selected_comparison(struct page *page, struct error *error)
{
	AUTO_FREE char *text = NULL;
	size_t length;
	FILE *memory = open_memstream(&text, &length);
	if (!memory)
		return error_errno(error, "cannot gather the verdicts");
	bool read =
		stored_comparison_write(memory, page->sides->run, page->options.selection, error);
	if (!file_close(memory, "the verdicts", read ? error : NULL) || !read)
		return false;
	blocks_open_json(&page->blocks, "comparison");
	blocks_put_json_text(&page->blocks, text, length);
	blocks_close(&page->blocks);
	return true;
}

static bool put_comparison(struct page *page, struct error *error)
{
	AUTO_FREE char *path = path_join(page->directory, COMPARISON_FILE);
	if (!file_exists(path))
		return true;
	if (page->options.selection && page->side_count == 1)
		return put_selected_comparison(page, error);
	AUTO_LINES struct lines lines = { 0 };
	if (!lines_open(&lines, path, LINE_LIMIT, error) || !lines_next(&lines, error))
		return error->message ? false : error_set(error, "%s: it is empty", path);
	blocks_open_json(&page->blocks, "comparison");
	do
		blocks_put_json_text(&page->blocks, lines.line, lines.length);
	while (lines_next(&lines, error));
	blocks_close(&page->blocks);
	return !error->message;
}

static bool is_foreign(const struct report_side *side)
{
	return side->foreign && side->foreign->count;
}

static void put_run(struct page *page, const struct report_side *side)
{
	static const char *const keys[] = { "version", "started_unix_ns", "finished_unix_ns", "git",
					    NULL };
	const struct run_info *info = &side->run->run_info;
	AUTO_JSON json_object *whole = codec_write(&run_info_codec, info);
	AUTO_JSON json_object *run = keep_only(whole, keys);
	AUTO_FREE char *part = origin_part(info, page->options.selection);
	json_set_string(run, "part", part);
	struct run_host *host = origin_shared_host(info);
	json_set(run, "host", codec_write(&run_host_codec, host));
	run_host_free(host);
	if (side->name)
		json_set_string(run, "name", side->name);
	if (!is_foreign(side)) {
		json_set_bool(run, "partial", run_is_partial(side->run));
		CLEANUP(caveat_list_free) struct caveat_list caveats = run_caveats(side->run);
		json_set(run, "caveats", caveats_json(&caveats));
	}
	blocks_put_json(&page->blocks, "run", run);
}

/* Another tool's records have only values, in which none is NaN. */
static void add_statistics(struct record *record)
{
	size_t count = record->executions.count;
	AUTO_FREE double *times = xcalloc(count + 1, sizeof *times);
	for (size_t i = 0; i < count; i++)
		times[i] = record->executions.items[i].wall_ns;
	if (count)
		record_metric_describe(metric_list_add(&record->metrics, "wall_ns"), times, count);
	EACH(benchmark, record->benchmarks)
		EACH(metric, benchmark->metrics)
			record_metric_describe(metric, metric->values.items, metric->values.count);
}

static bool put_records(struct page *page, const struct report_side *side, struct error *error)
{
	const struct selection *selection = page->options.selection;
	if (is_foreign(side)) {
		EACH(record, *side->foreign) {
			add_statistics(*record);
			AUTO_JSON json_object *json = record_to_json(*record);
			if (selection_has_record(selection, *record))
				put_record(page, side, *record, json);
		}
		return true;
	}
	if (!stored_run_rewind(side->run, error))
		return false;
	EACH_SELECTED(record, selection, side->run, error) {
		put_record(page, side, record, side->run->json);
		if (page->blocks.write_errno)
			break;
	}
	return !error->message;
}

static bool put_page(struct page *page, struct error *error)
{
	blocks_put_bytes(&page->blocks, report_page, sizeof report_page);
	for (size_t i = 0; i < page->side_count; i++)
		if (!put_records(page, &page->sides[i], error))
			return false;
	if (page->blocks.write_errno)
		return true;
	if (!put_comparison(page, error))
		return false;
	for (size_t i = 0; i < page->side_count; i++)
		put_run(page, &page->sides[i]);
	blocks_put(&page->blocks, "</body>\n</html>\n");
	return true;
}

bool report_print(FILE *out, struct stored_run *run, const struct report_options *options,
		  struct error *error)
{
	const struct report_side side = { .run = run };
	return put_page(&(struct page){ { out }, *options, &side, 1, run->directory }, error);
}

static bool write_page(const char *path, struct page *page, struct error *error)
{
	/* A rename would replace a link, a pipe or a device, so those are written in place. */
	struct stat status;
	bool in_place = lstat(path, &status) == 0 && !S_ISREG(status.st_mode);
	AUTO_FREE char *draft = in_place ? xstrdup(path) : xasprintf("%s.%d.tmp", path, getpid());
	struct blocks *blocks = &page->blocks;
	blocks->out = fopen(draft, "we");
	if (!blocks->out)
		return error_errno(error, "cannot write %s", path);
	AUTO_FREE char *buffer = xmalloc(BUFFER_SIZE);
	setvbuf(blocks->out, buffer, _IOFBF, BUFFER_SIZE);

	bool written = put_page(page, error);
	if (fclose(blocks->out) != 0 && !blocks->write_errno)
		blocks->write_errno = errno;
	errno = blocks->write_errno;
	if (written && (blocks->write_errno || (!in_place && rename(draft, path) != 0)))
		written = error_errno(error, "cannot write %s", path);
	if (!written && !in_place)
		unlink(draft);
	return written;
}

bool report_write_to(const char *path, struct stored_run *run, const struct report_options *options,
		     struct error *error)
{
	const struct report_side side = { .run = run };
	return write_page(path, &(struct page){ { 0 }, *options, &side, 1, run->directory }, error);
}

bool report_write(struct stored_run *run, struct error *error)
{
	AUTO_FREE char *path = path_join(run->directory, REPORT_FILE);
	return report_write_to(path, run, &(struct report_options){ 0 }, error);
}

bool report_write_two_runs(const char *directory, const struct report_side sides[2],
			   const struct selection *selection, struct error *error)
{
	AUTO_FREE char *path = path_join(directory, REPORT_FILE);
	return write_page(path, &(struct page){ { 0 }, { selection }, sides, 2, directory }, error);
}
