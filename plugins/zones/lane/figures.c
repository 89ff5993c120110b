/* The tables of zones, frames and counters, and the same figures as metrics. */
#include <math.h>

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "plugins/zones/lane/results.h"

enum { MOST_COLUMNS = 8 };

static const struct profrun_column zone_columns[] = {
	{ "zone" },
	{ "count", "count", PROFRUN_LOWER },
	{ "total_ns", "ns", PROFRUN_LOWER },
	{ "self_ns", "ns", PROFRUN_LOWER },
	{ "p50_ns", "ns", PROFRUN_LOWER },
	{ "p90_ns", "ns", PROFRUN_LOWER },
	{ "p99_ns", "ns", PROFRUN_LOWER },
	{ "max_ns", "ns", PROFRUN_LOWER },
	{ NULL },
};

static const struct profrun_column frame_columns[] = {
	{ "frame" },
	{ "count", "count", PROFRUN_NEUTRAL },
	{ "total_ns", "ns", PROFRUN_LOWER },
	{ "p50_ns", "ns", PROFRUN_LOWER },
	{ "p90_ns", "ns", PROFRUN_LOWER },
	{ "p99_ns", "ns", PROFRUN_LOWER },
	{ "max_ns", "ns", PROFRUN_LOWER },
	{ NULL },
};

static const struct profrun_column counter_columns[] = {
	{ "counter" }, { "count", "count" }, { "min", "" }, { "max", "" }, { "last", "" }, { NULL },
};

struct row {
	const struct found_name *name;
	uint64_t weight;
	struct profrun_cell cells[MOST_COLUMNS];
};

struct writer {
	const struct results *results;
	struct intern metric_names;
	size_t names_without_metrics;
};

#define WHOLE(value) \
	{ \
		.whole = (value) \
	}

/* Each gives a row whose count is 0 if the name is not of its kind. */

static struct row zone_row(const struct found_name *name)
{
	const struct durations *zone = &name->zone;
	return (struct row){ name,
			     zone->total_ns,
			     { [1] = WHOLE(zone->count),
			       WHOLE(zone->total_ns),
			       WHOLE(zone->self_ns),
			       WHOLE(zone->p50_ns),
			       WHOLE(zone->p90_ns),
			       WHOLE(zone->p99_ns),
			       WHOLE(zone->max_ns) } };
}

static struct row frame_row(const struct found_name *name)
{
	const struct durations *frame = &name->frame;
	return (struct row){ name,
			     frame->total_ns,
			     { [1] = WHOLE(frame->count),
			       WHOLE(frame->total_ns),
			       WHOLE(frame->p50_ns),
			       WHOLE(frame->p90_ns),
			       WHOLE(frame->p99_ns),
			       WHOLE(frame->max_ns) } };
}

static struct row counter_row(const struct found_name *name)
{
	const struct counter_values *counter = &name->counter;
	return (struct row){ name,
			     counter->count,
			     { [1] = WHOLE(counter->count),
			       { .number = counter->least },
			       { .number = counter->greatest },
			       { .number = counter->last } } };
}

static int heaviest_first(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	return order_of(b->weight, a->weight) ?: strcmp(a->cells[0].text, b->cells[0].text);
}

static void write_metrics(struct writer *writer, const char *prefix,
			  const struct profrun_column *columns, const struct row *row,
			  size_t budget)
{
	profrun_job *job = writer->results->job;
	uint32_t flags = results_are_partial(writer->results, row->name) ? PROFRUN_PARTIAL : 0;
	AUTO_FREE char *text = utf8_repair(row->cells[0].text, strlen(row->cells[0].text));
	if (writer->metric_names.count + MOST_COLUMNS - 1 > budget ||
	    strlen(text) > METRIC_NAME_BYTES) {
		writer->names_without_metrics++;
		return;
	}
	for (size_t i = 1; columns[i].name; i++) {
		const struct profrun_cell *cell = &row->cells[i];
		AUTO_FREE char *name = xasprintf("%s%s.%s", prefix, text, columns[i].name);
		uint32_t known = writer->metric_names.count;
		/* A zone may be named "frame.x", beside a frame "x". */
		if (intern_add(&writer->metric_names, name, strlen(name)) == known)
			job->metric(job, name, cell->whole ? (double)cell->whole : cell->number,
				    columns[i].unit, columns[i].better | flags);
	}
}

static void write_table(struct writer *writer, const char *title, const char *prefix,
			const struct profrun_column *columns,
			struct row (*row_of)(const struct found_name *), size_t budget)
{
	profrun_job *job = writer->results->job;
	const struct findings *findings = writer->results->findings;
	AUTO_FREE struct row *rows = xcalloc(findings->names.count, sizeof *rows);
	size_t count = 0, width = 0;
	for (size_t i = NAME_OTHER + 1; i < findings->names.count; i++) {
		rows[count] = row_of(&findings->names.items[i]);
		rows[count].cells[0].text = findings_text(findings, rows[count].name->text);
		count += rows[count].cells[1].whole > 0;
	}
	if (!count)
		return;
	qsort(rows, count, sizeof *rows, heaviest_first);
	while (columns[width].name)
		width++;
	profrun_set *table = job->table(job, title, columns);
	job->headline(job, title);
	for (size_t i = 0; i < count; i++) {
		job->row(table, rows[i].cells, width);
		write_metrics(writer, prefix, columns, &rows[i], budget);
	}
}

size_t results_write_figures(const struct results *results)
{
	struct writer writer = { results };
	write_table(&writer, "zones", "", zone_columns, zone_row, METRIC_BUDGET - 2000);
	write_table(&writer, "frames", "frame.", frame_columns, frame_row, METRIC_BUDGET - 1000);
	write_table(&writer, "counters", "counter.", counter_columns, counter_row, METRIC_BUDGET);
	intern_free(&writer.metric_names);
	return writer.names_without_metrics;
}
