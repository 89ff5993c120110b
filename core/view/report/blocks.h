/* Writes data into a page as inert <script> blocks, which page/data.js reads. A block is JSON, or
 * gzip in base64, and has a number by which other blocks refer to it. */
#ifndef CORE_VIEW_REPORT_BLOCKS_H
#define CORE_VIEW_REPORT_BLOCKS_H

#include <stdio.h>

#include "lib/base/json.h"
#include "lib/base/text.h"

enum { PACKED_BYTE_LIMIT = 96 << 20 }; /* of a page; base64 makes it 128 MiB */

/* Starts zeroed but for `out`. */
struct blocks {
	FILE *out;
	int write_errno; /* of the first write that failed */
	size_t count, packed_bytes;
};

/* These two write markup as it is. */
void blocks_put_bytes(struct blocks *blocks, const void *bytes, size_t length);
void blocks_put(struct blocks *blocks, const char *text);

/* Gives the block's number. */
int64_t blocks_put_json(struct blocks *blocks, const char *kind, json_object *value);
/* The same in three steps, for JSON that is text already. */
int64_t blocks_open_json(struct blocks *blocks, const char *kind);
void blocks_put_json_text(struct blocks *blocks, const char *text, size_t length);
void blocks_close(struct blocks *blocks);

/* Whether this many more packed bytes fit. */
bool blocks_have_room(const struct blocks *blocks, size_t bytes, struct error *error);
/* Gives `entry` the block's number, as "block". */
bool blocks_put_packed(struct blocks *blocks, const struct text *gzip, json_object *entry,
		       struct error *error);

#endif
