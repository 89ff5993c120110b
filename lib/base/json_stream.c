#include "lib/base/json_stream.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/encoding.h"
#include "lib/base/text.h"

struct json_stream {
	char *path;
	struct text key;
	int fd;
	json_stream_reader *read;
	void *source;
	bool is_cut;
	size_t line, value_limit, depth;
	uint64_t size, size_limit; /* of the whole input */
	bool first; /* nothing has been read yet in the innermost container */
	struct error error;
	json_tokener *tokener;
	size_t at, length;
	char buffer[65536];
};

void json_stream_fail(struct json_stream *stream, const char *format, ...)
{
	if (stream->error.message)
		return;
	va_list args;
	va_start(args, format);
	AUTO_FREE char *cause = xvasprintf(format, args);
	va_end(args);
	error_format(&stream->error, "%s:%zu: %s", stream->path, stream->line, cause);
}

static bool check_size(struct json_stream *stream, uint64_t size)
{
	if (size > stream->size_limit && !stream->error.message)
		error_format(&stream->error, "%s: larger than the limit of %" PRIu64 " bytes",
			     stream->path, stream->size_limit);
	return !stream->error.message;
}

void json_stream_limit_size(struct json_stream *stream, uint64_t limit)
{
	struct stat status;
	stream->size_limit = limit;
	if (check_size(stream, stream->size) && fstat(stream->fd, &status) == 0 &&
	    S_ISREG(status.st_mode))
		check_size(stream, (uint64_t)status.st_size);
}

static ssize_t read_file(void *source, char *bytes, size_t capacity, struct error *error)
{
	const struct json_stream *stream = source;
	ssize_t got = TEMP_FAILURE_RETRY(read(stream->fd, bytes, capacity));
	if (got < 0)
		error_format_errno(error, "%s", stream->path);
	return got;
}

static void fail_as_cut(struct json_stream *stream)
{
	stream->is_cut |= !stream->error.message;
	json_stream_fail(stream, "the file is cut short");
}

bool json_stream_is_cut(const struct json_stream *stream)
{
	return stream->is_cut;
}

static bool fill(struct json_stream *stream)
{
	if (stream->error.message)
		return false;
	if (stream->at < stream->length)
		return true;
	ssize_t got =
		stream->read(stream->source, stream->buffer, sizeof stream->buffer, &stream->error);
	if (got < 0)
		return false;
	stream->at = 0;
	stream->length = (size_t)got;
	stream->size += (uint64_t)got;
	return check_size(stream, stream->size) && got > 0;
}

int json_stream_peek(struct json_stream *stream)
{
	for (; fill(stream); stream->at++) {
		char c = stream->buffer[stream->at];
		if (c == '\n')
			stream->line++;
		else if (c != ' ' && c != '\t' && c != '\r')
			return (unsigned char)c;
	}
	return EOF;
}

static bool expect(struct json_stream *stream, char wanted)
{
	int found = json_stream_peek(stream);
	if (found == wanted)
		stream->at++;
	else if (found == EOF)
		fail_as_cut(stream);
	else
		json_stream_fail(stream, "not the JSON that was expected: '%c' is missing", wanted);
	return found == wanted;
}

static struct json_stream *new_stream(const char *path, size_t value_limit)
{
	struct json_stream *stream = xcalloc(1, sizeof *stream);
	stream->path = xstrdup(path);
	stream->line = 1;
	stream->value_limit = value_limit;
	stream->size_limit = UINT64_MAX;
	stream->tokener = json_tokener_new_ex(JSON_DEPTH_LIMIT);
	stream->fd = -1;
	return stream;
}

static struct json_stream *start(struct json_stream *stream, json_stream_reader *reader,
				 void *source)
{
	stream->read = reader;
	stream->source = source;
	if (fill(stream))
		stream->at = utf8_bom_length(stream->buffer, stream->length);
	return stream;
}

struct json_stream *json_stream_open(const char *path, size_t value_limit)
{
	struct json_stream *stream = new_stream(path, value_limit);
	stream->fd = open(path, O_RDONLY | O_CLOEXEC);
	if (stream->fd < 0)
		error_format_errno(&stream->error, "%s", path);
	return start(stream, read_file, stream);
}

struct json_stream *json_stream_from(json_stream_reader *reader, void *source, const char *path,
				     size_t value_limit)
{
	return start(new_stream(path, value_limit), reader, source);
}

bool json_stream_enter(struct json_stream *stream, char bracket)
{
	if (++stream->depth > JSON_DEPTH_LIMIT)
		json_stream_fail(stream, "nested deeper than the limit of %d", JSON_DEPTH_LIMIT);
	stream->first = true;
	return expect(stream, bracket);
}

