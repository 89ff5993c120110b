#include "lib/base/json.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "lib/base/encoding.h"
#include "lib/base/file.h"

/* NULL if it needs none. */
static char *repair(const char *text)
{
	return utf8_is_valid(text) ? NULL : utf8_repair(text, strlen(text));
}

json_object *json_string(const char *text)
{
	if (!text)
		return NULL;
	AUTO_FREE char *repaired = repair(text);
	return json_object_new_string(repaired ? repaired : text);
}

json_object *json_number(double value)
{
	if (!isfinite(value))
		return NULL;
	if (fabs(value) < 0x1p63 && value == (double)(int64_t)value)
		return json_object_new_int64((int64_t)value);
	char digits[32];
	for (int precision = 15; precision <= 17; precision++) {
		snprintf(digits, sizeof digits, "%.*g", precision, value);
		if (strtod(digits, NULL) == value)
			break;
	}
	/* A lane may have changed the locale in its worker. */
	char *comma = strchr(digits, ',');
	if (comma)
		*comma = '.';
	return json_object_new_double_s(value, digits);
}

json_object *json_strings(const char *const *texts)
{
	json_object *array = json_object_new_array_ext(1);
	for (; texts && *texts; texts++)
		json_push(array, json_string(*texts));
	return array;
}

json_object *json_pairs(const struct pairs *pairs)
{
	json_object *object = json_object_new_object();
	for (size_t i = 0; i < pairs->count; i++)
		json_set_string(object, pairs->items[i].name, pairs->items[i].value);
	return object;
}

void json_set(json_object *object, const char *key, json_object *value)
{
	AUTO_FREE char *repaired = repair(key);
	json_object_object_add(object, repaired ? repaired : key, value);
}

void json_push(json_object *array, json_object *value)
{
	json_object_array_add(array, value);
}

void json_set_string(json_object *object, const char *key, const char *text)
{
	json_set(object, key, json_string(text));
}

void json_set_int(json_object *object, const char *key, int64_t value)
{
	json_set(object, key, json_object_new_int64(value));
}

void json_set_bool(json_object *object, const char *key, bool value)
{
	json_set(object, key, json_object_new_boolean(value));
}

void json_set_number(json_object *object, const char *key, double value)
{
	if (isfinite(value))
		json_set(object, key, json_number(value));
}

static json_object *ensure(json_object *object, const char *key, json_type type)
{
	AUTO_FREE char *valid = utf8_repair(key, strlen(key));
	json_object *member = json_get(object, valid);
	if (!json_object_is_type(member, type)) {
		member = type == json_type_array ? json_object_new_array_ext(1)
						 : json_object_new_object();
		json_object_object_add(object, valid, member);
	}
	return member;
}

json_object *json_ensure_object(json_object *object, const char *key)
{
	return ensure(object, key, json_type_object);
}

json_object *json_ensure_array(json_object *object, const char *key)
{
	return ensure(object, key, json_type_array);
}

json_object *json_get(const json_object *object, const char *key)
{
	json_object *member = NULL;
	if (key)
		json_object_object_get_ex(object, key, &member);
	return member;
}

json_object *json_get_object(const json_object *object, const char *key)
{
	json_object *member = json_get(object, key);
	return json_object_is_type(member, json_type_object) ? member : NULL;
}

const char *json_as_string(const json_object *value)
{
	if (!json_object_is_type(value, json_type_string))
		return NULL;
	return json_object_get_string((json_object *)value);
}

double json_as_number(const json_object *value)
{
	json_type type = json_object_get_type(value);
	if (type != json_type_int && type != json_type_double)
		return NAN;
	double number = json_object_get_double(value);
	return isfinite(number) ? number : NAN;
}

const char *json_get_string(const json_object *object, const char *key)
{
	return json_as_string(json_get(object, key));
}

const char *json_get_string_or(const json_object *object, const char *key, const char *fallback)
{
	const char *text = json_get_string(object, key);
	return text ? text : fallback;
}

