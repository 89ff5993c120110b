#include "core/compare/harness.h"

#include <math.h>
#include <string.h>

#include "lib/base/text.h"

/* --benchmark_min_time=100x sets the count of all. */
static bool command_fixes_count(const struct record *record)
{
	static const char flag[] = "--benchmark_min_time=";
	const char *value = record->command ? strstr(record->command, flag) : NULL;
	if (!value)
		return false;
	value += strlen(flag);
	return value[strspn(value, "0123456789")] == 'x';
}

static bool is_open_google_row(const struct record_benchmark *row)
{
	return metric_list_find(&row->metrics, "real_time") &&
	       metric_list_find(&row->metrics, "cpu_time") &&
	       !strstr(row->name, GOOGLE_FIXED_COUNT);
}

/* Whether it is not the same in every execution of both sides. */
static bool iterations_vary(const struct record_benchmark *row, const struct record *other)
{
	const struct record_metric *own = metric_list_find(&row->metrics, "iterations");
	if (!own)
		return false;
	const struct record_benchmark *twin = record_find_benchmark(other, row->name);
	double theirs = twin ? metric_list_median(&twin->metrics, "iterations") : NAN;
	return own->min < own->max || islessgreater(own->median, theirs);
}

static bool side_is_self_timed(const struct record *record, const struct record *other)
{
	if (command_fixes_count(record))
		return false;
	EACH(row, record->benchmarks)
		if (is_open_google_row(row) || iterations_vary(row, other))
			return true;
	return record->self_timed || (record->benchmarks.count && record->bench_min_time_ns > 0);
}

bool harness_is_self_timed(const struct record *baseline, const struct record *candidate)
{
	return side_is_self_timed(baseline, candidate) || side_is_self_timed(candidate, baseline);
}
