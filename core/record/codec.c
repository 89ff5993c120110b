#include "core/record/codec.h"

#include <string.h>

#include "lib/base/text.h"

struct list {
	char *items;
	size_t count;
};

static bool read_text(void *value, json_object *json)
{
	*(char **)value = xstrdup(json_as_string(json));
	return json_as_string(json) != NULL;
}

static bool read_name(void *value, json_object *json)
{
	const char *text = json_as_string(json);
	*(char **)value = xstrdup(text ? text : "");
	return text != NULL;
}

static json_object *write_text(const void *value)
{
	return json_string(*(char *const *)value);
}

const struct codec text_codec = { sizeof(char *), .read = read_text, .write = write_text,
				  .clear = cleanup_free };
const struct codec name_codec = { sizeof(char *), .read = read_name, .write = write_text,
				  .clear = cleanup_free };

/* Lists and pointers of every type are reached by copying, which no aliasing rule forbids. */
static struct list load_list(const void *member)
{
	struct list list;
	memcpy(&list, member, sizeof list);
	return list;
}

static void *load_pointer(const void *member)
{
	void *pointer;
	memcpy((void *)&pointer, member, sizeof pointer);
	return pointer;
}

static void *member_at(const void *object, size_t offset)
{
	return (char *)object + offset;
}

static bool is_named_value(const struct codec *codec)
{
	return codec->fields && !codec->fields->key;
}

static json_object **unknown_of(const struct codec *codec, const void *object)
{
	return (json_object **)member_at(object, codec->unknown_offset);
}

#define EACH_FIELD(field, codec) \
	for (const struct field *field = (codec)->fields; \
	     field && field < (codec)->fields + (codec)->field_count; field++)

static void init_zeroed(const struct codec *codec, void *value)
{
	if (codec->init)
		codec->init(value);
	EACH_FIELD(field, codec)
		if (field->codec && field->form == FIELD_VALUE)
			init_zeroed(field->codec, member_at(value, field->offset));
}

void codec_init(const struct codec *codec, void *value)
{
	memset(value, 0, codec->size);
	init_zeroed(codec, value);
}

void *codec_new(const struct codec *codec)
{
	void *value = xmalloc(codec->size);
	codec_init(codec, value);
	return value;
}

static void release(const struct codec *codec, void *value);

static void release_member(const struct field *field, void *member)
{
	if (field->form == FIELD_VALUE) {
		release(field->codec, member);
	} else if (field->form == FIELD_POINTER) {
		codec_free(field->codec, load_pointer(member));
	} else {
		struct list list = load_list(member);
		for (size_t i = 0; i < list.count; i++) {
			void *item = list.items + i * field->codec->size;
			if (field->form == FIELD_MAP)
				free(load_pointer(item));
			release(field->codec, item);
		}
		free(list.items);
	}
}

static void release(const struct codec *codec, void *value)
{
	if (codec->clear)
		codec->clear(value);
	EACH_FIELD(field, codec)
		if (field->codec &&
		    (field->form != FIELD_VALUE || field->codec->clear || field->codec->fields))
			release_member(field, member_at(value, field->offset));
	if (codec->fields && !is_named_value(codec))
		json_object_put(*unknown_of(codec, value));
}

void codec_clear(const struct codec *codec, void *value)
{
	release(codec, value);
	codec_init(codec, value);
}

void codec_free(const struct codec *codec, void *value)
{
	if (value)
		release(codec, value);
	free(value);
}

void *codec_list_add(const struct codec *codec, void *member)
{
	struct list list = load_list(member);
	list.items = array_grow(list.items, list.count, codec->size);
	void *item = list.items + list.count++ * codec->size;
	memcpy(member, &list, sizeof list);
	codec_init(codec, item);
	return item;
}

void *codec_map_add(const struct codec *codec, void *map, const char *name)
{
	char **item = (char **)codec_list_add(codec, map);
	*item = xstrdup(name);
	return (void *)item;
}

