#include "core/lane/profile_builder.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>

#include "core/lane/call_tree.h"
#include "core/lane/worker.h"
#include "core/record/codec.h"
#include "core/record/source_file.h"
#include "lib/base/file.h"
#include "lib/base/intern.h"

enum { WRITE_CHUNK_BYTES = 256 << 10, BYTES_PER_ENTRY = 32, LABEL_LIMIT = 64 };
enum { NUMBER_BYTES = 22 /* with a sign and a comma */, PUNCTUATION_BYTES = 64 };

/* Fewer frames are shorter when they are written out. */
enum { LEAST_SHARED_FRAMES = 4 };

struct stack_key {
	uint32_t call, labels, truncated;
};

struct profile_builder {
	struct call_tree calls;
	size_t column_count;
	struct stack_key *keys;
	size_t count;
	struct intern later_keys; /* those that are not the first of their call */
	uint32_t *later_numbers;
	int64_t *values; /* a row for each key */

	struct pairs labels; /* sorted; one that was removed has no value */
	struct intern label_texts; /* as they are written */
	uint32_t label_number;
	bool labels_changed;
};

struct profile_builder *profile_builder_new(struct frames *frames, size_t column_count)
{
	struct profile_builder *builder = xcalloc(1, sizeof *builder);
	call_tree_init(&builder->calls, frames);
	builder->column_count = column_count;
	builder->labels_changed = true;
	return builder;
}

/* Gives the end of the digits. */
static char *write_number(char *at, uint64_t number)
{
	char *end = at + 1;
	for (uint64_t rest = number; rest >= 10; rest /= 10)
		end++;
	for (char *digit = end; digit > at; number /= 10)
		*--digit = (char)('0' + number % 10);
	return end;
}

static void put_number(struct text *out, uint64_t number)
{
	char digits[NUMBER_BYTES];
	text_add_bytes(out, digits, (size_t)(write_number(digits, number) - digits));
}

static void put_string(struct text *out, const char *string)
{
	const unsigned char *at = (const unsigned char *)string;
	while (*at >= ' ' && *at <= '~' && *at != '"' && *at != '\\')
		at++;
	if (*at) {
		AUTO_JSON json_object *escaped = json_string(string);
		text_add(out, json_line(escaped));
		return;
	}
	text_add_bytes(out, "\"", 1);
	text_add_bytes(out, string, (size_t)((const char *)at - string));
	text_add_bytes(out, "\"", 1);
}

static int compare_labels(const void *a, const void *b)
{
	return strcmp(((const struct pair *)a)->name, ((const struct pair *)b)->name);
}

void profile_builder_label(struct profile_builder *builder, const char *key, const char *value)
{
	if (str_equal(pairs_get(&builder->labels, key), value))
		return;
	pairs_set(&builder->labels, key, value);
	if (builder->labels.count > LABEL_LIMIT)
		worker_quit(WORKER_FLOODED, "used more than %d label keys", LABEL_LIMIT);
	qsort(builder->labels.items, builder->labels.count, sizeof(struct pair), compare_labels);
	builder->labels_changed = true;
}

static void number_labels(struct profile_builder *builder)
{
	AUTO_TEXT struct text text = { 0 };
	for (size_t i = 0; i < builder->labels.count; i++) {
		const struct pair *label = &builder->labels.items[i];
		if (!label->value)
			continue;
		text_add(&text, text.length ? "," : ",\"labels\":{");
		put_string(&text, label->name);
		text_add(&text, ":");
		put_string(&text, label->value);
	}
	if (text.length)
		text_add(&text, "}");
	builder->label_number = intern_add(&builder->label_texts, text_string(&text), text.length);
	builder->labels_changed = false;
}

static size_t memory_used(const struct profile_builder *builder)
{
	return call_tree_memory_used(&builder->calls) + builder->later_keys.length +
	       builder->label_texts.length +
	       builder->count * (BYTES_PER_ENTRY + builder->column_count * sizeof(int64_t));
}

static uint32_t new_stack(struct profile_builder *builder, struct stack_key key)
{
	builder->values = array_grow(builder->values, builder->count,
				     builder->column_count * sizeof(int64_t));
	*ARRAY_ADD(builder->keys, builder->count) = key;
	return (uint32_t)builder->count - 1;
}

/* A call seldom has two stacks, which takes labels or a cut. It holds its first one, plus one. */
static uint32_t find_stack(struct profile_builder *builder, struct stack_key key)
{
	uint32_t *first = &builder->calls.items[key.call].first_stack;
	if (!*first)
		*first = new_stack(builder, key) + 1;
	if (memcmp(&builder->keys[*first - 1], &key, sizeof key) == 0)
		return *first - 1;
	size_t known = builder->later_keys.count;
	uint32_t later = intern_add(&builder->later_keys, &key, sizeof key);
	if (later == known)
		*ARRAY_ADD(builder->later_numbers, known) = new_stack(builder, key);
	return builder->later_numbers[later];
}

