/* pprof's profile.proto, gzipped. Everything is already named, so pprof needs no binaries. */
#include <string.h>
#include <zlib.h>

#include "core/view/export/export.h"
#include "core/view/profile/names.h"
#include "core/view/profile/rooted_stacks.h"

/* The field numbers of each message. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME = 9,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_TYPE
};
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum {
	MAPPING_ID = 1,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_FILES,
	MAPPING_HAS_LINES,
	MAPPING_HAS_INLINES
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };

enum { WIRE_NUMBER = 0, WIRE_BYTES = 2 };

struct encoder {
	struct text message;
	struct names strings, modules;
};

static void encoder_free(struct encoder *encoder)
{
	text_free(&encoder->message);
	names_free(&encoder->strings);
	names_free(&encoder->modules);
}

static void put_varint(struct text *message, uint64_t value)
{
	unsigned char bytes[10];
	size_t length = 0;
	for (; value >= 0x80; value >>= 7)
		bytes[length++] = (unsigned char)(value | 0x80);
	bytes[length++] = (unsigned char)value;
	text_add_bytes(message, bytes, length);
}

static void put_number(struct text *message, unsigned field, uint64_t value)
{
	put_varint(message, field << 3 | WIRE_NUMBER);
	put_varint(message, value);
}

static void put_bytes(struct text *message, unsigned field, const char *bytes, size_t length)
{
	put_varint(message, field << 3 | WIRE_BYTES);
	put_varint(message, length);
	text_add_bytes(message, bytes, length);
}

/* Frees `inner`, which can then be filled again. */
static void put_nested(struct text *message, unsigned field, struct text *inner)
{
	put_bytes(message, field, text_string(inner), inner->length);
	text_free(inner);
}

static void put_string(struct encoder *encoder, struct text *message, unsigned field,
		       const char *string)
{
	put_number(message, field, names_number(&encoder->strings, string ? string : ""));
}

static void put_sample_types(struct encoder *encoder, const struct profile *profile)
{
	for (size_t i = 0; i < profile->column_count; i++) {
		const char *unit = profile->columns[i].unit;
		struct text type = { 0 };
		put_string(encoder, &type, TYPE_NAME, profile->columns[i].name);
		put_string(encoder, &type, TYPE_UNIT, str_equal(unit, "ns") ? "nanoseconds" : unit);
		put_nested(&encoder->message, PROFILE_SAMPLE_TYPE, &type);
	}
}

static void put_sample(struct encoder *encoder, const struct profile *profile,
		       const struct profile_stack *stack)
{
	struct text sample = { 0 }, part = { 0 };
	for (size_t level = stack_height(stack); level-- > 0;)
		put_varint(&part, stack_frame_number(profile, stack, level) + 1);
	put_nested(&sample, SAMPLE_LOCATIONS, &part);
	for (size_t i = 0; i < profile->column_count; i++)
		put_varint(&part, (uint64_t)stack->values[i]);
	put_nested(&sample, SAMPLE_VALUES, &part);
	for (size_t i = 0; i < stack->labels.count; i++) {
		put_string(encoder, &part, LABEL_KEY, stack->labels.items[i].name);
		put_string(encoder, &part, LABEL_TEXT, stack->labels.items[i].value);
		put_nested(&sample, SAMPLE_LABEL, &part);
	}
	put_nested(&encoder->message, PROFILE_SAMPLE, &sample);
}

static size_t mapping_id(struct encoder *encoder, const struct profile_frame *frame)
{
	size_t known = encoder->modules.list.count;
	size_t id = names_number(&encoder->modules, frame->module) + 1;
	if (id <= known)
		return id;
	struct text mapping = { 0 };
	put_number(&mapping, MAPPING_ID, id);
	put_string(encoder, &mapping, MAPPING_FILE, frame->module);
	put_string(encoder, &mapping, MAPPING_BUILD_ID, frame->build_id);
	for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++)
		put_number(&mapping, field, true);
	put_nested(&encoder->message, PROFILE_MAPPING, &mapping);
	return id;
}

