#include "core/view/stored_comparison.h"

#include "lib/base/file.h"
#include "lib/base/json_stream.h"

enum { VALUE_LIMIT = 256 << 20 };

struct reader {
	struct json_stream *stream;
	const struct selection *selection;
	bool left_out;
	json_object *caveats; /* of the selected rows, by message */
};

static void push_row(json_object *row, void *rows)
{
	json_push(rows, json_object_get(row));
}

static void note_caveats(struct reader *reader, const json_object *row)
{
	JSON_EACH(caveat, json_get(row, "caveats")) {
		AUTO_FREE char *label = record_format_label(json_get_string_or(row, "workload", ""),
							    json_get(row, "params"), NULL);
		AUTO_FREE char *message =
			xasprintf("%s: %s", label, json_get_string_or(caveat, "message", ""));
		json_object *restated = json_ensure_object(reader->caveats, message);
		json_set_string(restated, "kind", json_get_string(caveat, "kind"));
		json_set_string(restated, "message", message);
		json_set(restated, "workloads", json_strings((const char *[]){ label, NULL }));
		json_set_int(restated, "workload_count", 1);
	}
}

static void read_selected(struct reader *reader, comparison_row_function *on_row, void *context)
{
	json_stream_enter(reader->stream, '[');
	while (json_stream_item(reader->stream)) {
		AUTO_JSON json_object *row = json_stream_value(reader->stream);
		if (!row || !selection_has_comparison_row(reader->selection, row)) {
			reader->left_out = true;
			continue;
		}
		if (!selection_is_everything(reader->selection))
			note_caveats(reader, row);
		if (on_row)
			on_row(row, context);
	}
}

/* The document's own caveats name workloads that may be gone, so they are taken from its rows. */
static void restate_caveats(json_object *ending, const json_object *of_rows)
{
	json_object *kept = json_object_new_array();
	JSON_EACH(caveat, json_get(ending, "caveats"))
		if (json_length(json_get(caveat, "workloads")) == 0)
			push_row(caveat, kept);
	JSON_EACH_MEMBER(caveat, of_rows)
		push_row(JSON_VALUE(caveat), kept);
	json_set(ending, "caveats", kept);
}

bool stored_comparison_exists(const struct stored_run *run)
{
	AUTO_FREE char *path = path_join(run->directory, "comparison.json");
	return file_exists(path);
}

bool stored_comparison_read(const struct stored_run *run, const struct selection *selection,
			    comparison_row_function *on_row, void *context, json_object **ending,
			    struct error *error)
{
	*ending = NULL;
	if (!stored_comparison_exists(run))
		return true;
	AUTO_FREE char *path = path_join(run->directory, "comparison.json");
	AUTO_JSON json_object *members = json_object_new_object();
	AUTO_JSON json_object *caveats = json_object_new_object();
	struct reader reader = { json_stream_open(path, VALUE_LIMIT), selection, false, caveats };
	json_stream_enter(reader.stream, '{');
	for (const char *key; (key = json_stream_key(reader.stream));) {
		if (str_equal(key, "rows"))
			read_selected(&reader, on_row, context);
		else if (str_equal(key, "budgets"))
			read_selected(&reader, push_row, json_ensure_array(members, key));
		else
			json_set(members, key, json_stream_value(reader.stream));
	}
	if (!json_stream_close(reader.stream, error) ||
	    !record_check_schema(members, SCHEMA_COMPARISON, path, error))
		return false;
	if (reader.left_out && !selection_is_everything(selection)) {
		json_object_object_del(members, "totals");
		restate_caveats(members, caveats);
	}
	*ending = STEAL(members);
	return true;
}

bool stored_comparison_load(const struct stored_run *run, const struct selection *selection,
			    json_object **comparison, struct error *error)
{
	AUTO_JSON json_object *rows = json_object_new_array();
	if (!stored_comparison_read(run, selection, push_row, rows, comparison, error))
		return false;
	if (*comparison)
		json_set(*comparison, "rows", STEAL(rows));
	return true;
}
