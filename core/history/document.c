/* The JSON is written an item at a time, as it may have millions of values. The page holds it. */
#include <string.h>

#include "core/history/output.h"
#include "core/record/codec.h"
#include "core/view/export/csv_text.h"
#include "history_page.h"
#include "lib/base/json.h"

/* Takes the value over. JSON has '<' only inside strings, so with it escaped, a page is safe. */
static void put_value(FILE *out, const char *before, json_object *value)
{
	fputs(before, out);
	for (const char *text = json_line(value); *text;) {
		size_t length = strcspn(text, "<");
		fwrite(text, 1, length, out);
		text += length;
		if (*text && text++)
			fputs("\\u003c", out);
	}
	json_object_put(value);
}

static json_object *run_json(const struct history_run *run)
{
	json_object *object = json_object_new_object();
	json_set_string(object, "commit", run->commit);
	json_set_string(object, "directory", run->directory);
	json_set_bool(object, "dirty", run->dirty);
	if (run->started_unix_ns)
		json_set_int(object, "started_unix_ns", run->started_unix_ns);
	return object;
}

static json_object *figure_json(const struct history_series *series)
{
	json_object *object = json_object_new_object();
	json_set_string(object, "workload", series->workload);
	json_set_string(object, "variant", series->variant);
	json_set_string(object, "metric", series->metric);
	json_set_string(object, "unit", series->unit);
	return object;
}

static json_object *series_json(const struct history *history, const struct history_series *series)
{
	json_object *object = figure_json(series);
	json_set_string(object, "better", better_name(series->better));
	json_set_bool(object, "exact", series->exact);
	json_object *values = json_ensure_array(object, "values");
	for (size_t run = 0, next = 0; run < history->runs.count; run++)
		json_push(values, next < series->count && series->items[next].run == run
					  ? json_number(series->items[next++].value)
					  : NULL);
	return object;
}

static json_object *move_json(const struct history *history, const struct history_change *change)
{
	json_object *object = figure_json(&history->series.items[change->series]);
	json_set_number(object, "baseline_value", change->before);
	json_set_number(object, "candidate_value", change->after);
	json_set(object, "ratio", json_number(change->after / change->before));
	return object;
}

static json_object *change_json(const struct history *history, const struct history_change *change)
{
	const struct history_run *runs = history->runs.items;
	AUTO_FREE char *command = history_bisect_command(history, change);
	json_object *object = move_json(history, change);
	json_set_number(object, "low", change->low);
	json_set_number(object, "high", change->high);
	json_set_string(object, "direction", history_direction(history, change));
	json_set_bool(object, "gradual", change->gradual);
	json_set_int(object, "run", (int64_t)(change->gradual ? change->bad : change->run));
	json_set_string(object, "commit", change->gradual ? NULL : runs[change->run].commit);
	json_set_string(object, "good", runs[change->good].commit);
	json_set_string(object, "bad", runs[change->bad].commit);
	json_set_string(object, "bisect", command);
	return object;
}

static json_object *break_json(const struct history *history, const struct history_break *mark)
{
	json_object *object = json_object_new_object();
	json_set_int(object, "run", (int64_t)mark->run);
	json_set_string(object, "cause", mark->cause);
	json_set_string(object, "detail", mark->detail);
	json_object *moved = json_ensure_array(object, "moved");
	EACH(change, *mark)
		json_push(moved, move_json(history, change));
	return object;
}

void history_write_json(const struct history *history, FILE *out)
{
	put_value(out, "{\"schema\":", json_string("profrun.history/v1"));
	put_value(out, ",\"paired\":", json_object_new_boolean(history->paired));
	put_value(out, ",\"error_rate\":", json_number(HISTORY_ERROR_RATE));
	put_value(out, ",\"order\":", json_string(history->ordered_by_time ? "time" : "commit"));
	put_value(out, ",\n\"skipped\":", json_pairs(&history->skipped));
	fputs(",\n\"caveats\":[", out);
	EACH(caveat, history->caveats)
		put_value(out, caveat == history->caveats.items ? "" : ",",
			  codec_write(&caveat_codec, caveat));
	fputs("],\n\"changes\":[", out);
	EACH(change, history->changes)
		put_value(out, change == history->changes.items ? "\n" : ",\n",
			  change_json(history, change));
	fputs("],\n\"breaks\":[", out);
	EACH(mark, history->breaks)
		put_value(out, mark == history->breaks.items ? "\n" : ",\n",
			  break_json(history, mark));
	fputs("],\n\"runs\":[", out);
	EACH(run, history->runs)
		put_value(out, run == history->runs.items ? "\n" : ",\n", run_json(run));
	fputs("],\n\"series\":[", out);
	size_t written = 0;
	EACH(series, history->series)
		if (series->count)
			put_value(out, written++ ? ",\n" : "\n", series_json(history, series));
	fputs("]}\n", out);
}

void history_write_page(const struct history *history, FILE *out)
{
	fwrite(report_page, 1, sizeof report_page, out);
	fputs("<script type=\"application/json\" id=\"history\">", out);
	history_write_json(history, out);
	fputs("</script>\n</body>\n</html>\n", out);
}

void history_write_csv(const struct history *history, FILE *out)
{
	fputs("workload,variant,metric,unit,value,started_unix_ns,commit,run\r\n", out);
	EACH(series, history->series) {
		EACH(point, *series) {
			const struct history_run *run = &history->runs.items[point->run];
			csv_write_text(out, series->workload, ",");
			csv_write_text(out, series->variant, ",");
			csv_write_text(out, series->metric, ",");
			csv_write_text(out, series->unit, ",");
			csv_write_number(out, point->value);
			if (run->started_unix_ns)
				fprintf(out, "%lld", (long long)run->started_unix_ns);
			fputc(',', out);
			csv_write_text(out, run->commit, ",");
			csv_write_text(out, run->directory, "\r\n");
		}
	}
}