static void put_frames(struct encoder *encoder, const struct profile *profile)
{
	AUTO_FUNCTION_TABLE struct function_table functions = function_table_of(profile);
	for (size_t i = 0; i < stacks_frame_count(profile); i++) {
		const struct profile_frame *frame = stacks_frame(profile, i);
		struct text location = { 0 }, line = { 0 };
		put_number(&location, LOCATION_ID, i + 1);
		if (frame->module)
			put_number(&location, LOCATION_MAPPING, mapping_id(encoder, frame));
		put_number(&location, LOCATION_ADDRESS, frame->offset);
		put_number(&line, LINE_FUNCTION, functions.of_frame[i] + 1);
		put_number(&line, LINE_NUMBER, frame->line);
		put_nested(&location, LOCATION_LINE, &line);
		put_nested(&encoder->message, PROFILE_LOCATION, &location);
	}
	for (size_t i = 0; i < functions.count; i++) {
		struct text function = { 0 };
		put_number(&function, FUNCTION_ID, i + 1);
		put_string(encoder, &function, FUNCTION_NAME, functions.frames[i]->function);
		put_string(encoder, &function, FUNCTION_FILE, functions.frames[i]->file);
		put_nested(&encoder->message, PROFILE_FUNCTION, &function);
	}
}

static void put_description(struct encoder *encoder, const struct chosen_profile *chosen)
{
	struct text *message = &encoder->message;
	put_number(message, PROFILE_TIME, (uint64_t)chosen->started_unix_ns);
	put_string(encoder, message, PROFILE_DEFAULT_TYPE,
		   chosen->profile->columns[chosen->column].name);
	put_string(encoder, message, PROFILE_COMMENT, chosen->title);
	for (size_t i = 0; i < chosen->caveats.count; i++) {
		AUTO_FREE char *line = caveat_line(chosen->caveats.items[i].kind,
						   chosen->caveats.items[i].message);
		put_string(encoder, message, PROFILE_COMMENT, line);
	}
}

static bool write_gzip(FILE *out, const struct text *content, struct error *error)
{
	enum { GZIP_WINDOW = MAX_WBITS + 16, MEMORY_LEVEL = 8 };
	if (content->length > INT32_MAX)
		return error_set(error,
				 "the profile is over the 2 GiB that pprof's format can hold");
	z_stream stream = { .next_in = (Bytef *)content->data, .avail_in = (uInt)content->length };
	int status = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW,
				  MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
	while (status == Z_OK) {
		Bytef block[1 << 14];
		stream.next_out = block;
		stream.avail_out = sizeof block;
		status = deflate(&stream, Z_FINISH);
		fwrite(block, 1, sizeof block - stream.avail_out, out);
	}
	deflateEnd(&stream);
	return status == Z_STREAM_END ||
	       error_set(error, "cannot compress the profile: %s", zError(status));
}

bool export_pprof(FILE *out, const struct chosen_profile *chosen, struct error *error)
{
	const struct profile *profile = chosen->profile;
	CLEANUP(encoder_free) struct encoder encoder = { 0 };
	names_number(&encoder.strings, ""); /* the format reserves string 0 */
	put_sample_types(&encoder, profile);
	for (size_t i = 0; i < profile->stack_count; i++)
		put_sample(&encoder, profile, &profile->stacks[i]);
	/* pprof takes the first mapping for the program, and complains if there is none. */
	mapping_id(&encoder, &(struct profile_frame){ .module = chosen->program });
	put_frames(&encoder, profile);
	put_description(&encoder, chosen);
	for (char **string = encoder.strings.list.items; *string; string++)
		put_bytes(&encoder.message, PROFILE_STRING, *string, strlen(*string));
	return write_gzip(out, &encoder.message, error);
}
