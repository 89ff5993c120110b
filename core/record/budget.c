#include "core/record/budget.h"

#include "core/record/codec.h"

#define STRUCT struct budget_result
static const struct field budget_fields[] = {
	FIELD(metric, name_codec, ALWAYS),  FIELD(unit, name_codec, ALWAYS),
	FIELD(limit, number_codec, IF_SET), FIELD(at_least, flag_codec, IF_SET),
	FIELD(value, number_codec, IF_SET), FIELD(broken, flag_codec, ALWAYS),
	FIELD(reason, text_codec, IF_SET),  FIELD(benchmark, text_codec, IF_SET),
};
const struct codec budget_codec = OBJECT_CODEC(budget_fields);
#undef STRUCT

struct budget_result budget_result_copy(const struct budget_result *budget)
{
	struct budget_result copy = { 0 };
	codec_copy(&budget_codec, &copy, budget);
	return copy;
}

void budget_result_free(struct budget_result *budget)
{
	codec_clear(&budget_codec, budget);
}

struct budget_result budget_result_from_json(const json_object *object)
{
	struct budget_result budget;
	codec_init(&budget_codec, &budget);
	codec_read(&budget_codec, &budget, (json_object *)object);
	return budget;
}

json_object *budget_result_to_json(const struct budget_result *budget, json_object *object)
{
	AUTO_JSON json_object *own = codec_write(&budget_codec, budget);
	JSON_EACH_MEMBER(member, own)
		json_set(object, JSON_KEY(member), json_object_get(JSON_VALUE(member)));
	return object;
}
