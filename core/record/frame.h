/* A frame of a stored profile or timeline. */
#ifndef CORE_RECORD_FRAME_H
#define CORE_RECORD_FRAME_H

#include "core/record/value.h"

struct profile_frame {
	char *function; /* never NULL */
	char *file, *module, *build_id; /* NULL if unknown */
	uint64_t offset;
	uint32_t line;
	bool inlined;
	/* Only in the first frame that names a file, and only if that could be read in the run. */
	bool has_file_crc32, file_newer; /* newer than the module */
	uint32_t file_crc32;
};

struct profile_frame profile_frame_from_json(const struct json_object *row);
struct json_object *profile_frame_to_json(const struct profile_frame *frame);
void profile_frame_free(struct profile_frame *frame);

#endif
