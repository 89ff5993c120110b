#include "core/view/source/source_text.h"

#include <string.h>
#include <sys/stat.h>

#include "core/record/source_file.h"
#include "lib/base/clock.h"
#include "lib/base/encoding.h"
#include "lib/base/file.h"

enum { TAB_WIDTH = 4 };

/* The longest mapping wins, and one matches only whole names. */
static char *mapped_path(const struct pairs *mappings, const char *file)
{
	const struct pair *best = NULL;
	EACH(mapping, *mappings) {
		size_t length = strlen(mapping->name);
		bool whole = str_starts(file, mapping->name) &&
			     (!file[length] || file[length] == '/' || str_ends(mapping->name, "/"));
		if (whole && (!best || length > strlen(best->name)))
			best = mapping;
	}
	if (!best)
		return NULL;
	const char *rest = file + strlen(best->name);
	return *rest ? path_join(best->value, rest + strspn(rest, "/")) : xstrdup(best->value);
}

/* The frame that has the file's checksum, or NULL. */
static const struct profile_frame *frame_with_checksum(const struct profile *profile,
						       const char *file)
{
	for (size_t i = 0; i < profile->frame_count; i++)
		if (profile->frames[i].has_file_crc32 && str_equal(profile->frames[i].file, file))
			return &profile->frames[i];
	return NULL;
}

/* Lines end as a compiler takes them to: at LF, CRLF or CR. */
static void take_content(struct source_text *text, const struct text *content, const char *origin)
{
	const char *bytes = text_string(content);
	struct text line = { 0 };
	text->origin = xstrdup(origin);
	for (size_t i = utf8_bom_length(bytes, content->length); i < content->length; i++) {
		if (bytes[i] == '\n' || bytes[i] == '\r') {
			i += bytes[i] == '\r' && bytes[i + 1] == '\n';
			strlist_add_owned(&text->lines, text_take(&line));
		} else if (bytes[i] == '\t') {
			text_addf(&line, "%*s", (int)(TAB_WIDTH - line.length % TAB_WIDTH), "");
		} else {
			text_add_bytes(&line, bytes[i] && bytes[i] != '\f' ? &bytes[i] : " ", 1);
		}
	}
	if (line.length)
		strlist_add_owned(&text->lines, text_take(&line));
}

static bool try_file(struct source_text *text, const char *path, uint32_t checksum)
{
	AUTO_TEXT struct text content = { 0 };
	if (!source_file_read(path, &content, NULL) || source_file_checksum(&content) != checksum)
		return false;
	take_content(text, &content, path);
	return true;
}

static bool try_commit(const struct source_texts *texts, struct source_text *text,
		       const char *commit, const char *path, uint32_t checksum)
{
	AUTO_FREE char *stored =
		commit ? texts->search->read_from_commit(texts->run, commit, path) : NULL;
	AUTO_TEXT struct text content = { 0 };
	if (!stored)
		return false;
	text_add(&content, stored);
	if (source_file_checksum(&content) != checksum)
		text_add(&content, "\n");
	if (source_file_checksum(&content) != checksum)
		return false;
	AUTO_FREE char *origin = xasprintf("%s at commit %.12s", path, commit);
	take_content(text, &content, origin);
	return true;
}

/* The tree may lie anywhere now, so each ending of the path is tried. */
static bool search_elsewhere(const struct source_texts *texts, struct source_text *text,
			     uint32_t checksum)
{
	const struct run_info *run = texts->run;
	for (const char *slash = text->file; (slash = strchr(slash, '/')); slash++)
		if (try_file(text, slash + 1, checksum))
			return true;
	for (const char *slash = text->file;
	     texts->search->read_from_commit && (slash = strchr(slash, '/')); slash++)
		if (try_commit(texts, text, run->against ? run->against->commit : NULL, slash + 1,
			       checksum) ||
		    try_commit(texts, text, run->git ? run->git->commit : NULL, slash + 1,
			       checksum))
			return true;
	return false;
}

static void set_caveat(struct source_text *text, const char *kind, char *message)
{
	text->caveat_kind = kind;
	text->caveat = message;
}

static bool was_saved_since(const char *path, const struct run_info *run)
{
	struct stat status;
	int64_t end = run->finished_unix_ns ? run->finished_unix_ns : run->started_unix_ns;
	return stat(path, &status) == 0 && status.st_mtime > end / NS_PER_S;
}

static void find(const struct source_texts *texts, struct source_text *text)
{
	const struct profile_frame *known = frame_with_checksum(texts->profile, text->file);
	AUTO_FREE char *path = mapped_path(&texts->search->mappings, text->file);
	if (!path)
		path = texts->cwd && !file_exists(text->file) ? path_join(texts->cwd, text->file)
							      : xstrdup(text->file);
	if (known && (try_file(text, path, known->file_crc32) ||
		      search_elsewhere(texts, text, known->file_crc32))) {
		if (known->file_newer)
			set_caveat(text, "source_changed",
				   xasprintf("%s was saved after the program was built, so its "
					     "lines may have moved. Build and run it again.",
					     text->file));
		return;
	}
	AUTO_TEXT struct text content = { 0 };
	AUTO_ERROR struct error error = { 0 };
	if (!source_file_read(path, &content, &error)) {
		set_caveat(text, "source_missing",
			   xasprintf("%s. If it was built elsewhere, say where it is now with "
				     "--source-map OLD=NEW.",
				     error.message));
	} else if (known && !texts->search->force) {
		set_caveat(
			text, "source_changed",
			xasprintf("%s has changed since the run, so only line numbers are shown. "
				  "Run it again, or show the file as it is now with --force.",
				  path));
	} else {
		take_content(text, &content, path);
		if (known || was_saved_since(path, texts->run))
			set_caveat(text, "source_changed",
				   xasprintf("%s %s since the run, so costs may stand beside the "
					     "wrong lines. Run it again.",
					     path, known ? "has changed" : "has been saved"));
	}
}

const struct source_text *source_texts_get(struct source_texts *texts, const char *file)
{
	EACH(known, *texts)
		if (str_equal((*known)->file, file))
			return *known;
	struct source_text *text = xcalloc(1, sizeof *text);
	text->file = xstrdup(file);
	find(texts, text);
	*ARRAY_ADD(texts->items, texts->count) = text;
	return text;
}

void source_texts_free(struct source_texts *texts)
{
	EACH(text, *texts) {
		free((*text)->file);
		free((*text)->origin);
		free((*text)->caveat);
		strlist_free(&(*text)->lines);
		free(*text);
	}
	free(texts->items);
}

const char *source_line(const struct source_text *text, size_t number)
{
	return number >= 1 && number <= text->lines.count ? text->lines.items[number - 1] : NULL;
}
