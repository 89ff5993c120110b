/* The page is its style, its script, and the run's data in inert <script> blocks, which the script
 * parses only when a view needs them. Nothing is computed here, so a record at a time is in memory,
 * and a profile passes through a line at a time. */
#include "core/view/report/report.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "core/record/profile.h"
#include "core/view/caveats.h"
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

static bool put_profile(struct page *page, json_object *entry, struct error *error)
{
	AUTO_FREE char *path = profile_stored_path(page->run->directory, entry, error);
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

/* A file that cannot be read costs only its own part of the page, which says why. */
static void put_capture_files(struct page *page, json_object *capture)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_JSON json_object *summary = stored_summary(page->run->directory, capture, &error);
	if (!summary) {
		json_set_string(capture, "absent", error.message);
		caveats_add_unreadable(NULL, NULL, capture, error.message);
		return;
	}
	JSON_EACH_MEMBER(profile, json_get(summary, "profiles")) {
		json_object *entry =
			json_get_object(json_get(summary, "profiles"), JSON_KEY(profile));
		if (entry && !put_profile(page, entry, &error))
			json_set_string(entry, "absent", error.message);
		error_clear(&error);
	}
	json_set_int(capture, "block", put_block(page, "summary", summary));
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

static void put_record(struct page *page, const json_object *whole)
{
	static const char *const record_keys[] = { "name",	 "variant",    "params",
						   "tags",	 "status",     "command",
						   "failure",	 "executions", "metrics",
						   "benchmarks", "budgets",    "host_state_windows",
						   "caveats",	 "host",       NULL };
	static const char *const capture_keys[] = { "kind",	    "state",	    "tool",
						    "tool_version", "caveats",	    "metrics",
						    "perturbation", "summary_path", NULL };
	AUTO_JSON json_object *record = keep_only(whole, record_keys);
	json_object *captures = json_ensure_array(record, "captures");
	JSON_EACH(stored, json_get(whole, "captures")) {
		json_object *capture = keep_only(stored, capture_keys);
		json_push(captures, capture);
		if (record_capture_is_usable(capture))
			put_capture_files(page, capture);
		else
			json_object_object_del(capture, "metrics");
	}
	put_block(page, "record", record);
}

static bool put_comparison(struct page *page, struct error *error)
{
	AUTO_FREE char *path = path_join(page->run->directory, "comparison.json");
	if (!file_exists(path))
		return true;
	if (page->selection) {
		AUTO_JSON json_object *part = NULL;
		if (!stored_comparison_load(page->run, page->selection, &part, error))
			return false;
		put_block(page, "comparison", part);
		return true;
	}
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
	AUTO_JSON json_object *run = keep_only(page->run->info, keys);
	AUTO_FREE char *part = origin_part(page->run->info, page->selection);
	json_set_string(run, "part", part);
	json_set(run, "host", origin_shared_host(page->run->info));
	json_set_bool(run, "partial", caveats_run_is_partial(page->run));
	AUTO_CAVEATS struct caveats caveats = { 0 };
	caveats_add_run(&caveats, page->run);
	for (size_t i = 0; i < caveats.count; i++)
		record_add_caveat(run, caveats.items[i].kind, "%s", caveats.items[i].message);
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
	AUTO_FREE char *path = path_join(run->directory, "report.html");
	return report_write_to(path, run, NULL, error);
}
