/* json-c without its traps: what is written is always valid JSON, and getters never coerce. */
#ifndef LIB_BASE_JSON_H
#define LIB_BASE_JSON_H

#include <json.h>
#include <stdint.h>

#include "lib/base/error.h"
#include "lib/base/list.h"

enum { JSON_DEPTH_LIMIT = 64 };

static inline void cleanup_json(json_object **value)
{
	json_object_put(*value);
}
#define AUTO_JSON CLEANUP(cleanup_json)

/* New values. NULL is JSON's null, which NULL text, NaN and infinity all become. */
json_object *json_string(const char *text); /* repairs invalid UTF-8 */
json_object *json_number(double value); /* whole numbers are written as integers */
json_object *json_strings(const char *const *texts);
json_object *json_pairs(const struct pairs *pairs);

/* These take over the reference to `value`. */
void json_set(json_object *object, const char *key, json_object *value);
void json_push(json_object *array, json_object *value);

void json_set_string(json_object *object, const char *key, const char *text);
void json_set_int(json_object *object, const char *key, int64_t value);
void json_set_bool(json_object *object, const char *key, bool value);
void json_set_number(json_object *object, const char *key, double value); /* NaN: left absent */
/* The member of that type, made if it is not there. Borrowed. */
json_object *json_ensure_object(json_object *object, const char *key);
json_object *json_ensure_array(json_object *object, const char *key);

/* Getters accept NULL and any type, and give NULL, NaN, 0 or the fallback on a mismatch. */
json_object *json_get(const json_object *object, const char *key);
json_object *json_get_object(const json_object *object, const char *key);
const char *json_get_string(const json_object *object, const char *key);
const char *json_get_string_or(const json_object *object, const char *key, const char *fallback);
double json_get_number(const json_object *object, const char *key);
int64_t json_get_int(const json_object *object, const char *key, int64_t fallback);
bool json_get_bool(const json_object *object, const char *key);
const char *json_as_string(const json_object *value);
double json_as_number(const json_object *value);
size_t json_length(const json_object *array);
json_object *json_at(const json_object *array, size_t index);
struct lh_entry *json_first_member(const json_object *object);

/* Loop over an array's items, or an object's members. Anything else has none. */
#define JSON_EACH(item, array) \
	for (json_object *item##_array = (array), *item = NULL; item##_array; item##_array = NULL) \
		for (size_t item##_index = 0; \
		     item##_index < json_length(item##_array) && \
		     ((void)(item = json_at(item##_array, item##_index)), true); \
		     item##_index++)
#define JSON_EACH_MEMBER(member, object) \
	for (struct lh_entry *member = json_first_member(object); member; member = member->next)
#define JSON_KEY(member) ((const char *)lh_entry_k(member))
#define JSON_VALUE(member) ((json_object *)lh_entry_v(member))

/* The text lives until the value changes or is freed. */
const char *json_line(json_object *value);
const char *json_pretty(json_object *value);

/* One whole document, after an optional BOM. `name` and `line` (from 1) go into the error. A
 * top-level null is refused, so NULL always means an error. */
json_object *json_parse(const char *text, size_t length, const char *name, size_t line,
			struct error *error);
json_object *json_read_file(const char *path, size_t limit, struct error *error);
bool json_write_file(const char *path, json_object *value, struct error *error);

#endif