size_t profile_builder_add(struct profile_builder *builder, const struct profrun_frame *stack,
			   size_t depth, const int64_t *values)
{
	static const struct profrun_frame unknown = { 0 };
	if (depth == 0) {
		stack = &unknown;
		depth = 1;
	}
	size_t used_before = memory_used(builder);
	if (builder->labels_changed)
		number_labels(builder);
	struct stack_key key = { call_tree_add(&builder->calls, stack, depth),
				 builder->label_number,
				 stack[depth - 1].flags & PROFRUN_TRUNCATED };

	size_t number = find_stack(builder, key), columns = builder->column_count;
	int64_t *sums = &builder->values[number * columns];
	for (size_t i = 0; i < columns; i++)
		if (__builtin_add_overflow(sums[i], values[i], &sums[i]))
			worker_quit(WORKER_MISUSED,
				    "gave samples whose sum does not fit in 64 bits");
	return memory_used(builder) - used_before;
}

/* The numbers of a site's frames in this file, as in "7,8,". */
struct site_text {
	uint32_t start, length, frame_count;
};

/* One call of the stack that was written last. */
struct level {
	uint32_t call;
	size_t frame_count; /* with those of its callers */
};

struct writer {
	struct profile_builder *builder;
	struct text out;
	struct site_text *sites; /* a length of 0 until the site's frames are written */
	struct text site_texts;
	uint64_t frame_count;
	struct intern files; /* the source files that frames have named */
	struct level *levels; /* by depth, so the first is the root */
	uint32_t depth, level_capacity;
	char *line; /* a stack is put together here, with no check for each piece */
	size_t line_capacity;
};

static void put_member(struct text *out, const char *opening, const char *string)
{
	if (string) {
		text_add(out, opening);
		put_string(out, string);
	}
}

/* Only the first frame that names a file describes it. */
static void put_file_state(struct writer *writer, const struct profrun_frame *frame)
{
	uint32_t known = writer->files.count;
	AUTO_TEXT struct text content = { 0 };
	if (!frame->file || frame->file[0] != '/' ||
	    intern_add(&writer->files, frame->file, strlen(frame->file)) < known ||
	    !source_file_read(frame->file, &content, NULL))
		return;
	text_add(&writer->out, ",\"file_crc32\":");
	put_number(&writer->out, source_file_checksum(&content));
	if (frame->module && source_file_is_newer(frame->file, frame->module))
		text_add(&writer->out, ",\"file_newer\":true");
}

static void put_frame(struct writer *writer, const struct profrun_frame *frame)
{
	struct text *out = &writer->out;
	text_add(out, "{\"frame\":");
	put_number(out, writer->frame_count);
	put_member(out, ",\"function\":", frame->function);
	put_member(out, ",\"file\":", frame->file);
	put_file_state(writer, frame);
	if (frame->line) {
		text_add(out, ",\"line\":");
		put_number(out, frame->line);
	}
	put_member(out, ",\"module\":", frame->module);
	put_member(out, ",\"build_id\":", frame->build_id);
	if (frame->offset) {
		text_add(out, ",\"offset\":");
		put_number(out, frame->offset);
	}
	text_add(out, frame->flags & PROFRUN_INLINED ? ",\"inlined\":true}\n" : "}\n");
}

static void put_site(struct writer *writer, uint32_t number)
{
	const struct site *site = frames_name(writer->builder->calls.frames, number);
	size_t start = writer->site_texts.length;
	for (size_t i = 0; i < site->count; i++) {
		put_frame(writer, &site->frames[i]);
		put_number(&writer->site_texts, writer->frame_count++);
		text_add(&writer->site_texts, ",");
	}
	writer->sites[number] =
		(struct site_text){ (uint32_t)start, (uint32_t)(writer->site_texts.length - start),
				    site->count };
}

static char *write_values(char *at, const int64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (values[i] < 0)
			*at++ = '-';
		at = write_number(at, values[i] < 0 ? -(uint64_t)values[i] : (uint64_t)values[i]);
		*at++ = i + 1 < count ? ',' : ']';
	}
	return at;
}

/* Makes the levels those of this stack, and writes the frames that it is the first to use. Gives
 * the depth down to which it shares the stack before, which is never that of its leaf. */
