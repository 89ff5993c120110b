/* The page is its style, its script, and the run's data in inert <script> blocks, which the script
 * parses only when a view needs them. Nothing is computed here, so a record at a time is in memory,
 * and a profile passes through a line at a time. */
#include "core/view/report/report.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "core/record/codec.h"
#include "core/record/profile.h"
#include "core/view/caveat_groups.h"
#include "core/view/completeness.h"
#include "core/view/lane_results.h"
#include "core/view/stored_comparison.h"
#include "core/view/wording.h"
#include "lib/base/file.h"
#include "report_page.h"

enum { LINE_LIMIT = 256 << 20, PROFILE_BYTE_LIMIT = 128 << 20, BUFFER_SIZE = 1 << 16 };

struct page {
	FILE *out;
	struct stored_run *run;
	const struct selection *selection;
	size_t block_count;
	off_t profile_bytes;
	int write_errno; /* of the first write that failed */
};

static void put_bytes(struct page *page, const void *bytes, size_t length)
{
	if (!page->write_errno && fwrite(bytes, 1, length, page->out) != length)
		page->write_errno = errno;
}

static void put(struct page *page, const char *text)
{
	put_bytes(page, text, strlen(text));
}

/* JSON has '<' only inside strings, and without one nothing can end the block. */
static void put_json_text(struct page *page, const char *text, size_t length)
{
	const char *end = text + length;
	for (const char *next; (next = memchr(text, '<', (size_t)(end - text))); text = next + 1) {
		put_bytes(page, text, (size_t)(next - text));
		put(page, "\\u003c");
	}
	put_bytes(page, text, (size_t)(end - text));
}

/* Gives the number by which other blocks can refer to it. */
static int64_t open_block(struct page *page, const char *kind)
{
	AUTO_FREE char *tag =
		xasprintf("<script type=\"application/json\" class=\"%s\" id=\"block-%zu\">", kind,
			  page->block_count);
	put(page, tag);
	return (int64_t)page->block_count++;
}

static int64_t put_block(struct page *page, const char *kind, json_object *value)
{
	int64_t block = open_block(page, kind);
	const char *text = json_line(value);
	put_json_text(page, text, strlen(text));
	put(page, "</script>\n");
	return block;
}

/* The rest of a file, from the line that has been read. */
static bool put_lines(struct page *page, struct lines *lines, struct error *error)
{
	do {
		put_json_text(page, lines->line, lines->length);
		put(page, "\n");
	} while (lines_next(lines, error));
	put(page, "</script>\n");
	return !error->message;
}

static bool put_profile(struct page *page, const struct summary_profile *profile,
			json_object *entry, struct error *error)
{
	AUTO_FREE char *path = summary_profile_path(page->run->directory, profile, error);
	AUTO_LINES struct lines lines = { 0 };
	struct stat status;
	if (!path || !lines_open(&lines, path, PROFILE_LINE_LIMIT, error))
		return false;
	if (fstat(lines.fd, &status) != 0 || !lines_next(&lines, error))
		return error->message ? false
				      : error_set(error, "%s: not a profile: it is empty", path);
	AUTO_JSON json_object *header = json_parse(lines.line, lines.length, path, 1, error);
	if (!header || !record_check_schema(header, SCHEMA_PROFILE, path, error))
		return false;
	if (status.st_size > PROFILE_BYTE_LIMIT - page->profile_bytes)
		return error_set(
			error,
			"a page holds %d MiB of profiles. Make one for this workload "
			"alone with `profrun report RUN -w NAME -o FILE`, or use `profrun export`",
			PROFILE_BYTE_LIMIT >> 20);
	page->profile_bytes += status.st_size;
	json_set_int(entry, "block", open_block(page, "profile"));
	return put_lines(page, &lines, error);
}

static json_object *caveats_json(const struct caveat_list *caveats)
{
	json_object *list = json_object_new_array();
	EACH(caveat, *caveats)
		json_push(list, codec_write(&caveat_codec, caveat));
	return list;
}

/* A file that cannot be read costs only its own part of the page, which says why. */
static void put_capture_files(struct page *page, struct record_capture *capture, json_object *shown)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_LANE_SUMMARY struct lane_summary *summary =
		lane_results_read(page->run->directory, capture, &error);
	if (!summary) {
		caveat_groups_add_unreadable(NULL, NULL, capture, error.message);
		json_set_string(shown, "absent", error.message);
		json_set(shown, "caveats", caveats_json(&capture->caveats));
		return;
	}
	AUTO_JSON json_object *block = lane_summary_to_json(summary);
	EACH(profile, summary->profiles) {
		json_object *entry = json_get_object(json_get(block, "profiles"), profile->name);
		if (entry && !put_profile(page, profile, entry, &error))
			json_set_string(entry, "absent", error.message);
		error_clear(&error);
	}
	EACH(metric, summary->metrics) /* so that the overview has the medians too */
		json_set_number(json_ensure_object(shown, "metrics"), metric->name, metric->value);
	json_set_int(shown, "block", put_block(page, "summary", block));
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

