#include "core/record/json_forms.h"

#include "lib/base/text.h"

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
