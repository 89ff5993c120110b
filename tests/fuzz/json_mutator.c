#include "tests/fuzz/json_mutator.h"

#include <string.h>

#include "lib/base/json.h"
#include "lib/base/text.h"
#include "lib/stats/random.h"

/* A value's place: under `key` in an object, or at `index` in an array. */
struct place {
	json_object *parent;
	const char *key;
	size_t index;
};

struct places {
	struct place *items;
	size_t count;
};

static void list_places(json_object *value, struct places *places)
{
	JSON_EACH_MEMBER(member, value) {
		*ARRAY_ADD(places->items, places->count) =
			(struct place){ value, JSON_KEY(member) };
		list_places(JSON_VALUE(member), places);
	}
	for (size_t i = 0; i < json_length(value); i++) {
		*ARRAY_ADD(places->items, places->count) = (struct place){ value, NULL, i };
		list_places(json_at(value, i), places);
	}
}

static json_object *copy_of(const struct place *place)
{
	return json_tokener_parse(json_line(place->key ? json_get(place->parent, place->key)
						       : json_at(place->parent, place->index)));
}

static json_object *awkward_value(struct random *random)
{
	static const char values[] =
		"[null, true, false, 0, -1, 1, 0.5, 1e-320, 1e308, -1e308, 2147483648, 4294967296,"
		" 9223372036854775807, -9223372036854775808, 18446744073709551615, [], {}, [null],"
		" [[]], [{}], \"\", \"%s%n\", \"a\\u0000b\", \"\\u001b[2J\\n\", "
		"\"\\u4e16\\u0301\"]";
	AUTO_JSON json_object *all = json_tokener_parse(values);
	return json_object_get(json_at(all, random_below(random, json_length(all))));
}

static void change(const struct places *places, struct random *random)
{
	const struct place *place = &places->items[random_below(random, places->count)];
	const struct place *other = &places->items[random_below(random, places->count)];
	enum { REMOVE, ADD, SWAP_IN, AWKWARD, CHOICES = AWKWARD + 3 };
	uint64_t choice = random_below(random, CHOICES);
	if (choice == REMOVE && place->key) {
		json_object_object_del(place->parent, place->key);
	} else if (choice == REMOVE) {
		json_object_array_del_idx(place->parent, place->index, 1);
	} else if (choice == ADD && place->key) {
		json_set(place->parent, other->key ? other->key : "", copy_of(other));
	} else if (choice == ADD) {
		json_push(place->parent, copy_of(place));
	} else {
		json_object *value = choice == SWAP_IN ? copy_of(other) : awkward_value(random);
		if (place->key)
			json_set(place->parent, place->key, value);
		else
			json_object_array_put_idx(place->parent, place->index, value);
	}
}

size_t json_mutate(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
	if (!size || data[0] != '{')
		return 0;
	struct random random = { seed };
	size_t start = 0, end = size;
	AUTO_JSON json_object *document = json_parse((char *)data, size, "", 1, NULL);
	if (!document) {
		start = end = random_below(&random, size);
		while (start && data[start - 1] != '\n')
			start--;
		while (end < size && data[end] != '\n')
			end++;
		document = json_parse((char *)data + start, end - start, "", 1, NULL);
	}
	struct places places = { 0 };
	list_places(document, &places);
	if (!places.count)
		return 0;
	change(&places, &random);
	free(places.items);

	AUTO_TEXT struct text text = { 0 };
	text_addf(&text, "%s%s", json_line(document), end == size ? "\n" : "");
	text_add_bytes(&text, (char *)data + end, size - end);
	if (start + text.length > capacity)
		return 0;
	memcpy(data + start, text.data, text.length);
	return start + text.length;
}
