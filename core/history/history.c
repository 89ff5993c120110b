#include "core/history/history.h"

#include <string.h>

#include "core/against/builds.h"
#include "lib/base/text.h"

struct history_series *history_series_of(struct history *history, const char *workload,
					 const char *variant, const char *metric)
{
	AUTO_TEXT struct text key = { 0 };
	text_add_bytes(&key, workload, strlen(workload) + 1);
	text_add_bytes(&key, metric, strlen(metric) + 1);
	text_add(&key, variant ? variant : "");
	uint32_t number = intern_add(&history->series_keys, key.data, key.length);
	if (number == history->series.count)
		*ARRAY_ADD(history->series.items, history->series.count) =
			(struct history_series){ xstrdup(workload), xstrdup(variant),
						 xstrdup(metric) };
	return &history->series.items[number];
}

uint32_t history_text_number(struct history *history, const char *text)
{
	return intern_add(&history->texts, text, strlen(text) + 1);
}

const char *history_text(const struct history *history, uint32_t number)
{
	return intern_key(&history->texts, number, NULL);
}

static int by_place(const void *left, const void *right)
{
	const struct history_change *a = left, *b = right;
	return a->run != b->run ? (a->run > b->run) - (a->run < b->run)
				: (a->series > b->series) - (a->series < b->series);
}

static int by_run(const void *left, const void *right)
{
	const struct history_break *a = left, *b = right;
	return a->run != b->run ? (a->run > b->run) - (a->run < b->run)
				: strcmp(a->detail, b->detail);
}

void history_finish(struct history *history)
{
	if (history->changes.count)
		qsort(history->changes.items, history->changes.count,
		      sizeof *history->changes.items, by_place);
	if (history->breaks.count)
		qsort(history->breaks.items, history->breaks.count, sizeof *history->breaks.items,
		      by_run);
}

void history_free(struct history *history)
{
	EACH(run, history->runs) {
		char *texts[] = { run->directory, run->commit, run->catalog_path,
				  run->hostname,  run->host,   run->version };
		for (size_t i = 0; i < COUNT_OF(texts); i++)
			free(texts[i]);
	}
	EACH(series, history->series) {
		free(series->workload);
		free(series->variant);
		free(series->metric);
		free(series->unit);
		free(series->items);
	}
	EACH(mark, history->breaks) {
		free(mark->detail);
		free(mark->items);
	}
	free(history->runs.items);
	free(history->series.items);
	free(history->changes.items);
	free(history->breaks.items);
	pairs_free(&history->skipped);
	caveat_list_free(&history->caveats);
	intern_free(&history->series_keys);
	intern_free(&history->texts);
}

char *history_series_label(const struct history_series *series)
{
	return label_format(series->workload, &(struct pairs){ 0 }, series->variant);
}

const char *history_direction(const struct history *history, const struct history_change *change)
{
	enum profrun_better better = history->series.items[change->series].better;
	if (better == PROFRUN_NEUTRAL)
		return "changed";
	return (change->after > change->before) == (better == PROFRUN_HIGHER) ? "better" : "worse";
}

char *history_bisect_command(const struct history *history, const struct history_change *change)
{
	const struct history_series *series = &history->series.items[change->series];
	const struct history_run *good = &history->runs.items[change->good];
	const struct history_run *bad = &history->runs.items[change->bad];
	if (!good->commit || !bad->commit ||
	    !str_equal(history_direction(history, change), "worse"))
		return NULL;
	struct text command = { 0 };
	text_addf(&command, "profrun bisect %.*s %.*s", SHORT_HASH, good->commit, SHORT_HASH,
		  bad->commit);
	selection_add_flag(&command, "-c", bad->catalog_path);
	selection_add_flag(&command, "-w", bad->catalog_path ? series->workload : NULL);
	selection_add_flag(&command, "--metric", series->metric);
	text_add(&command, bad->catalog_path ? "" : " -- COMMAND");
	return text_take(&command);
}
