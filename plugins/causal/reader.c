#include "plugins/causal/reader.h"

#include <math.h>
#include <string.h>

#include "lib/base/json.h"
#include "lib/base/lines.h"

#define COZ_PERIOD_NS 1e6
#define NUMBER_LIMIT 1e20

/* Coz repeats `runtime` and `samples` as a run goes on, each time counting from its start. */
struct run_samples {
	size_t run;
	double count;
};

struct reader {
	struct causal_profile *profile;
	struct lines lines;
	struct error *error;
	json_object *record; /* the current line, in either format */
	bool in_experiment, is_left_out;
	double run_totals[CAUSAL_TOTAL_COUNT];
	struct run_samples *run_samples; /* for each location */
	size_t run_sample_count;
};

#define REFUSE(reader, format, ...) \
	error_set((reader)->error, "%s:%zu: " format, (reader)->lines.path, \
		  (reader)->lines.number, __VA_ARGS__)

static char *trim(char *text)
{
	text += strspn(text, " \t");
	for (size_t end = strlen(text); end && (text[end - 1] == ' ' || text[end - 1] == '\t');)
		text[--end] = '\0';
	return text;
}

/* The type comes first, and wins: old progress points have a key of that name too. */
static json_object *split_fields(char *line)
{
	json_object *record = json_object_new_object();
	const char *type = trim(strsep(&line, "\t"));
	for (char *value; (value = strsep(&line, "\t"));) {
		char *key = trim(strsep(&value, "="));
		if (value)
			json_set_string(record, key, trim(value));
	}
	json_set_string(record, "type", type);
	return record;
}

/* The two formats differ in '-' and '_'. */
static json_object *field(const struct reader *reader, const char *key)
{
	JSON_EACH_MEMBER(member, reader->record)
		if (key_equal(JSON_KEY(member), key))
			return JSON_VALUE(member);
	return NULL;
}

static bool read_name(struct reader *reader, const char *key, const char **name)
{
	*name = json_as_string(field(reader, key));
	return (*name && **name) || REFUSE(reader, "the record has no '%s'", key);
}

/* A `value` that is NaN on entry is required; any other is the default. */
static bool read_number(struct reader *reader, const char *key, double least, double *value)
{
	json_object *found = field(reader, key);
	if (!found)
		return !isnan(*value) || REFUSE(reader, "the record has no '%s'", key);
	const char *text = json_as_string(found);
	char *end = NULL;
	*value = text ? strtod(text, &end) : json_as_number(found);
	if ((text && (end == text || *end)) || !(fabs(*value) < NUMBER_LIMIT))
		return REFUSE(reader, "'%s' must be a number, not %.60s", key, json_line(found));
	return *value >= least || REFUSE(reader, "'%s' must be at least %g", key, least);
}

static bool read_startup(struct reader *reader)
{
	reader->profile->run_count++;
	reader->in_experiment = false;
	memset(reader->run_totals, 0, sizeof reader->run_totals);
	return true;
}

static bool read_shutdown(struct reader *reader)
{
	return true;
}

static bool read_runtime(struct reader *reader)
{
	struct causal_profile *profile = reader->profile;
	for (size_t i = 0; i < CAUSAL_TOTAL_COUNT; i++) {
		double value = i == CAUSAL_TIME ? NAN : 0;
		if (!read_number(reader, causal_total_keys[i], 0, &value))
			return false;
		profile->totals[i] += value - reader->run_totals[i];
		reader->run_totals[i] = value;
	}
	if (!profile->aligned_point)
		profile->aligned_point = xstrdup(json_as_string(field(reader, "aligned-point")));
	if (!profile->debug_problem)
		profile->debug_problem = xstrdup(json_as_string(field(reader, "debug-problem")));
	return read_number(reader, "period", 0, &profile->period_ns);
}

static bool read_samples(struct reader *reader)
{
	struct causal_profile *profile = reader->profile;
	const char *name;
	double count = NAN;
	if (!read_name(reader, "location", &name) || !read_number(reader, "count", 0, &count))
		return false;
	size_t number = causal_profile_location(profile, name);
	while (reader->run_sample_count <= number)
		ARRAY_ADD(reader->run_samples, reader->run_sample_count)->count = 0;
	struct causal_location *location = &profile->locations[number];
	struct run_samples *before = &reader->run_samples[number];
	location->samples += count - (before->run == profile->run_count ? before->count : 0);
	*before = (struct run_samples){ profile->run_count, count };
	if (!location->function)
		location->function = xstrdup(json_as_string(field(reader, "function")));
	return true;
}