double json_get_number(const json_object *object, const char *key)
{
	return json_as_number(json_get(object, key));
}

int64_t json_get_int(const json_object *object, const char *key, int64_t fallback)
{
	json_object *member = json_get(object, key);
	return json_object_is_type(member, json_type_int) ? json_object_get_int64(member)
							  : fallback;
}

bool json_get_bool(const json_object *object, const char *key)
{
	json_object *member = json_get(object, key);
	return json_object_is_type(member, json_type_boolean) && json_object_get_boolean(member);
}

size_t json_length(const json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

json_object *json_at(const json_object *array, size_t index)
{
	return index < json_length(array) ? json_object_array_get_idx(array, index) : NULL;
}

struct lh_entry *json_first_member(const json_object *object)
{
	if (!json_object_is_type(object, json_type_object))
		return NULL;
	return json_object_get_object(object)->head;
}

const char *json_line(json_object *value)
{
	return json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);
}

const char *json_pretty(json_object *value)
{
	return json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE |
							     JSON_C_TO_STRING_PRETTY |
							     JSON_C_TO_STRING_SPACED);
}

struct parse {
	json_object *value;
	size_t end;
	enum json_tokener_error cause;
};

static struct parse parse_with(int flags, const char *text, size_t length)
{
	json_tokener *tokener = json_tokener_new_ex(JSON_DEPTH_LIMIT);
	json_tokener_set_flags(tokener, flags);
	struct parse parse = { json_tokener_parse_ex(tokener, text,
						     length > INT_MAX ? INT_MAX : (int)length) };
	parse.end = json_tokener_get_parse_end(tokener);
	/* A bare number ends only with the input. */
	if (json_tokener_get_error(tokener) == json_tokener_continue)
		parse.value = json_tokener_parse_ex(tokener, "", 1);
	parse.cause = json_tokener_get_error(tokener);
	json_tokener_free(tokener);
	return parse;
}

/* Where char is signed, json-c 0.18's strict mode takes every byte beyond ASCII for a control
 * character. There it judges a copy without them. */
static struct parse parse_strictly(const char *text, size_t length)
{
	struct parse parse = parse_with(JSON_TOKENER_STRICT, text, length);
	if (parse.cause != json_tokener_error_parse_string || parse.end >= length ||
	    !(text[parse.end] & 0x80))
		return parse;
	AUTO_FREE char *ascii = xmalloc(length);
	for (size_t i = 0; i < length; i++)
		ascii[i] = (char)(text[i] & 0x80 ? '?' : text[i]);
	parse = parse_with(JSON_TOKENER_STRICT, ascii, length);
	if (!parse.value)
		return parse;
	json_object_put(parse.value);
	return parse_with(0, text, length);
}

json_object *json_parse(const char *text, size_t length, const char *name, size_t line,
			struct error *error)
{
	size_t mark = utf8_bom_length(text, length);
	text += mark;
	length -= mark;
	struct parse parse = parse_strictly(text, length);
	if (parse.value && parse.end == length)
		return parse.value;

	json_object_put(parse.value);
	for (size_t i = 0; i < parse.end && i < length; i++)
		line += text[i] == '\n';
	if (parse.cause == json_tokener_error_depth)
		error_format(error, "%s:%zu: nested deeper than the limit of %d", name, line,
			     JSON_DEPTH_LIMIT);
	else
		error_format(error, "%s:%zu: not valid JSON: %s", name, line,
			     parse.cause == json_tokener_success
				     ? "unexpected text"
				     : json_tokener_error_desc(parse.cause));
	return NULL;
}

json_object *json_read_file(const char *path, size_t limit, struct error *error)
{
	AUTO_TEXT struct text content = { 0 };
	if (!file_read(path, limit, &content, error))
		return NULL;
	return json_parse(content.data, content.length, path, 1, error);
}

bool json_write_file(const char *path, json_object *value, struct error *error)
{
	AUTO_FREE char *text = xasprintf("%s\n", json_pretty(value));
	return file_write(path, text, strlen(text), error);
}
