#include "plugins/dhat/reader.h"

#include <math.h>
#include <string.h>

#include "lib/base/json_stream.h"
#include "lib/base/text.h"

static const char *const figure_keys[DHAT_FIGURE_COUNT] = { "tbk", "tb", "gb", "eb",
							    "rb",  "wb", "tl" };

struct reader {
	struct json_stream *stream;
	struct dhat_file *file;
	bool has_version, has_mode, has_sites, has_frames;
	bool lacks[DHAT_FIGURE_COUNT]; /* in some site */
	uint32_t largest_index;
};

static int64_t as_count(json_object *value)
{
	return json_object_is_type(value, json_type_int) ? json_object_get_int64(value) : -1;
}

static void read_figures(struct reader *reader, json_object *entry, struct dhat_site *site)
{
	for (size_t i = 0; i < DHAT_FIGURE_COUNT; i++) {
		json_object *value = json_get(entry, figure_keys[i]);
		int64_t *total = &reader->file->totals[i];
		reader->lacks[i] |= !value;
		site->figures[i] = value ? as_count(value) : 0;
		if (site->figures[i] < 0)
			json_stream_fail(reader->stream, "\"%s\" is not a count", figure_keys[i]);
		/* json-c clamps a larger number to INT64_MAX. */
		else if (i != DHAT_LIFETIMES &&
			 (__builtin_add_overflow(*total, site->figures[i], total) ||
			  *total == INT64_MAX))
			json_stream_fail(reader->stream, "\"%s\" adds up to more than 63 bits",
					 figure_keys[i]);
	}
}

static void read_site(struct reader *reader)
{
	struct dhat_file *file = reader->file;
	AUTO_JSON json_object *entry = json_stream_value(reader->stream);
	json_object *stack = json_get(entry, "fs");
	if (!json_object_is_type(stack, json_type_array)) {
		json_stream_fail(reader->stream, "an entry of \"pps\" has no stack \"fs\"");
		return;
	}
	if (json_length(stack) > DHAT_DEPTH_LIMIT)
		json_stream_fail(reader->stream, "a stack is deeper than the limit of %d",
				 DHAT_DEPTH_LIMIT);
	struct dhat_site *site = ARRAY_ADD(file->sites, file->site_count);
	read_figures(reader, entry, site);
	site->first_index = file->index_count;
	site->depth = json_length(stack);
	JSON_EACH(item, stack) {
		int64_t index = as_count(item);
		if (index < 0 || index > UINT32_MAX)
			json_stream_fail(reader->stream,
					 "\"fs\" holds something other than frame numbers");
		*ARRAY_ADD(file->indexes, file->index_count) = (uint32_t)index;
		if ((uint32_t)index > reader->largest_index)
			reader->largest_index = (uint32_t)index;
	}
}

static void read_frame(struct reader *reader)
{
	AUTO_JSON json_object *text = json_stream_value(reader->stream);
	if (json_as_string(text))
		*ARRAY_ADD(reader->file->frames, reader->file->frame_count) =
			valgrind_frame_parse(json_as_string(text));
	else
		json_stream_fail(reader->stream, "an entry of \"ftbl\" is not a string");
}

static void read_list(struct reader *reader, bool *seen, void (*read_item)(struct reader *))
{
	if (*seen)
		json_stream_fail(reader->stream, "a list is given twice");
	*seen = json_stream_enter(reader->stream, '[');
	while (json_stream_item(reader->stream))
		read_item(reader);
}

static void read_mode(struct reader *reader, const char *mode)
{
	reader->has_mode = true;
	reader->file->from_rust = mode && str_starts(mode, "rust-");
	if (reader->file->from_rust)
		mode += strlen("rust-");
	if (str_equal(mode, "copy"))
		reader->file->mode = DHAT_COPY;
	else if (str_equal(mode, "ad-hoc"))
		reader->file->mode = DHAT_AD_HOC;
	else if (!str_equal(mode, "heap"))
		json_stream_fail(reader->stream, "the mode is none of heap, copy and ad-hoc");
}

static void read_setting(struct reader *reader, const char *key)
{
	struct dhat_file *file = reader->file;
	AUTO_JSON json_object *value = json_stream_value(reader->stream);
	if (str_equal(key, "dhatFileVersion")) {
		reader->has_version = true;
		if (as_count(value) != 2)
			json_stream_fail(reader->stream,
					 "only version 2 of DHAT's format can be read");
	} else if (str_equal(key, "mode")) {
		read_mode(reader, json_as_string(value));
	} else if (str_equal(key, "bklt")) {
		file->has_lifetimes = json_object_get_boolean(value);
	} else if (str_equal(key, "bkacc")) {
		file->has_accesses = json_object_get_boolean(value);
	} else if (str_equal(key, "tuth")) {
		file->short_lifetime = json_as_number(value);
	} else if (str_equal(key, "cmd") && !file->command) {
		file->command = xstrdup(json_as_string(value));
	} else if (str_equal(key, "tu") && !file->time_unit) {
		file->time_unit = xstrdup(json_as_string(value));
	}
}