static bool read_experiment(struct reader *reader)
{
	struct causal_experiment read = { .run = reader->profile->run_count,
					  .speedup = NAN,
					  .duration_ns = NAN };
	const char *name;
	double placebo = 0;
	if (!read_name(reader, "selected", &name) ||
	    !read_number(reader, "speedup", 0, &read.speedup) ||
	    !read_number(reader, "duration", -NUMBER_LIMIT, &read.duration_ns) ||
	    !read_number(reader, "selected-samples", 0, &read.samples) ||
	    !read_number(reader, "all-samples", 0, &read.all_samples) ||
	    !read_number(reader, "placebo", 0, &placebo))
		return false;
	read.is_placebo = placebo > 0;
	read.speedup = read.is_placebo ? fmin(placebo, 1) : read.speedup;
	if (read.speedup > 1)
		return REFUSE(reader, "'speedup' is a fraction from 0 to 1, not %g", read.speedup);
	/* Coz prints it unsigned, also when it has counted more delay than time has passed. */
	reader->in_experiment = true;
	reader->is_left_out = read.duration_ns >= 0x1p63;
	reader->profile->wrapped_count += reader->is_left_out;
	if (reader->is_left_out)
		return true;
	read.delay_ns = read.samples * read.speedup * COZ_PERIOD_NS;
	if (!read_number(reader, "delay", 0, &read.delay_ns))
		return false;
	read.span_ns = read.duration_ns + read.delay_ns;
	if (!read_number(reader, "span", 0, &read.span_ns) ||
	    !read_number(reader, "queued", 0, &read.queued_ns))
		return false;
	read.location = causal_profile_location(reader->profile, name);
	causal_profile_add_experiment(reader->profile, read);
	return true;
}

static bool add_reading(struct reader *reader, struct causal_reading reading, bool is_latency)
{
	const char *name;
	if (!read_name(reader, "name", &name))
		return false;
	if (!reader->in_experiment)
		return REFUSE(reader, "the point '%.100s' follows no experiment", name);
	if (reader->is_left_out)
		return true;
	reading.point = causal_profile_point(reader->profile, name, is_latency);
	if (reading.point == CAUSAL_POINT_LIMIT)
		return REFUSE(reader, "more than the limit of %d points", CAUSAL_POINT_LIMIT);
	causal_profile_add_reading(reader->profile, reading);
	return true;
}

static bool read_throughput(struct reader *reader)
{
	struct causal_reading reading = { .visits = NAN };
	return read_number(reader, "delta", 0, &reading.visits) &&
	       add_reading(reader, reading, false);
}

static bool read_latency(struct reader *reader)
{
	struct causal_reading reading = { .visits = NAN, .arrivals = NAN, .in_flight = NAN };
	double scale = 1;
	if (!read_number(reader, "arrivals", 0, &reading.arrivals) ||
	    !read_number(reader, "departures", 0, &reading.visits) ||
	    !read_number(reader, "difference", -NUMBER_LIMIT, &reading.in_flight) ||
	    !read_number(reader, "difference-scale", 1, &scale))
		return false;
	if (reading.in_flight >= 0x1p63)
		reading.in_flight -= 0x1p64;
	reading.in_flight /= scale;
	return add_reading(reader, reading, true);
}

static const struct {
	const char *type;
	bool (*read)(struct reader *reader);
	bool ends_in_a_result;
} record_types[] = {
	{ "startup", read_startup },
	{ "shutdown", read_shutdown },
	{ "runtime", read_runtime },
	{ "samples", read_samples },
	{ "experiment", read_experiment },
	{ "throughput-point", read_throughput, true },
	{ "progress-point", read_throughput, true },
	{ "latency-point", read_latency, true },
};

static bool read_line(struct reader *reader)
{
	struct lines *lines = &reader->lines;
	if (lines->number > CAUSAL_RECORD_LIMIT)
		return REFUSE(reader, "more than the limit of %d lines", CAUSAL_RECORD_LIMIT);
	if (memchr(lines->line, '\0', lines->length))
		return REFUSE(reader, "%s", "a NUL byte: a Coz profile is text in UTF-8");
	if (strchr(lines->line, '\r'))
		return REFUSE(reader, "%s", "a carriage return: lines must end in LF or CRLF");
	char *line = trim(lines->line);
	if (!*line)
		return true;
	bool is_json = *line == '{';
	AUTO_JSON json_object *record =
		is_json ? json_parse(line, strlen(line), lines->path, lines->number, reader->error)
			: split_fields(line);
	if (!record)
		return false;
	reader->record = record;
	const char *type = json_get_string_or(record, "type", "");
	for (size_t i = 0; i < COUNT_OF(record_types); i++) {
		if (!key_equal(type, record_types[i].type))
			continue;
		if (lines->cut && !is_json && record_types[i].ends_in_a_result)
			return REFUSE(reader, "%s", "the line's last number may have lost digits");
		return record_types[i].read(reader);
	}
	return REFUSE(reader,
		      "'%.60s' is no record of a Coz profile, such as 'startup' or 'experiment', "
		      "with a tab before each key=value",
		      type);
}

bool causal_profile_read(struct causal_profile *profile, const char *path, struct error *error)
{
	AUTO_ERROR struct error failure = { 0 };
	struct reader reader = { .profile = profile, .error = &failure };
	bool going = lines_open(&reader.lines, path, CAUSAL_LINE_LIMIT, &failure);
	while (going && lines_next(&reader.lines, &failure)) {
		going = read_line(&reader);
		/* A profiler that is killed stops in the middle of a line. */
		if (!going && reader.lines.cut && profile->experiment_count) {
			profile->cut_line = reader.lines.number;
			error_clear(&failure);
		}
	}
	lines_close(&reader.lines);
	free(reader.run_samples);
	return !failure.message || error_set(error, "%s", failure.message);
}
