/* Turns structs into JSON and back, from one table for each struct. The table is the reader and the
 * writer, and also initialises and frees the struct, so a new key is one member and one row.
 *
 * Reading never fails. A key that is missing leaves its member absent (NaN, NULL, false or empty).
 * A key that the table lacks, or whose value does not fit the member, is kept in the struct's
 * `unknown` and written back, so what a later release stored survives a merge or a resume. */
#ifndef CORE_RECORD_CODEC_H
#define CORE_RECORD_CODEC_H

#include "core/record/value.h"
#include "lib/base/json.h"

/* A type of member: an object with `fields`, an enum with `words`, or one with its own functions.
 */
struct codec {
	size_t size;

	const struct field *fields;
	size_t field_count;
	size_t unknown_offset;

	const char *const *words; /* by value; NULL for a value that has none */
	size_t word_count;

	bool (*read)(void *value, json_object *json); /* false if it does not fit */
	json_object *(*write)(const void *value);
	void (*init)(void *value); /* if absent is not all zeros */
	void (*clear)(void *value);
};

enum field_form {
	FIELD_VALUE,
	FIELD_POINTER, /* NULL when absent */
	FIELD_ARRAY, /* a struct of `items` and `count` */
	FIELD_MAP, /* the same as a JSON object; each item starts with its `char *name` */
};

enum field_presence {
	IF_SET, /* left out when it is null, false or empty */
	ALWAYS,
};

struct field {
	const char *key; /* NULL if the member is the whole value of a map's item */
	size_t offset;
	const struct codec *codec;
	enum field_form form;
	enum field_presence presence;
	/* For a key with no member, which is written and never read. */
	const char *constant;
	const char *(*derive)(const void *object);
};

/* Rows for a table. Define STRUCT as its type first. The key is the member's name. */
#define FIELD_AS(key, member, form, codec, presence) \
	{ \
		key, offsetof(STRUCT, member), &(codec), form, presence \
	}
#define FIELD(member, codec, presence) FIELD_AS(#member, member, FIELD_VALUE, codec, presence)
#define POINTER(member, codec, presence) FIELD_AS(#member, member, FIELD_POINTER, codec, presence)
#define ARRAY(member, codec, presence) FIELD_AS(#member, member, FIELD_ARRAY, codec, presence)
#define MAP(member, codec, presence) FIELD_AS(#member, member, FIELD_MAP, codec, presence)

#define OBJECT_CODEC(table) \
	{ \
		sizeof(STRUCT), table, COUNT_OF(table), offsetof(STRUCT, unknown) \
	}
/* For a map's item that has a name and one more member, whose row has no key. */
#define NAMED_VALUE_CODEC(table) \
	{ \
		sizeof(STRUCT), table, 1 \
	}
#define ENUM_CODEC(table) \
	{ \
		sizeof(int), .words = (table), .word_count = COUNT_OF(table) \
	}

/*					member		when absent */
extern const struct codec text_codec; /* char *, NULL */
extern const struct codec name_codec; /* char *, "" once it has been read */
extern const struct codec flag_codec; /* bool, false */
extern const struct codec number_codec; /* double, NaN */
extern const struct codec integer_codec; /* int64_t, NO_INTEGER */
extern const struct codec count_codec; /* int64_t, 0, which is written as 0 */
extern const struct codec nonzero_codec; /* int64_t, 0, which is written as null */
extern const struct codec strlist_codec; /* struct strlist */
extern const struct codec pairs_codec; /* struct pairs */
extern const struct codec named_number_codec, named_numbers_codec; /* for MAP */
extern const struct codec better_codec; /* enum profrun_better, without its flags */

void codec_init(const struct codec *codec, void *value);
void *codec_new(const struct codec *codec) NEVER_NULL;
void codec_clear(const struct codec *codec, void *value); /* leaves it as codec_init does */
void codec_free(const struct codec *codec, void *value); /* from codec_new; accepts NULL */
/* Into a value that is as codec_init left it. False if the JSON is of another type. */
bool codec_read(const struct codec *codec, void *value, json_object *json);
json_object *codec_write(const struct codec *codec, const void *value);

void codec_copy(const struct codec *codec, void *to, const void *from); /* replaces `to` */
void *codec_duplicate(const struct codec *codec, const void *value); /* NULL gives NULL */
bool codec_equal(const struct codec *codec, const void *a, const void *b); /* accepts NULL */
/* An enum's word: its own, or else what was stored under `key`, or else "unknown". */
const char *codec_word(const struct codec *codec, int value, const json_object *unknown,
		       const char *key) NEVER_NULL;

/* These take a pointer to any struct of `items` and `count`. */
void *codec_list_add(const struct codec *codec, void *list) NEVER_NULL;
void *codec_map_add(const struct codec *codec, void *map, const char *name) NEVER_NULL;
void *codec_map_find(const struct codec *codec, const void *map, const char *name);

/* Refuses another schema by name. `where` is the file, or file:line. */
bool record_check_schema(const json_object *object, const char *schema, const char *where,
			 struct error *error);

#endif
