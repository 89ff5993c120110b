#include "core/cli/lanes_json.h"

#include "core/lane/option.h"
#include "core/record/codec.h"

static json_object *describe_option(const struct lane_option *option)
{
	json_object *object = json_object_new_object();
	json_set_string(object, "name", option->name);
	json_set_string(object, "type", option_type_name(option->type));
	json_set_string(object, "default", option->fallback);
	json_set_string(object, "allowed", option->allowed);
	json_set_string(object, "help", option->help);
	return object;
}

static json_object *describe_metric(const struct lane_metric *metric)
{
	json_object *object = json_object_new_object();
	json_set_string(object, "name", metric->name);
	json_set_string(object, "unit", metric->unit);
	json_set_string(object, "better", better_name(better_direction(metric->better)));
	json_set_bool(object, "gated", metric->better & (PROFRUN_EXACT | PROFRUN_GATED));
	return object;
}

static json_object *describe_lane(const struct listed_lane *entry)
{
	const struct lane *lane = entry->lane;
	json_object *object = json_object_new_object();
	json_set_string(object, "name", lane->name);
	json_set_string(object, "version", lane->version);
	json_set_string(object, "summary", lane->summary);
	json_set_string(object, "path", lane->path);
	json_set_string(object, "status", entry->status);
	if (lane == entry->winner) {
		json_set_string(object, "tool", entry->tool);
		json_set_string(object, "tool_version", entry->tool_version);
	} else {
		json_set_string(object, "shadowed_by", entry->winner ? entry->winner->path : NULL);
	}
	json_object *caveats = json_ensure_array(object, "caveats");
	EACH(caveat, entry->caveats)
		json_push(caveats, codec_write(&caveat_codec, caveat));
	json_object *options = json_ensure_array(object, "options");
	for (size_t i = 0; i < lane->option_count; i++)
		json_push(options, describe_option(&lane->options[i]));
	json_set(object, "metrics", lane->declares_metrics ? json_object_new_array() : NULL);
	for (size_t i = 0; i < lane->metric_count; i++)
		json_push(json_get(object, "metrics"), describe_metric(&lane->metrics[i]));
	return object;
}

void lanes_print_json(const struct lane_listing *listing)
{
	AUTO_JSON json_object *document = json_object_new_object();
	json_set_string(document, "schema", "profrun.lanes/v1");
	json_object *lanes = json_ensure_array(document, "lanes");
	EACH(entry, *listing)
		json_push(lanes, describe_lane(entry));
	json_object *unloadable = json_ensure_array(document, "unloadable");
	EACH(file, listing->unloadable) {
		json_object *object = json_object_new_object();
		json_set_string(object, "path", file->path);
		json_set_string(object, "reason", file->problem);
		json_push(unloadable, object);
	}
	puts(json_pretty(document));
}

void lanes_print_checks_json(const struct check_list *checks)
{
	AUTO_JSON json_object *document = json_object_new_object();
	json_set_string(document, "schema", "profrun.verify/v1");
	for (const struct check *check = checks->items; check < checks->items + checks->count;
	     check++) {
		json_object *entry = json_object_new_object();
		json_set_string(entry, "name", check->name);
		json_set_string(entry, "result", check_result_names[check->result]);
		json_set_string(entry, "message", check->message);
		json_push(json_ensure_array(document, "checks"), entry);
	}
	puts(json_pretty(document));
}
