#include "core/record/value.h"

#include <math.h>

#include "core/record/codec.h"
#include "lib/base/text.h"

void text_replace(char **member, const char *text)
{
	char *copy = xstrdup(text);
	free(*member);
	*member = copy;
}

static bool read_flag(void *value, json_object *json)
{
	bool fits = json_object_is_type(json, json_type_boolean);
	*(bool *)value = fits && json_object_get_boolean(json);
	return fits;
}

static json_object *write_flag(const void *value)
{
	return json_object_new_boolean(*(const bool *)value);
}

const struct codec flag_codec = { sizeof(bool), .read = read_flag, .write = write_flag };

static void init_number(void *value)
{
	*(double *)value = NAN;
}

static bool read_number(void *value, json_object *json)
{
	*(double *)value = json_as_number(json);
	return !isnan(*(double *)value);
}

static json_object *write_number(const void *value)
{
	return json_number(*(const double *)value);
}

const struct codec number_codec = { sizeof(double), .read = read_number, .write = write_number,
				    .init = init_number };

static void init_integer(void *value)
{
	*(int64_t *)value = NO_INTEGER;
}

static bool read_integer(void *value, json_object *json)
{
	bool fits = json_object_is_type(json, json_type_int);
	if (fits)
		*(int64_t *)value = json_object_get_int64(json);
	return fits;
}

static json_object *write_integer(const void *value)
{
	int64_t number = *(const int64_t *)value;
	return number == NO_INTEGER ? NULL : json_object_new_int64(number);
}

static json_object *write_nonzero(const void *value)
{
	return *(const int64_t *)value ? write_integer(value) : NULL;
}

const struct codec integer_codec = { sizeof(int64_t), .read = read_integer, .write = write_integer,
				     .init = init_integer };
const struct codec count_codec = { sizeof(int64_t), .read = read_integer, .write = write_integer };
const struct codec nonzero_codec = { sizeof(int64_t), .read = read_integer,
				     .write = write_nonzero };

static bool read_strlist(void *value, json_object *json)
{
	JSON_EACH(item, json)
		if (json_as_string(item))
			strlist_add(value, json_as_string(item));
	return json_object_is_type(json, json_type_array);
}

static json_object *write_strlist(const void *value)
{
	return json_strings(strlist_words(value));
}

static void clear_strlist(void *value)
{
	strlist_free(value);
}

const struct codec strlist_codec = { sizeof(struct strlist), .read = read_strlist,
				     .write = write_strlist, .clear = clear_strlist };

static bool read_pairs(void *value, json_object *json)
{
	struct pairs *pairs = value;
	JSON_EACH_MEMBER(member, json) {
		const char *text = json_as_string(JSON_VALUE(member));
		*ARRAY_ADD(pairs->items, pairs->count) =
			(struct pair){ xstrdup(JSON_KEY(member)),
				       xstrdup(text ? text : json_line(JSON_VALUE(member))) };
	}
	return json_object_is_type(json, json_type_object);
}

static json_object *write_pairs(const void *value)
{
	return json_pairs(value);
}

static void clear_pairs(void *value)
{
	pairs_free(value);
}

const struct codec pairs_codec = { sizeof(struct pairs), .read = read_pairs, .write = write_pairs,
				   .clear = clear_pairs };

static const char *const better_names[] = {
	[PROFRUN_NEUTRAL] = "neutral", [PROFRUN_LOWER] = "lower", [PROFRUN_HIGHER] = "higher"
};
const struct codec better_codec = ENUM_CODEC(better_names);

const char *better_name(enum profrun_better better)
{
	return better_names[better];
}

enum profrun_better better_from_name(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(better_names); i++)
		if (str_equal(name, better_names[i]))
			return (enum profrun_better)i;
	return PROFRUN_NEUTRAL;
}

#define STRUCT struct named_number
static const struct field named_number_fields[] = {
	FIELD_AS(NULL, value, FIELD_VALUE, number_codec, ALWAYS),
};
const struct codec named_number_codec = NAMED_VALUE_CODEC(named_number_fields);
#undef STRUCT

double number_map_get(const struct number_map *map, const char *name)
{
	const struct named_number *found = codec_map_find(&named_number_codec, map, name);
	return found ? found->value : NAN;
}

void number_map_set(struct number_map *map, const char *name, double value)
{
	struct named_number *found = codec_map_find(&named_number_codec, map, name);
	if (!found)
		found = codec_map_add(&named_number_codec, map, name);
	found->value = value;
}

void number_map_free(struct number_map *map)
{
	EACH(number, *map)
		free(number->name);
	free(map->items);
	*map = (struct number_map){ 0 };
}

#define STRUCT struct named_numbers
static const struct field named_numbers_fields[] = {
	FIELD_AS(NULL, values, FIELD_ARRAY, number_codec, ALWAYS),
};
const struct codec named_numbers_codec = NAMED_VALUE_CODEC(named_numbers_fields);
#undef STRUCT

const struct number_list *number_list_map_find(const struct number_list_map *map, const char *name)
{
	const struct named_numbers *found = codec_map_find(&named_numbers_codec, map, name);
	return found ? &found->values : NULL;
}

struct number_list *number_list_map_ensure(struct number_list_map *map, const char *name)
{
	struct named_numbers *found = codec_map_find(&named_numbers_codec, map, name);
	if (!found)
		found = codec_map_add(&named_numbers_codec, map, name);
	return &found->values;
}
