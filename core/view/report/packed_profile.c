#include "core/view/report/packed_profile.h"

#include <libdeflate.h>
#include <string.h>

#include "core/view/profile/names.h"

/* page/unpack.js has the first too. The second is what its typed arrays may hold. */
enum { CALLEE_LIMIT = 127, PAGE_DEPTH_LIMIT = 1 << 26 };
enum { GZIP_LEVEL = 4 };

struct callees {
	uint32_t *items;
	size_t count;
};

struct packer {
	struct text frames, stacks, calls;
	struct callees *items; /* of the root, and then of each frame */
	size_t count;
	struct names labels; /* each set as JSON */
	json_object *last_labels; /* most stacks have the very same as the one before */
	size_t last_labels_number;
	size_t stack_count, total_depth;
	int64_t totals[PROFILE_COLUMN_LIMIT];
};

static void packer_free(struct packer *packer)
{
	text_free(&packer->frames);
	text_free(&packer->stacks);
	text_free(&packer->calls);
	EACH(callees, *packer)
		free(callees->items);
	free(packer->items);
	names_free(&packer->labels);
	json_object_put(packer->last_labels);
}

static void add_any_number(struct text *list, uint64_t number)
{
	unsigned char bytes[10];
	size_t length = 0;
	for (; number >= 128; number >>= 7)
		bytes[length++] = (unsigned char)(number | 128);
	bytes[length++] = (unsigned char)number;
	text_add_bytes(list, bytes, length);
}

/* Nearly all take one byte, and a large profile has millions. */
static inline void add_number(struct text *list, uint64_t number)
{
	size_t length = list->length;
	if (number >= 128 || length + 1 >= list->capacity) {
		add_any_number(list, number);
		return;
	}
	memcpy(list->data + length, (char[]){ (char)number, '\0' }, 2);
	list->length = length + 1;
}

static void add_call(struct packer *packer, struct callees *known, uint32_t frame)
{
	for (size_t i = 0; i < known->count; i++) {
		if (known->items[i] == frame) {
			add_number(&packer->calls, i + 1);
			return;
		}
	}
	add_number(&packer->calls, 0);
	add_number(&packer->calls, frame);
	if (known->count < CALLEE_LIMIT)
		*ARRAY_ADD(known->items, known->count) = frame;
}

static size_t number_labels(struct packer *packer, json_object *labels)
{
	if (!packer->labels.list.count || labels != packer->last_labels) {
		json_object_put(packer->last_labels);
		packer->last_labels = json_object_get(labels);
		packer->last_labels_number =
			names_number(&packer->labels, labels ? json_line(labels) : "{}");
	}
	return packer->last_labels_number;
}

static const char *add_stack(const struct profile *profile, const struct streamed_stack *stack,
			     void *context)
{
	struct packer *packer = context;
	packer->stack_count++;
	packer->total_depth += stack->depth + 1; /* the page may add a root */
	if (packer->total_depth > PAGE_DEPTH_LIMIT)
		return "the stacks have more frames than a page can hold; use `profrun export`";
	while (packer->count <= profile->frame_count)
		ARRAY_ADD(packer->items, packer->count);
	for (size_t i = stack->shared; i < stack->depth; i++)
		add_call(packer, &packer->items[i ? stack->path[i - 1] + 1 : 0],
			 (uint32_t)stack->path[i]);
	add_number(&packer->stacks, stack->shared);
	add_number(&packer->stacks, stack->depth - stack->shared);
	add_number(&packer->stacks, 2 * number_labels(packer, stack->labels) + stack->truncated);
	for (size_t i = 0; i < profile->column_count; i++) {
		int64_t value = stack->values[i];
		packer->totals[i] += value;
		add_number(&packer->stacks, 2 * (uint64_t)llabs(value) + (value < 0));
	}
	return NULL;
}

static void add_frames(struct packer *packer, const struct profile *profile, json_object *head)
{
	AUTO_NAMES struct names strings = { 0 };
	AUTO_FREE bool *is_runtime = profile_runtime_frames(profile);
	for (size_t i = 0; i < profile->frame_count; i++) {
		const struct profile_frame *frame = &profile->frames[i];
		const char *place = frame->file ? frame->file : frame->module;
		uint64_t line = frame->file ? frame->line : 0;
		add_number(&packer->frames, names_number(&strings, frame->function));
		add_number(&packer->frames, names_number(&strings, place ? place : ""));
		add_number(&packer->frames, 2 * line + (is_runtime && is_runtime[i]));
	}
	json_set_bool(head, "by_site", is_runtime != NULL);
	json_set(head, "strings", json_strings(strlist_words(&strings.list)));
}

static json_object *make_head(struct packer *packer, const struct profile *profile)
{
	json_object *head = json_object_new_object();
	for (size_t i = 0; i < profile->column_count; i++) {
		json_object *column = json_object_new_object();
		json_set_string(column, "name", profile->columns[i].name);
		json_set_string(column, "unit", profile->columns[i].unit);
		json_set_bool(column, "partial", profile->columns[i].partial);
		json_set_bool(column, "upper_bound", profile->columns[i].upper_bound);
		json_push(json_ensure_array(head, "columns"), column);
	}
	add_frames(packer, profile, head);
	json_set(head, "labels", json_strings(strlist_words(&packer->labels.list)));
	json_set_int(head, "frame_count", (int64_t)profile->frame_count);
	json_set_int(head, "stack_count", (int64_t)packer->stack_count);
	json_set_int(head, "total_depth", (int64_t)packer->total_depth);
	json_set_int(head, "calls_bytes", (int64_t)packer->calls.length);
	return head;
}

static bool add_gzip(struct text *gzip, const struct text *plain)
{
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
	if (!compressor)
		return false;
	size_t bound = libdeflate_gzip_compress_bound(compressor, plain->length);
	AUTO_FREE char *packed = xmalloc(bound);
	text_add_bytes(
		gzip, packed,
		libdeflate_gzip_compress(compressor, plain->data, plain->length, packed, bound));
	libdeflate_free_compressor(compressor);
	return true;
}

bool profile_pack(const char *path, struct text *gzip, json_object *totals, struct error *error)
{
	CLEANUP(packer_free) struct packer packer = { 0 };
	AUTO_PROFILE struct profile *profile = profile_stream(path, add_stack, &packer, error);
	if (!profile)
		return false;
	for (size_t i = 0; i < profile->column_count; i++)
		json_push(totals, json_object_new_int64(packer.totals[i]));
	AUTO_JSON json_object *head = make_head(&packer, profile);
	AUTO_TEXT struct text plain = { 0 };
	text_add(&plain, json_line(head));
	text_add(&plain, "\n");
	text_add_bytes(&plain, packer.frames.data, packer.frames.length);
	text_add_bytes(&plain, packer.stacks.data, packer.stacks.length);
	text_add_bytes(&plain, packer.calls.data, packer.calls.length);
	return add_gzip(gzip, &plain) || error_set(error, "%s: out of memory", path);
}