static bool advance(struct json_stream *stream, char closing)
{
	bool first = stream->first;
	stream->first = false;
	if (json_stream_peek(stream) == closing) {
		stream->at++;
		stream->depth--;
		return false;
	}
	return first ? !stream->error.message : expect(stream, ',');
}

bool json_stream_item(struct json_stream *stream)
{
	return advance(stream, ']');
}

/* Each call of json-c makes a locale, which costs more than a short value does. So the plainest
 * values are passed without it. These give the next value's length if it is one of them and lies
 * whole in the buffer, or else 0. */
static size_t plain_string_length(struct json_stream *stream)
{
	if (json_stream_peek(stream) != '"')
		return 0;
	const char *start = stream->buffer + stream->at, *end = stream->buffer + stream->length;
	const char *at = start + 1;
	while (at < end && *at != '"' && *at != '\\' && (unsigned char)*at >= ' ')
		at++;
	return at < end && *at == '"' ? (size_t)(at + 1 - start) : 0;
}

static size_t plain_word_length(const struct json_stream *stream)
{
	static const char *const words[] = { "null", "true", "false" };
	const char *start = stream->buffer + stream->at;
	size_t left = stream->length - stream->at, length = 0;
	while (length < left && start[length] >= '0' && start[length] <= '9')
		length++;
	for (size_t i = 0; !length && i < COUNT_OF(words); i++)
		if (strlen(words[i]) < left && memcmp(start, words[i], strlen(words[i])) == 0)
			length = strlen(words[i]);
	return length < left && start[length] && strchr(",]}", start[length]) ? length : 0;
}

const char *json_stream_key(struct json_stream *stream)
{
	if (!advance(stream, '}'))
		return NULL;
	text_truncate(&stream->key, 0);
	size_t length = plain_string_length(stream);
	if (length) {
		text_add_bytes(&stream->key, stream->buffer + stream->at + 1, length - 2);
		stream->at += length;
	} else {
		AUTO_JSON json_object *key = json_stream_value(stream);
		if (json_as_string(key))
			text_add(&stream->key, json_as_string(key));
		else
			json_stream_fail(stream, "not valid JSON: a key is not a string");
	}
	return expect(stream, ':') ? text_string(&stream->key) : NULL;
}

json_object *json_stream_value(struct json_stream *stream)
{
	json_tokener_reset(stream->tokener);
	for (size_t used = 0; fill(stream);) {
		const char *piece = stream->buffer + stream->at;
		json_object *value = json_tokener_parse_ex(stream->tokener, piece,
							   (int)(stream->length - stream->at));
		size_t end = json_tokener_get_parse_end(stream->tokener);
		enum json_tokener_error cause = json_tokener_get_error(stream->tokener);
		/* json-c reads on past the value; an error about it belongs to the value's line. */
		while (cause == json_tokener_success && end &&
		       isspace((unsigned char)piece[end - 1]))
			end--;
		for (size_t i = 0; i < end; i++)
			stream->line += piece[i] == '\n';
		stream->at += end;
		used += end;
		if (cause == json_tokener_success)
			return value;
		if (cause == json_tokener_error_depth)
			json_stream_fail(stream, "nested deeper than the limit of %d",
					 JSON_DEPTH_LIMIT);
		else if (cause != json_tokener_continue)
			json_stream_fail(stream, "not valid JSON: %s",
					 json_tokener_error_desc(cause));
		else if (stream->at < stream->length)
			json_stream_fail(stream, "not valid JSON: a NUL byte");
		else if (used > stream->value_limit)
			json_stream_fail(stream, "a value is larger than the limit of %zu bytes",
					 stream->value_limit);
	}
	fail_as_cut(stream);
	return NULL;
}

void json_stream_skip(struct json_stream *stream)
{
	int opening = json_stream_peek(stream);
	if (opening != '{' && opening != '[') {
		size_t length =
			opening == '"' ? plain_string_length(stream) : plain_word_length(stream);
		stream->at += length;
		if (!length)
			json_object_put(json_stream_value(stream));
		return;
	}
	json_stream_enter(stream, (char)opening);
	while (opening == '{' ? json_stream_key(stream) != NULL : json_stream_item(stream))
		json_stream_skip(stream);
}

bool json_stream_close(struct json_stream *stream, struct error *error)
{
	if (stream->depth == 0 && json_stream_peek(stream) != EOF)
		json_stream_fail(stream, "not valid JSON: text after the document");
	bool ok = !stream->error.message || error_set(error, "%s", stream->error.message);
	if (stream->fd >= 0)
		close(stream->fd);
	json_tokener_free(stream->tokener);
	error_clear(&stream->error);
	text_free(&stream->key);
	free(stream->path);
	free(stream);
	return ok;
}
