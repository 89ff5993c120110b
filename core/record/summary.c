#include "core/record/summary.h"

#include <math.h>
#include <string.h>

#include "core/record/codec.h"
#include "lib/base/file.h"

enum { SUMMARY_LIMIT = 256 << 20 };

#define MEANING_FIELDS \
	FIELD(better, better_codec, ALWAYS), FIELD(exact, flag_codec, IF_SET), \
		FIELD(gated, flag_codec, IF_SET), FIELD(partial, flag_codec, IF_SET), \
		FIELD(upper_bound, flag_codec, IF_SET)

#define STRUCT struct summary_metric
static const struct field metric_fields[] = {
	FIELD(value, number_codec, IF_SET), FIELD(unit, name_codec, ALWAYS),   MEANING_FIELDS,
	FIELD(low, number_codec, IF_SET),   FIELD(high, number_codec, IF_SET),
};
static const struct codec metric_codec = OBJECT_CODEC(metric_fields);
#undef STRUCT

#define STRUCT struct summary_column
static const struct field column_fields[] = {
	FIELD(name, name_codec, ALWAYS),
	FIELD(unit, text_codec, ALWAYS),
	MEANING_FIELDS,
};
const struct codec summary_column_codec = OBJECT_CODEC(column_fields);
#undef STRUCT

static bool read_row(void *value, json_object *json)
{
	struct summary_row *row = value;
	row->items = xcalloc(json_length(json), sizeof *row->items);
	JSON_EACH(cell, json)
		row->items[row->count++] = (struct summary_cell){
			.text = xstrdup(json_as_string(cell)),
			.number = json_as_number(cell),
			.whole = json_object_is_type(cell, json_type_int)
					 ? json_object_get_uint64(cell)
					 : 0,
		};
	return json_object_is_type(json, json_type_array);
}

static json_object *write_row(const void *value)
{
	const struct summary_row *row = value;
	json_object *json = json_object_new_array_ext(row->count ? (int)row->count : 1);
	EACH(cell, *row)
		json_push(json, cell->text    ? json_string(cell->text)
				: cell->whole ? json_object_new_uint64(cell->whole)
					      : json_number(cell->number));
	return json;
}

static void clear_row(void *value)
{
	struct summary_row *row = value;
	EACH(cell, *row)
		free(cell->text);
	free(row->items);
}

static const struct codec row_codec = { sizeof(struct summary_row), .read = read_row,
					.write = write_row, .clear = clear_row };

#define STRUCT struct summary_table
static const struct field table_fields[] = {
	ARRAY(columns, summary_column_codec, ALWAYS),
	ARRAY(rows, row_codec, ALWAYS),
};
static const struct codec table_codec = OBJECT_CODEC(table_fields);
#undef STRUCT

static bool read_point(void *value, json_object *json)
{
	*(struct summary_point *)value = (struct summary_point){
		json_as_number(json_at(json, 0)),
		json_as_number(json_at(json, 1)),
		json_as_number(json_at(json, 2)),
		json_as_number(json_at(json, 3)),
	};
	return json_object_is_type(json, json_type_array);
}

static json_object *write_point(const void *value)
{
	const struct summary_point *point = value;
	const double numbers[] = { point->x, point->y, point->low, point->high };
	json_object *json = json_object_new_array_ext(COUNT_OF(numbers));
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		json_push(json, json_number(numbers[i]));
	return json;
}

static const struct codec point_codec = { sizeof(struct summary_point), .read = read_point,
					  .write = write_point };

#define STRUCT struct summary_curve
static const struct field curve_fields[] = {
	FIELD_AS(NULL, points, FIELD_ARRAY, point_codec, ALWAYS),
};
static const struct codec curve_codec = NAMED_VALUE_CODEC(curve_fields);
#undef STRUCT

#define STRUCT struct summary_series
static const struct field series_fields[] = {
	FIELD(x_unit, name_codec, ALWAYS), FIELD(y_unit, name_codec, ALWAYS),
	MAP(curves, curve_codec, ALWAYS),  FIELD(x_name, text_codec, IF_SET),
	FIELD(y_name, text_codec, IF_SET),
};
static const struct codec series_codec = OBJECT_CODEC(series_fields);
#undef STRUCT