static uint32_t move_to_stack(struct writer *writer, uint32_t number)
{
	const struct call *calls = writer->builder->calls.items;
	uint32_t depth = calls[number].depth, shared = depth;
	if (depth >= writer->level_capacity) {
		writer->level_capacity = 2 * depth;
		writer->levels =
			xreallocarray(writer->levels, writer->level_capacity, sizeof(struct level));
		writer->levels[0] = (struct level){ 0 };
	}
	struct level *levels = writer->levels;
	do {
		if (!writer->sites[calls[number].site].length)
			put_site(writer, calls[number].site);
		levels[shared--].call = number;
		number = calls[number].caller;
	} while (shared > writer->depth || levels[shared].call != number);
	for (uint32_t i = shared + 1; i <= depth; i++)
		levels[i].frame_count = levels[i - 1].frame_count +
					writer->sites[calls[levels[i].call].site].frame_count;
	writer->depth = depth;
	return levels[shared].frame_count < LEAST_SHARED_FRAMES ? 0 : shared;
}

static void put_stack(struct writer *writer, uint32_t number)
{
	const struct profile_builder *builder = writer->builder;
	const struct stack_key *key = &builder->keys[number];
	uint32_t shared = move_to_stack(writer, key->call);
	const struct level *levels = writer->levels;
	size_t labels_length;
	const char *labels = intern_key(&builder->label_texts, key->labels, &labels_length);
	size_t numbers = levels[writer->depth].frame_count + 1 + builder->column_count;
	size_t most = numbers * NUMBER_BYTES + labels_length + PUNCTUATION_BYTES;
	if (!writer->line || most > writer->line_capacity)
		writer->line = xreallocarray(writer->line, writer->line_capacity = 2 * most, 1);

	char *at = stpcpy(writer->line, "{\"stack\":[");
	for (uint32_t i = writer->depth; i > shared; i--) {
		struct site_text site = writer->sites[builder->calls.items[levels[i].call].site];
		at = mempcpy(at, writer->site_texts.data + site.start, site.length);
	}
	at[-1] = ']';
	if (shared)
		at = write_number(stpcpy(at, ",\"shared\":"), levels[shared].frame_count);
	at = write_values(stpcpy(at, ",\"values\":["),
			  &builder->values[number * builder->column_count], builder->column_count);
	at = mempcpy(at, labels, labels_length);
	if (key->truncated)
		at = stpcpy(at, ",\"truncated\":true");
	at = stpcpy(at, "}\n");
	text_add_bytes(&writer->out, writer->line, (size_t)(at - writer->line));
}

static bool write_lines(struct profile_builder *builder, const struct column_list *columns, int fd)
{
	struct writer writer = { .builder = builder };
	writer.sites = xcalloc(frames_count(builder->calls.frames), sizeof *writer.sites);
	AUTO_JSON json_object *described = json_object_new_array();
	EACH(column, *columns)
		json_push(described, codec_write(&summary_column_codec, column));
	text_addf(&writer.out, "{\"schema\":\"" SCHEMA_PROFILE "\",\"columns\":%s}\n",
		  json_line(described));
	bool written = true;
	for (uint32_t i = 0; written && i < builder->count; i++) {
		put_stack(&writer, i);
		if (writer.out.length >= WRITE_CHUNK_BYTES) {
			written = fd_write_all(fd, writer.out.data, writer.out.length);
			text_truncate(&writer.out, 0);
		}
	}
	written = written && fd_write_all(fd, writer.out.data, writer.out.length);
	free(writer.sites);
	free(writer.levels);
	free(writer.line);
	intern_free(&writer.files);
	text_free(&writer.out);
	text_free(&writer.site_texts);
	return written;
}

bool profile_builder_write(struct profile_builder *builder, const struct column_list *columns,
			   const char *path, struct error *error)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	if (fd < 0)
		return error_errno(error, "cannot write %s", path);
	if (!write_lines(builder, columns, fd)) {
		error_format_errno(error, "cannot write %s", path);
		close(fd);
		unlink(path);
		return false;
	}
	/* The run will wait for it to reach the disk, which can happen while the next is written.
	 */
	sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	return close(fd) == 0 || error_errno(error, "cannot write %s", path);
}

void profile_builder_find_stripped(struct profile_builder *builder, struct strlist *modules)
{
	struct module_weight {
		const char *module; /* equal paths are one pointer */
		double weight;
	} *weights = NULL;
	size_t count = 0;
	double total = 0;
	for (uint32_t i = 0; i < builder->count; i++) {
		const struct stack_key *key = &builder->keys[i];
		const struct site *leaf =
			frames_name(builder->calls.frames, builder->calls.items[key->call].site);
		double weight = fabs((double)builder->values[i * builder->column_count]);
		total += weight;
		if (!leaf->stripped)
			continue;
		size_t at = 0;
		while (at < count && weights[at].module != leaf->frames[0].module)
			at++;
		if (at == count)
			ARRAY_ADD(weights, count)->module = leaf->frames[0].module;
		weights[at].weight += weight;
	}
	for (size_t i = 0; i < count; i++)
		if (weights[i].weight > total / 10 && !strlist_contains(modules, weights[i].module))
			strlist_add(modules, weights[i].module);
	free(weights);
}