void *codec_map_find(const struct codec *codec, const void *map, const char *name)
{
	struct list list = load_list(map);
	for (size_t i = 0; i < list.count; i++)
		if (str_equal(load_pointer(list.items + i * codec->size), name))
			return list.items + i * codec->size;
	return NULL;
}

static bool read_pointer(const struct codec *codec, void *member, json_object *json)
{
	void *value = codec_new(codec);
	bool fits = codec_read(codec, value, json);
	if (fits)
		memcpy(member, (void *)&value, sizeof value);
	else
		codec_free(codec, value);
	return fits;
}

/* An item that does not fit is read as absent, so that the others keep their places. */
static bool read_member(const struct field *field, void *member, json_object *json)
{
	const struct codec *codec = field->codec;
	switch (field->form) {
	case FIELD_POINTER:
		return read_pointer(codec, member, json);
	case FIELD_ARRAY:
		JSON_EACH(item, json)
			codec_read(codec, codec_list_add(codec, member), item);
		return json_object_is_type(json, json_type_array);
	case FIELD_MAP:
		JSON_EACH_MEMBER(item, json)
			codec_read(codec, codec_map_add(codec, member, JSON_KEY(item)),
				   JSON_VALUE(item));
		return json_object_is_type(json, json_type_object);
	default:
		return codec_read(codec, member, json);
	}
}

static void keep_unknown(json_object **unknown, const char *key, json_object *json)
{
	if (!*unknown)
		*unknown = json_object_new_object();
	json_set(*unknown, key, json_object_get(json));
}

/* Keys mostly come in the table's order, so the search starts at `from`. */
static const struct field *find_field(const struct codec *codec, const struct field *from,
				      const char *key)
{
	const struct field *end = codec->fields + codec->field_count;
	for (size_t tried = 0; tried < codec->field_count; tried++, from++) {
		from = from == end ? codec->fields : from;
		if (from->key[0] == key[0] && strcmp(from->key, key) == 0)
			return from;
	}
	return NULL;
}

static bool read_object(const struct codec *codec, void *object, json_object *json)
{
	json_object *values[codec->field_count];
	memset((void *)values, 0, sizeof values);
	const struct field *next = codec->fields;
	JSON_EACH_MEMBER(member, json) {
		const struct field *field = find_field(codec, next, JSON_KEY(member));
		if (field) {
			values[field - codec->fields] = JSON_VALUE(member);
			next = field + 1;
		} else {
			keep_unknown(unknown_of(codec, object), JSON_KEY(member),
				     JSON_VALUE(member));
		}
	}
	EACH_FIELD(field, codec) {
		json_object *value = values[field - codec->fields];
		/* Only a name, or a struct that may hold one, is changed by reading nothing. */
		if (!field->codec || (!value && field->codec != &name_codec &&
				      !(field->form == FIELD_VALUE && field->codec->fields)))
			continue;
		if (!read_member(field, member_at(object, field->offset), value) && value)
			keep_unknown(unknown_of(codec, object), field->key, value);
	}
	return json_object_is_type(json, json_type_object);
}

static bool read_word(const struct codec *codec, int *value, const char *word)
{
	for (size_t i = 0; word && i < codec->word_count; i++) {
		if (str_equal(word, codec->words[i])) {
			*value = (int)i;
			return true;
		}
	}
	return false;
}

bool codec_read(const struct codec *codec, void *value, json_object *json)
{
	if (is_named_value(codec))
		return read_member(codec->fields, member_at(value, codec->fields->offset), json);
	if (codec->fields)
		return read_object(codec, value, json);
	return codec->words ? read_word(codec, value, json_as_string(json))
			    : codec->read(value, json);
}

static json_object *write_list(const struct field *field, struct list list)
{
	bool is_map = field->form == FIELD_MAP;
	json_object *json = is_map ? json_object_new_object()
				   : json_object_new_array_ext(list.count ? (int)list.count : 1);
	for (size_t i = 0; i < list.count; i++) {
		const void *item = list.items + i * field->codec->size;
		if (is_map)
			json_set(json, load_pointer(item), codec_write(field->codec, item));
		else
			json_push(json, codec_write(field->codec, item));
	}
	return json;
}