static void put_record(struct page *page, const struct record *record)
{
	static const char *const record_keys[] = { "name",	 "variant",    "params",
						   "tags",	 "status",     "command",
						   "failure",	 "executions", "metrics",
						   "benchmarks", "budgets",    "host_state_windows",
						   "caveats",	 "host",       "several_processes",
						   NULL };
	static const char *const capture_keys[] = { "kind",	    "state",	    "tool",
						    "tool_version", "caveats",	    "metrics",
						    "perturbation", "summary_path", NULL };
	AUTO_JSON json_object *whole = record_to_json(record);
	AUTO_JSON json_object *block = keep_only(whole, record_keys);
	json_object *captures = json_ensure_array(block, "captures");
	for (size_t i = 0; i < record->captures.count; i++) {
		json_object *shown =
			keep_only(json_at(json_get(whole, "captures"), i), capture_keys);
		json_push(captures, shown);
		if (record->captures.items[i].state == CAPTURE_SUMMARY_WRITTEN)
			put_capture_files(page, &record->captures.items[i], shown);
		else
			json_object_object_del(shown, "metrics");
	}
	put_block(page, "record", block);
}

static bool put_selected_comparison(struct page *page, struct error *error)
{
	AUTO_FREE char *text = NULL;
	size_t length;
	FILE *memory = open_memstream(&text, &length);
	if (!memory)
		return error_errno(error, "cannot gather the verdicts");
	bool read = stored_comparison_write(memory, page->run, page->selection, error);
	if (!file_close(memory, "the verdicts", read ? error : NULL) || !read)
		return false;
	open_block(page, "comparison");
	put_json_text(page, text, length);
	put(page, "</script>\n");
	return true;
}

static bool put_comparison(struct page *page, struct error *error)
{
	AUTO_FREE char *path = path_join(page->run->directory, COMPARISON_FILE);
	if (!file_exists(path))
		return true;
	if (page->selection)
		return put_selected_comparison(page, error);
	AUTO_LINES struct lines lines = { 0 };
	if (!lines_open(&lines, path, LINE_LIMIT, error) || !lines_next(&lines, error))
		return error->message ? false : error_set(error, "%s: it is empty", path);
	open_block(page, "comparison");
	return put_lines(page, &lines, error);
}

static void put_run(struct page *page)
{
	static const char *const keys[] = { "version", "started_unix_ns", "finished_unix_ns", "git",
					    NULL };
	const struct run_info *info = &page->run->run_info;
	AUTO_JSON json_object *whole = codec_write(&run_info_codec, info);
	AUTO_JSON json_object *run = keep_only(whole, keys);
	AUTO_FREE char *part = origin_part(info, page->selection);
	json_set_string(run, "part", part);
	struct run_host *host = origin_shared_host(info);
	json_set(run, "host", codec_write(&run_host_codec, host));
	run_host_free(host);
	json_set_bool(run, "partial", run_is_partial(page->run));
	CLEANUP(caveat_list_free) struct caveat_list caveats = run_caveats(page->run);
	json_set(run, "caveats", caveats_json(&caveats));
	put_block(page, "run", run);
}

static bool put_page(struct page *page, struct error *error)
{
	put_bytes(page, report_page, sizeof report_page);
	if (!stored_run_rewind(page->run, error))
		return false;
	EACH_SELECTED(record, page->selection, page->run, error) {
		put_record(page, record);
		if (page->write_errno)
			return true;
	}
	if (error->message || !put_comparison(page, error))
		return false;
	put_run(page);
	put(page, "</body>\n</html>\n");
	return true;
}

bool report_print(FILE *out, struct stored_run *run, const struct selection *selection,
		  struct error *error)
{
	return put_page(&(struct page){ .out = out, .run = run, .selection = selection }, error);
}

bool report_write_to(const char *path, struct stored_run *run, const struct selection *selection,
		     struct error *error)
{
	/* A rename would replace a link, a pipe or a device, so those are written in place. */
	struct stat status;
	bool in_place = lstat(path, &status) == 0 && !S_ISREG(status.st_mode);
	AUTO_FREE char *draft = in_place ? xstrdup(path) : xasprintf("%s.%d.tmp", path, getpid());
	struct page page = { .out = fopen(draft, "we"), .run = run, .selection = selection };
	if (!page.out)
		return error_errno(error, "cannot write %s", path);
	AUTO_FREE char *buffer = xmalloc(BUFFER_SIZE);
	setvbuf(page.out, buffer, _IOFBF, BUFFER_SIZE);

	bool written = put_page(&page, error);
	if (fclose(page.out) != 0 && !page.write_errno)
		page.write_errno = errno;
	errno = page.write_errno;
	if (written && (page.write_errno || (!in_place && rename(draft, path) != 0)))
		written = error_errno(error, "cannot write %s", path);
	if (!written && !in_place)
		unlink(draft);
	return written;
}

bool report_write(struct stored_run *run, struct error *error)
{
	AUTO_FREE char *path = path_join(run->directory, REPORT_FILE);
	return report_write_to(path, run, NULL, error);
}
