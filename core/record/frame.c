#include "core/record/frame.h"

#include "lib/base/json.h"

struct profile_frame profile_frame_from_json(const json_object *row)
{
	int64_t line = json_get_int(row, "line", 0);
	json_object *offset = json_get(row, "offset");
	return (struct profile_frame){
		.function = xstrdup(json_get_string(row, "function")),
		.file = xstrdup(json_get_string(row, "file")),
		.module = xstrdup(json_get_string(row, "module")),
		.build_id = xstrdup(json_get_string(row, "build_id")),
		.offset = json_object_is_type(offset, json_type_int)
				  ? json_object_get_uint64(offset)
				  : 0,
		.line = line > 0 && line <= UINT32_MAX ? (uint32_t)line : 0,
		.inlined = json_get_bool(row, "inlined"),
		.has_file_crc32 = json_get_int(row, "file_crc32", -1) >= 0,
		.file_newer = json_get_bool(row, "file_newer"),
		.file_crc32 = (uint32_t)json_get_int(row, "file_crc32", 0),
	};
}

static void set_text(json_object *row, const char *key, const char *text)
{
	if (text)
		json_set_string(row, key, text);
}

json_object *profile_frame_to_json(const struct profile_frame *frame)
{
	json_object *row = json_object_new_object();
	set_text(row, "function", frame->function);
	set_text(row, "file", frame->file);
	if (frame->line)
		json_set_int(row, "line", frame->line);
	set_text(row, "module", frame->module);
	set_text(row, "build_id", frame->build_id);
	if (frame->offset)
		json_set(row, "offset", json_object_new_uint64(frame->offset));
	if (frame->inlined)
		json_set_bool(row, "inlined", true);
	return row;
}

void profile_frame_free(struct profile_frame *frame)
{
	free(frame->function);
	free(frame->file);
	free(frame->module);
	free(frame->build_id);
}
