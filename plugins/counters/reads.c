#include "plugins/counters/reads.h"

#include <math.h>
#include <string.h>

#include "lib/base/json.h"
#include "lib/base/lines.h"

/* The first execution says which events there are. */
static struct series *find_series(struct reads *reads, const char *name, struct error *error)
{
	struct event event;
	if (!event_find(name, &event, error))
		return NULL;
	for (size_t i = 0; i < reads->series_count; i++)
		if (str_equal(reads->series[i].event.name, event.name))
			return &reads->series[i];
	if (reads->execution_count > 1 || reads->series_count == EVENT_LIMIT) {
		error_format(error, "%s is not among the first execution's events, at most %d",
			     event.name, EVENT_LIMIT);
		return NULL;
	}
	struct series *series = &reads->series[reads->series_count++];
	*series = (struct series){ .event = event, .least_share = 1 };
	series->counts = array_grow(NULL, 0, sizeof(double));
	series->counts[0] = NAN;
	return series;
}

struct times {
	double count, enabled, running;
};

/* Every kind of core is enabled throughout, and runs while the workload is on that kind. */
static bool add_times(struct times *sum, const json_object *read, const struct series *series,
		      struct error *error)
{
	bool from_usage = json_get_bool(read, "from_rusage");
	double count = json_get_number(read, "count");
	double enabled = from_usage ? 1 : json_get_number(read, "enabled_ns");
	double running = from_usage ? 1 : json_get_number(read, "running_ns");
	if (!(count >= 0 && count <= 0x1p64 && enabled >= 0 && enabled <= 0x1p64 && running >= 0))
		return error_set(error, "%s needs count, enabled_ns and running_ns, each 0 or more",
				 series->event.name);
	*sum = (struct times){ sum->count + count, fmax(sum->enabled, enabled),
			       sum->running + running };
	return true;
}

/* Time on cores that lack the event cannot be made up for by scaling. */
static bool add_cores(struct times *sum, const json_object *cores, struct series *series,
		      struct error *error)
{
	const char *lacking = NULL;
	JSON_EACH_MEMBER(core, cores) {
		if (json_get_string(JSON_VALUE(core), "missing"))
			lacking = JSON_KEY(core);
		else if (!add_times(sum, JSON_VALUE(core), series, error))
			return false;
	}
	if (lacking && sum->running < WHOLE_SHARE * sum->enabled) {
		free(series->missing);
		series->missing =
			xasprintf("The cores of the kind %.40s have no such event. Pin the "
				  "workload to the others with `cpus`.",
				  lacking);
		sum->running = 0;
	}
	return true;
}

static bool take_read(struct reads *reads, const char *name, const json_object *read,
		      struct error *error)
{
	struct series *series = find_series(reads, name, error);
	if (!series)
		return false;
	if (json_get_string(read, "missing")) {
		free(series->missing);
		series->missing = xstrdup(json_get_string(read, "missing"));
		return true;
	}
	series->user_only |= json_get_bool(read, "user_only");
	series->from_usage |= json_get_bool(read, "from_rusage");
	struct times sum = { 0 };
	if (json_get(read, "cores") ? !add_cores(&sum, json_get(read, "cores"), series, error)
				    : !add_times(&sum, read, series, error))
		return false;
	/* An idle server's counters are never enabled, and have counted all that there was. */
	if (sum.running >= 1 || (sum.enabled == 0 && !event_is_hardware(&series->event))) {
		double share = sum.running < sum.enabled ? sum.running / sum.enabled : 1;
		series->counts[reads->execution_count - 1] = sum.count / share;
		series->least_share = fmin(series->least_share, share);
	}
	return true;
}

static bool take_execution(struct reads *reads, const json_object *line, struct error *error)
{
	if (!str_equal(json_get_string(line, "schema"), READS_SCHEMA) ||
	    !json_first_member(json_get(line, "events")))
		return error_set(error, "expected the schema " READS_SCHEMA ", and `events`");
	if (reads->execution_count == EXECUTION_LIMIT)
		return error_set(error, "there are more than %d executions", EXECUTION_LIMIT);
	for (size_t i = 0; i < reads->series_count; i++) {
		double **counts = &reads->series[i].counts;
		*counts = array_grow(*counts, reads->execution_count, sizeof **counts);
		(*counts)[reads->execution_count] = NAN;
	}
	*ARRAY_ADD(reads->wall_ns, reads->execution_count) = json_get_number(line, "wall_ns");
	reads->cpu_ns += json_get_number(line, "cpu_ns");
	if (reads->execution_count == 1)
		reads->first_cpu_ns = reads->cpu_ns;
	if (!reads->denial)
		reads->denial = xstrdup(json_get_string(line, "denied"));
	JSON_EACH_MEMBER(member, json_get(line, "events"))
		if (!take_read(reads, JSON_KEY(member), JSON_VALUE(member), error))
			return false;
	return true;
}

bool reads_load(struct reads *reads, const char *path, struct error *error)
{
	AUTO_LINES struct lines lines = { 0 };
	if (!lines_open(&lines, path, READS_LINE_LIMIT, error))
		return false;
	while (lines_next(&lines, error)) {
		if (strspn(lines.line, " \t") == lines.length)
			continue;
		AUTO_JSON json_object *line =
			json_parse(lines.line, lines.length, path, lines.number, error);
		if (!line)
			return false;
		if (!take_execution(reads, line, error))
			return error_set(error, "%s:%zu: %s", path, lines.number, error->message);
	}
	return !error->message &&
	       (reads->execution_count || error_set(error, "%s holds no execution", path));
}

void reads_free(struct reads *reads)
{
	for (size_t i = 0; i < reads->series_count; i++) {
		free(reads->series[i].counts);
		free(reads->series[i].missing);
	}
	free(reads->wall_ns);
	free(reads->denial);
}