bool dhat_file_has(const struct dhat_file *file, enum dhat_figure figure)
{
	if (figure == DHAT_READ_BYTES || figure == DHAT_WRITTEN_BYTES)
		return file->has_accesses;
	return figure == DHAT_BLOCKS || figure == DHAT_BYTES || file->has_lifetimes;
}

static void check_whole(struct reader *reader)
{
	const struct dhat_file *file = reader->file;
	if (!reader->has_version || !reader->has_mode || !reader->has_sites || !reader->has_frames)
		json_stream_fail(reader->stream, "not DHAT's output: one of \"dhatFileVersion\", "
						 "\"mode\", \"pps\" and \"ftbl\" is missing");
	for (size_t i = 0; i < DHAT_FIGURE_COUNT; i++)
		if (reader->lacks[i] && dhat_file_has(file, i))
			json_stream_fail(reader->stream, "an entry of \"pps\" has no \"%s\"",
					 figure_keys[i]);
	if (file->index_count && reader->largest_index >= file->frame_count)
		json_stream_fail(reader->stream, "a stack uses frame %u, but \"ftbl\" has %zu",
				 reader->largest_index, file->frame_count);
}

bool dhat_file_read(struct dhat_file *file, const char *path, struct error *error)
{
	struct reader reader = { .stream = json_stream_open(path, DHAT_VALUE_LIMIT), .file = file };
	json_stream_limit_size(reader.stream, DHAT_SIZE_LIMIT);
	file->short_lifetime = NAN;
	json_stream_enter(reader.stream, '{');
	for (const char *key; (key = json_stream_key(reader.stream));) {
		if (str_equal(key, "pps"))
			read_list(&reader, &reader.has_sites, read_site);
		else if (str_equal(key, "ftbl"))
			read_list(&reader, &reader.has_frames, read_frame);
		else
			read_setting(&reader, key);
	}
	check_whole(&reader);
	return json_stream_close(reader.stream, error);
}

struct stack_key {
	const struct dhat_file *file;
	const struct dhat_site *site;
};

static int by_stack(const void *left, const void *right)
{
	const struct stack_key *a = left, *b = right;
	if (a->site->depth != b->site->depth)
		return a->site->depth < b->site->depth ? -1 : 1;
	for (size_t i = 0; i < a->site->depth; i++) {
		const struct valgrind_frame
			*x = &a->file->frames[a->file->indexes[a->site->first_index + i]],
			*y = &b->file->frames[b->file->indexes[b->site->first_index + i]];
		if (x->address != y->address)
			return x->address < y->address ? -1 : 1;
		int order = strcmp(x->function, y->function);
		if (order)
			return order;
	}
	return 0;
}

static struct stack_key *sort_sites(const struct dhat_file *file)
{
	struct stack_key *keys = xcalloc(file->site_count + 1, sizeof *keys);
	for (size_t i = 0; i < file->site_count; i++)
		keys[i] = (struct stack_key){ file, &file->sites[i] };
	qsort(keys, file->site_count, sizeof *keys, by_stack);
	return keys;
}

static void subtract_site(struct dhat_file *file, struct dhat_site *site,
			  const struct dhat_site *inherited)
{
	for (size_t i = 0; i < DHAT_FIGURE_COUNT; i++) {
		/* The child may have freed blocks that it inherited. */
		int64_t own = site->figures[i],
			less = inherited->figures[i] < own ? inherited->figures[i] : own;
		if (i == DHAT_PEAK_BYTES)
			continue;
		site->figures[i] -= less;
		file->totals[i] -= i == DHAT_LIFETIMES ? 0 : less;
	}
}

void dhat_file_subtract(struct dhat_file *file, const struct dhat_file *at_fork)
{
	AUTO_FREE struct stack_key *own = sort_sites(file);
	AUTO_FREE struct stack_key *inherited = sort_sites(at_fork);
	for (size_t i = 0, j = 0; i < file->site_count && j < at_fork->site_count;) {
		int order = by_stack(&own[i], &inherited[j]);
		if (order == 0)
			subtract_site(file, &file->sites[own[i].site - file->sites],
				      inherited[j].site);
		i += order <= 0;
		j += order >= 0;
	}
}

void dhat_file_drop(struct dhat_file *file, enum dhat_figure figure)
{
	file->totals[figure] = 0;
	for (size_t i = 0; i < file->site_count; i++)
		file->sites[i].figures[figure] = 0;
}

void dhat_file_free(struct dhat_file *file)
{
	for (size_t i = 0; i < file->frame_count; i++)
		valgrind_frame_free(&file->frames[i]);
	free(file->frames);
	free(file->indexes);
	free(file->sites);
	free(file->command);
	free(file->time_unit);
}