static json_object *write_field(const struct field *field, const void *object)
{
	const void *member = member_at(object, field->offset);
	if (!field->codec)
		return json_string(field->derive ? field->derive(object) : field->constant);
	if (field->form == FIELD_VALUE)
		return codec_write(field->codec, member);
	if (field->form == FIELD_POINTER)
		return load_pointer(member) ? codec_write(field->codec, load_pointer(member))
					    : NULL;
	return write_list(field, load_list(member));
}

static bool is_set(const struct field *field, const json_object *json)
{
	if (field->form == FIELD_POINTER)
		return json != NULL;
	switch (json_object_get_type(json)) {
	case json_type_null:
		return false;
	case json_type_boolean:
		return json_object_get_boolean(json);
	case json_type_array:
		return json_length(json) > 0;
	case json_type_object:
		return json_first_member(json) != NULL;
	default:
		return true;
	}
}

/* A stored value that did not fit its member stands, until the member is given one of its own. */
static bool overrides_stored(const struct field *field, const void *object, const json_object *json)
{
	if (field->codec && field->codec->words)
		return *(const int *)member_at(object, field->offset) != 0;
	return is_set(field, json);
}

static json_object *write_object(const struct codec *codec, const void *object)
{
	json_object *json = json_object_new_object(), *unknown = *unknown_of(codec, object);
	EACH_FIELD(field, codec) {
		json_object *value = write_field(field, object);
		bool yields = unknown && json_get(unknown, field->key) &&
			      !overrides_stored(field, object, value);
		if (!yields && (field->presence == ALWAYS || is_set(field, value)))
			json_object_object_add_ex(json, field->key, value,
						  JSON_C_OBJECT_ADD_KEY_IS_NEW |
							  JSON_C_OBJECT_KEY_IS_CONSTANT);
		else
			json_object_put(value);
	}
	JSON_EACH_MEMBER(member, unknown)
		if (!json_get(json, JSON_KEY(member)))
			json_set(json, JSON_KEY(member), json_object_get(JSON_VALUE(member)));
	return json;
}

json_object *codec_write(const struct codec *codec, const void *value)
{
	if (is_named_value(codec))
		return write_field(codec->fields, value);
	if (codec->fields)
		return write_object(codec, value);
	return codec->words ? json_string(codec->words[*(const int *)value]) : codec->write(value);
}

void codec_copy(const struct codec *codec, void *to, const void *from)
{
	AUTO_JSON json_object *json = codec_write(codec, from);
	codec_clear(codec, to);
	codec_read(codec, to, json);
}

void *codec_duplicate(const struct codec *codec, const void *value)
{
	void *copy = value ? codec_new(codec) : NULL;
	if (copy)
		codec_copy(codec, copy, value);
	return copy;
}

bool codec_equal(const struct codec *codec, const void *a, const void *b)
{
	AUTO_JSON json_object *left = a ? codec_write(codec, a) : NULL;
	AUTO_JSON json_object *right = b ? codec_write(codec, b) : NULL;
	return json_object_equal(left, right);
}

const char *codec_word(const struct codec *codec, int value, const json_object *unknown,
		       const char *key)
{
	return codec->words[value] ? codec->words[value]
				   : json_get_string_or(unknown, key, "unknown");
}

bool record_check_schema(const json_object *object, const char *schema, const char *where,
			 struct error *error)
{
	const char *found = json_get_string(object, "schema");
	if (str_equal(found, schema))
		return true;
	if (!found)
		return error_set(error, "%s: not a %s file: it has no schema", where, schema);
	bool same_family = strncmp(found, schema, strcspn(schema, "/") + 1) == 0;
	return error_set(error, "%s: its format is %.80s, and this profrun reads %s%s", where,
			 found, schema, same_family ? "; upgrade profrun to open it" : "");
}
