#include "core/run/bench_table.h"

#include <math.h>
#include <string.h>
#include <uthash.h>

#include "lib/base/text.h"

/* Both hash tables keep the order in which their items first appeared. */
struct table_figure {
	char *key;
	struct number_list values; /* up to the last execution that had it */
	UT_hash_handle hh;
};

struct table_row {
	char *name;
	struct table_figure *figures;
	UT_hash_handle hh;
};

static bool has_word(const char *key, const char *words)
{
	AUTO_STRLIST struct strlist parts = { 0 }, wanted = { 0 };
	strlist_add_split(&parts, key, '_');
	strlist_add_split(&wanted, words, ' ');
	for (size_t i = 0; i < parts.count; i++)
		if (strlist_contains(&wanted, parts.items[i]))
			return true;
	return false;
}

struct key_meaning key_meaning_of(const char *key)
{
	static const char times[] = "ns us ms s sec secs second seconds time latency duration";
	static const char rates[] = "throughput rate speed bandwidth ops req reqs requests items "
				    "b kb kib mb mib gb gib bytes";
	static const struct key_meaning neutral = { "", PROFRUN_NEUTRAL };
	if (str_ends(key, "_per_sec") || str_ends(key, "_per_second"))
		return (struct key_meaning){ "", PROFRUN_HIGHER };
	if (str_equal(key, "real_time") || str_equal(key, "cpu_time") || str_starts(key, "ns_per_"))
		return (struct key_meaning){ "ns", PROFRUN_LOWER };
	/* bytes_per_op is a cost, where bytes_per_ns and mb_s are rates. */
	const char *per = strstr(key, "_per_");
	if (per && has_word(per, times))
		return neutral;
	if ((str_ends(key, "_s") || str_ends(key, "_sec")) && has_word(key, rates) &&
	    !has_word(key, "time latency duration"))
		return neutral;
	AUTO_FREE char *counted = xstrndup(key, per ? (size_t)(per - key) : strlen(key));
	const char *unit = has_word(counted, "ns")	? "ns"
			   : has_word(counted, "bytes") ? "bytes"
							: "";
	return *unit || has_word(counted, times) ? (struct key_meaning){ unit, PROFRUN_LOWER }
						 : neutral;
}

static struct table_row *row_named(struct bench_table *table, const char *name)
{
	struct table_row *row;
	HASH_FIND_STR(table->rows, name, row);
	if (!row) {
		row = xcalloc(1, sizeof *row);
		row->name = xstrdup(name);
		HASH_ADD_KEYPTR(hh, table->rows, row->name, strlen(name), row);
	}
	return row;
}

static struct table_figure *figure_named(struct table_row *row, const char *key)
{
	struct table_figure *figure;
	HASH_FIND_STR(row->figures, key, figure);
	if (!figure) {
		figure = xcalloc(1, sizeof *figure);
		figure->key = xstrdup(key);
		HASH_ADD_KEYPTR(hh, row->figures, figure->key, strlen(key), figure);
	}
	return figure;
}

void bench_table_add(struct bench_table *table, const struct bench_values *values)
{
	table->executions++;
	for (size_t i = 0; values && i < values->count; i++) {
		const char *id = values->items[i].id;
		struct number_list *list =
			&figure_named(row_named(table, id), id + strlen(id) + 1)->values;
		while (list->count < table->executions)
			*ARRAY_ADD(list->items, list->count) = NAN;
		list->items[list->count - 1] = values->items[i].value;
	}
}

/* ROW.KEY goes before KEY. NULL if the catalog has neither. */
static const char *chosen_direction(const struct pairs *better, const char *name, const char *key)
{
	AUTO_FREE char *in_row = xasprintf("%s.%s", name, key);
	const char *chosen = pairs_get(better, in_row);
	return chosen ? chosen : pairs_get(better, key);
}

static void describe_figure(const struct table_figure *figure, size_t executions,
			    struct record_metric *metric)
{
	AUTO_FREE double *present = xcalloc(executions, sizeof *present);
	size_t count = 0;
	for (size_t i = 0; i < executions; i++) {
		double value = i < figure->values.count ? figure->values.items[i] : NAN;
		*ARRAY_ADD(metric->values.items, metric->values.count) = value;
		if (!isnan(value))
			present[count++] = value;
	}
	record_metric_describe(metric, present, count);
}

void bench_table_describe(const struct bench_table *table, const struct pairs *better,
			  struct record *record)
{
	for (const struct table_row *row = table->rows; row; row = row->hh.next) {
		struct record_benchmark *benchmark = record_add_benchmark(record, row->name);
		for (const struct table_figure *figure = row->figures; figure;
		     figure = figure->hh.next) {
			struct record_metric *metric =
				metric_list_add(&benchmark->metrics, figure->key);
			struct key_meaning meaning = key_meaning_of(figure->key);
			const char *chosen = chosen_direction(better, row->name, figure->key);
			describe_figure(figure, table->executions, metric);
			metric->unit = xstrdup(meaning.unit);
			metric->better = chosen ? better_from_name(chosen) : meaning.better;
		}
	}
}

static void free_figures(struct table_row *row)
{
	struct table_figure *figure = row->figures;
	HASH_CLEAR(hh, row->figures);
	for (struct table_figure *next; figure; figure = next) {
		next = figure->hh.next;
		free(figure->key);
		free(figure->values.items);
		free(figure);
	}
}

void bench_table_free(struct bench_table *table)
{
	struct table_row *row = table->rows;
	HASH_CLEAR(hh, table->rows);
	for (struct table_row *next; row; row = next) {
		next = row->hh.next;
		free_figures(row);
		free(row->name);
		free(row);
	}
}
