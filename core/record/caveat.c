#include "core/record/caveat.h"

#include "core/record/codec.h"
#include "lib/base/text.h"

#define STRUCT struct record_caveat
static const struct field caveat_fields[] = {
	FIELD(kind, name_codec, ALWAYS),
	FIELD(message, name_codec, ALWAYS),
};
const struct codec caveat_codec = OBJECT_CODEC(caveat_fields);
#undef STRUCT

struct record_caveat *caveat_add(struct caveat_list *list, const char *kind, const char *format,
				 ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *message = xvasprintf(format, args);
	va_end(args);
	EACH(earlier, *list)
		if (str_equal(earlier->kind, kind) && str_equal(earlier->message, message))
			return earlier;
	struct record_caveat *caveat = ARRAY_ADD(list->items, list->count);
	*caveat = (struct record_caveat){ xstrdup(kind), STEAL(message) };
	return caveat;
}

void caveat_add_all(struct caveat_list *list, const struct caveat_list *more)
{
	EACH(caveat, *more)
		codec_copy(&caveat_codec, caveat_add(list, caveat->kind, "%s", caveat->message),
			   caveat);
}

const struct record_caveat *caveat_find(const struct caveat_list *list, const char *kind)
{
	EACH(caveat, *list)
		if (str_equal(caveat->kind, kind))
			return caveat;
	return NULL;
}

void caveat_list_free(struct caveat_list *list)
{
	EACH(caveat, *list)
		codec_clear(&caveat_codec, caveat);
	free(list->items);
	*list = (struct caveat_list){ 0 };
}
