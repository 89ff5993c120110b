#include "core/record/record.h"

#include <string.h>

#include "lib/base/text.h"

const struct timing_figure timing_figures[TIMING_FIGURE_COUNT] = {
	{ "wall_ns", "ns" },
	{ "user_ns", "ns" },
	{ "system_ns", "ns" },
	{ "max_rss_bytes", "bytes" },
};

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

char *record_format_label(const char *name, const json_object *params, const char *variant)
{
	struct text label = { 0 };
	text_add(&label, name);
	JSON_EACH_MEMBER(param, params) {
		const char *value = json_as_string(JSON_VALUE(param));
		text_addf(&label, "%s%s=%s%s", param == json_first_member(params) ? "[" : "",
			  JSON_KEY(param), value ? value : json_line(JSON_VALUE(param)),
			  param->next ? "," : "]");
	}
	if (variant)
		text_addf(&label, " (%s)", variant);
	return text_take(&label);
}

char *record_label(const json_object *record)
{
	return record_format_label(json_get_string_or(record, "name", ""),
				   json_get(record, "params"), json_get_string(record, "variant"));
}

bool record_is_ok(const json_object *record)
{
	return str_equal(json_get_string(record, "status"), "ok");
}

json_object *record_capture(const json_object *record, const char *lane)
{
	JSON_EACH(capture, json_get(record, "captures"))
		if (str_equal(json_get_string(capture, "kind"), lane))
			return capture;
	return NULL;
}

bool record_capture_is_usable(const json_object *capture)
{
	return str_equal(json_get_string(capture, "state"), "summary_written");
}

void record_add_caveat(json_object *holder, const char *kind, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *message = xvasprintf(format, args);
	va_end(args);
	AUTO_JSON json_object *caveat = json_object_new_object();
	json_set_string(caveat, "kind", kind);
	json_set_string(caveat, "message", message);

	json_object *caveats = json_ensure_array(holder, "caveats");
	JSON_EACH(earlier, caveats)
		if (json_object_equal(earlier, caveat))
			return;
	json_push(caveats, STEAL(caveat));
}
