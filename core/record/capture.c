#include "core/record/capture.h"

#include "core/record/codec.h"
#include "lib/base/text.h"

static const char *const state_names[] = {
	[CAPTURE_SUMMARY_WRITTEN] = "summary_written",
	[CAPTURE_TOOL_MISSING] = "tool_missing",
	[CAPTURE_TOOL_FAILED] = "tool_failed",
	[CAPTURE_EVIDENCE_INVALID] = "evidence_invalid",
};
const struct codec capture_state_codec = ENUM_CODEC(state_names);

#define STRUCT struct capture_perturbation
static const struct field perturbation_fields[] = {
	FIELD(ratio, number_codec, IF_SET),
	FIELD(low, number_codec, IF_SET),
	FIELD(high, number_codec, IF_SET),
	FIELD(confidence, number_codec, IF_SET),
	FIELD(pairs, integer_codec, IF_SET),
	FIELD(control_structured_rows, integer_codec, IF_SET),
	FIELD(control_structured_parse_errors, integer_codec, IF_SET),
	ARRAY(control_executions, execution_codec, IF_SET),
};
static const struct codec perturbation_codec = OBJECT_CODEC(perturbation_fields);
#undef STRUCT

static bool read_option(void *value, json_object *json)
{
	*(char **)value = xstrdup(json_line(json));
	return true;
}

static json_object *write_option(const void *value)
{
	return json_tokener_parse(*(char *const *)value);
}

static const struct codec option_value_codec = { sizeof(char *), .read = read_option,
						 .write = write_option, .clear = cleanup_free };

#define STRUCT struct pair
static const struct field option_fields[] = {
	FIELD_AS(NULL, value, FIELD_VALUE, option_value_codec, ALWAYS),
};
static const struct codec option_codec = NAMED_VALUE_CODEC(option_fields);
#undef STRUCT

const struct record_caveat *record_capture_reason(const struct record_capture *capture)
{
	return capture->caveats.count ? capture->caveats.items : NULL;
}

static const char *first_kind(const void *capture)
{
	const struct record_caveat *first = record_capture_reason(capture);
	return first ? first->kind : NULL;
}

static const char *first_message(const void *capture)
{
	const struct record_caveat *first = record_capture_reason(capture);
	return first ? first->message : NULL;
}

#define STRUCT struct record_capture
static const struct field capture_fields[] = {
	FIELD_AS("kind", lane, FIELD_VALUE, name_codec, ALWAYS),
	FIELD(tool, text_codec, ALWAYS),
	FIELD(state, capture_state_codec, ALWAYS),
	{ "caveat_kind", .derive = first_kind, .presence = ALWAYS },
	{ "caveat_message", .derive = first_message, .presence = ALWAYS },
	ARRAY(caveats, caveat_codec, ALWAYS),
	FIELD(lane_version, text_codec, ALWAYS),
	FIELD(tool_version, text_codec, ALWAYS),
	MAP(options, option_codec, ALWAYS),
	FIELD(capture_path, text_codec, ALWAYS),
	FIELD(summary_path, text_codec, ALWAYS),
	FIELD(log_path, text_codec, ALWAYS),
	FIELD(argv, strlist_codec, ALWAYS),
	ARRAY(executions, execution_codec, ALWAYS),
	MAP(metrics, named_number_codec, ALWAYS),
	MAP(metric_runs, named_numbers_codec, IF_SET),
	FIELD(summary_run, integer_codec, IF_SET),
	FIELD(unrepeated, strlist_codec, IF_SET),
	FIELD(perturbation, perturbation_codec, ALWAYS),
	FIELD(side_by_side, flag_codec, IF_SET),
	FIELD(gates_nothing, flag_codec, IF_SET),
};
const struct codec capture_codec = OBJECT_CODEC(capture_fields);
#undef STRUCT

struct record_capture *record_capture_new(void)
{
	return codec_new(&capture_codec);
}

void record_capture_free(struct record_capture *capture)
{
	codec_free(&capture_codec, capture);
}

const char *record_capture_state_name(const struct record_capture *capture)
{
	return codec_word(&capture_state_codec, (int)capture->state, capture->unknown, "state");
}

static json_object *option_json(const char *text, enum profrun_type type, int64_t whole,
				double real)
{
	AUTO_STRLIST struct strlist items = { 0 };
	switch (type) {
	case PROFRUN_LIST:
		strlist_add_split(&items, text, '\n');
		return json_strings(strlist_words(&items));
	case PROFRUN_BOOL:
		return json_object_new_boolean(whole != 0);
	case PROFRUN_REAL:
		return json_number(real);
	case PROFRUN_INT:
	case PROFRUN_SIZE:
	case PROFRUN_DURATION:
		return json_object_new_int64(whole);
	default:
		return json_string(text);
	}
}

void record_capture_add_option(struct record_capture *capture, const struct pair *option,
			       enum profrun_type type, int64_t whole, double real)
{
	AUTO_JSON json_object *json = option_json(option->value, type, whole, real);
	pairs_set(&capture->options, option->name, json_line(json));
}

void record_capture_clear_perturbation(struct record_capture *capture)
{
	codec_clear(&perturbation_codec, &capture->perturbation);
}

struct record_capture *capture_list_put(struct capture_list *list, struct record_capture *capture)
{
	struct record_capture *place = codec_map_find(&capture_codec, list, capture->lane);
	if (place)
		codec_clear(&capture_codec, place);
	else
		place = ARRAY_ADD(list->items, list->count);
	*place = *capture;
	free(capture);
	return place;
}

void capture_list_free(struct capture_list *list)
{
	EACH(capture, *list)
		codec_clear(&capture_codec, capture);
	free(list->items);
	*list = (struct capture_list){ 0 };
}
