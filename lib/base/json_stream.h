/* Walks a JSON file too large to hold as a tree, handing json-c one value at a time.
 *
 *     json_stream_enter(stream, '{');
 *     while ((key = json_stream_key(stream)))
 *             ... json_stream_value, json_stream_skip, or json_stream_enter once ...
 *
 * An error is sticky: every later call gives false or NULL, and json_stream_close reports it. */
#ifndef LIB_BASE_JSON_STREAM_H
#define LIB_BASE_JSON_STREAM_H

#include "lib/base/json.h"

struct json_stream;

/* Gives how many bytes it read, 0 at the end, or -1 with an error. */
typedef ssize_t json_stream_reader(void *source, char *bytes, size_t capacity, struct error *error);

/* A value of more than `value_limit` bytes is an error. */
struct json_stream *json_stream_open(const char *path, size_t value_limit) NEVER_NULL;
struct json_stream *json_stream_from(json_stream_reader *reader, void *source, const char *path,
				     size_t value_limit) NEVER_NULL;
/* So is an input of more than `limit` bytes: a file at once, and a pipe on getting there. */
void json_stream_limit_size(struct json_stream *stream, uint64_t limit);
/* The next character that is not white space, left unread; EOF if there is none. */
int json_stream_peek(struct json_stream *stream);
bool json_stream_enter(struct json_stream *stream, char bracket); /* '{' or '[' */
/* The next member's key, which lives until the next key; NULL once the object has ended. */
const char *json_stream_key(struct json_stream *stream);
/* Whether the array has another item. */
bool json_stream_item(struct json_stream *stream);
json_object *json_stream_value(struct json_stream *stream);
void json_stream_skip(struct json_stream *stream);
/* Makes it an error, with the file and line, if there is none yet. */
void json_stream_fail(struct json_stream *stream, const char *format, ...) PRINTF_LIKE(2);
/* Whether the error is only that the input ended early. */
bool json_stream_is_cut(const struct json_stream *stream);
/* Once the outermost value has been left, anything but white space after it is an error. */
bool json_stream_close(struct json_stream *stream, struct error *error);

#endif