#define STRUCT struct summary_profile
static const struct field profile_fields[] = {
	ARRAY(columns, summary_column_codec, ALWAYS),
	FIELD(path, text_codec, ALWAYS),
	FIELD(size_bytes, nonzero_codec, IF_SET),
};
static const struct codec profile_codec = OBJECT_CODEC(profile_fields);
#undef STRUCT

#define STRUCT struct summary_timeline
static const struct field timeline_fields[] = {
	FIELD(path, text_codec, ALWAYS),      FIELD(size_bytes, nonzero_codec, IF_SET),
	FIELD(events, count_codec, ALWAYS),   FIELD(duration_ns, count_codec, ALWAYS),
	FIELD(left_out, count_codec, ALWAYS), FIELD(whole_from_ns, nonzero_codec, IF_SET),
};
static const struct codec timeline_codec = OBJECT_CODEC(timeline_fields);
#undef STRUCT

static const char *failure_kind(const void *object)
{
	const struct lane_summary *summary = object;
	bool failed = summary->state != CAPTURE_SUMMARY_WRITTEN && summary->caveats.count;
	return failed ? summary->caveats.items[0].kind : NULL;
}

#define STRUCT struct lane_summary
static const struct field summary_fields[] = {
	{ "schema", .constant = SCHEMA_SUMMARY },
	FIELD_AS("kind", lane, FIELD_VALUE, name_codec, ALWAYS),
	FIELD(state, capture_state_codec, ALWAYS),
	{ "failure", .derive = failure_kind, .presence = ALWAYS },
	ARRAY(caveats, caveat_codec, ALWAYS),
	FIELD(headline, strlist_codec, ALWAYS),
	FIELD(findings, strlist_codec, IF_SET),
	FIELD(titles, pairs_codec, IF_SET),
	MAP(metrics, metric_codec, ALWAYS),
	MAP(tables, table_codec, ALWAYS),
	MAP(series, series_codec, ALWAYS),
	MAP(profiles, profile_codec, ALWAYS),
	MAP(timelines, timeline_codec, IF_SET),
};
const struct codec lane_summary_codec = OBJECT_CODEC(summary_fields);
#undef STRUCT

struct lane_summary *lane_summary_new(void)
{
	return codec_new(&lane_summary_codec);
}

void lane_summary_free(struct lane_summary *summary)
{
	codec_free(&lane_summary_codec, summary);
}

static struct lane_summary *from_json(json_object *json)
{
	struct lane_summary *summary = lane_summary_new();
	codec_read(&lane_summary_codec, summary, json);
	return summary;
}

json_object *lane_summary_to_json(const struct lane_summary *summary)
{
	return codec_write(&lane_summary_codec, summary);
}

struct lane_summary *lane_summary_read(const char *path, struct error *error)
{
	AUTO_JSON json_object *json = json_read_file(path, SUMMARY_LIMIT, error);
	return json && record_check_schema(json, SCHEMA_SUMMARY, path, error) ? from_json(json)
									      : NULL;
}

bool lane_summary_write(const char *path, const struct lane_summary *summary, struct error *error)
{
	AUTO_JSON json_object *json = lane_summary_to_json(summary);
	/* Indentation would give each cell of a table a line, and double the file. */
	AUTO_FREE char *text = xasprintf("%s\n", json_line(json));
	return file_write(path, text, strlen(text), error);
}

struct summary_metric *summary_find_metric(const struct lane_summary *summary, const char *name)
{
	return summary ? codec_map_find(&metric_codec, &summary->metrics, name) : NULL;
}

struct summary_profile *summary_find_profile(const struct lane_summary *summary, const char *name)
{
	return summary ? codec_map_find(&profile_codec, &summary->profiles, name) : NULL;
}

const struct summary_cell *summary_row_cell(const struct summary_row *row, size_t column)
{
	static const struct summary_cell empty = { .number = NAN };
	return column < row->count ? &row->items[column] : &empty;
}
