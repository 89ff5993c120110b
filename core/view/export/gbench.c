/* Google Benchmark's JSON. A workload is a benchmark, and each timed execution a repetition. */
#include <math.h>

#include "core/view/export/export.h"
#include "lib/base/clock.h"
#include "lib/base/json.h"
#include "lib/stats/describe.h"

struct writer {
	FILE *out;
	size_t entry_count, family_count;
};

struct repetitions {
	double *real, *cpu;
	size_t count;
};

static void repetitions_free(struct repetitions *times)
{
	free(times->real);
	free(times->cpu);
}

static void add_repetition(struct repetitions *times, double real, double cpu)
{
	if (isnan(real) || isnan(cpu))
		return;
	times->cpu = array_grow(times->cpu, times->count, sizeof *times->cpu);
	times->cpu[times->count] = cpu;
	*ARRAY_ADD(times->real, times->count) = real;
}

static json_object *entry_new(const struct writer *writer, const char *run_name,
			      const char *aggregate, size_t repetitions)
{
	json_object *entry = json_object_new_object();
	AUTO_FREE char *name =
		aggregate ? xasprintf("%s_%s", run_name, aggregate) : xstrdup(run_name);
	json_set_string(entry, "name", name);
	json_set_int(entry, "family_index", (int64_t)writer->family_count);
	json_set_int(entry, "per_family_instance_index", 0);
	json_set_string(entry, "run_name", run_name);
	json_set_string(entry, "run_type", aggregate ? "aggregate" : "iteration");
	json_set_int(entry, "repetitions", (int64_t)repetitions);
	json_set_int(entry, "threads", 1);
	json_set_int(entry, "iterations", aggregate ? (int64_t)repetitions : 1);
	if (aggregate) {
		json_set_string(entry, "aggregate_name", aggregate);
		json_set_string(entry, "aggregate_unit", "time");
	}
	return entry;
}

static void write_entry(struct writer *writer, json_object *entry, double real, double cpu)
{
	json_set_number(entry, "real_time", real);
	json_set_number(entry, "cpu_time", cpu);
	json_set_string(entry, "time_unit", "ns");
	fprintf(writer->out, "%s\n%s", writer->entry_count++ ? "," : "", json_line(entry));
	json_object_put(entry);
}

static void write_family(struct writer *writer, const char *name, struct repetitions *times)
{
	size_t count = times->count;
	for (size_t i = 0; i < count; i++) {
		json_object *entry = entry_new(writer, name, NULL, count);
		json_set_int(entry, "repetition_index", (int64_t)i);
		write_entry(writer, entry, times->real[i], times->cpu[i]);
	}
	if (count > 1) {
		struct description real = stats_describe(times->real, count);
		struct description cpu = stats_describe(times->cpu, count);
		write_entry(writer, entry_new(writer, name, "mean", count), real.mean, cpu.mean);
		write_entry(writer, entry_new(writer, name, "median", count), real.median,
			    cpu.median);
		write_entry(writer, entry_new(writer, name, "stddev", count), real.stddev,
			    cpu.stddev);
	}
	writer->family_count += count > 0;
}

/* "index/size:1000/new". With one variant selected its name is dropped, so that two exports can be
 * compared with each other. */
static char *benchmark_name(const struct record *record, const struct selection *selection)
{
	struct text name = { 0 };
	text_add(&name, record->name);
	EACH(param, record->params)
		text_addf(&name, "/%s:%s", param->name, param->value);
	if (record->variant && !selection->variant)
		text_addf(&name, "/%s", record->variant);
	return text_take(&name);
}

/* The format needs both times, which only a row that came from Google Benchmark has. */
static bool write_own_row(struct writer *writer, const char *workload,
			  const struct record_benchmark *row)
{
	const struct record_metric *real = metric_list_find(&row->metrics, "real_time");
	const struct record_metric *cpu = metric_list_find(&row->metrics, "cpu_time");
	CLEANUP(repetitions_free) struct repetitions times = { 0 };
	for (size_t i = 0; real && cpu && i < real->values.count && i < cpu->values.count; i++)
		add_repetition(&times, real->values.items[i], cpu->values.items[i]);
	AUTO_FREE char *name = xasprintf("%s/%s", workload, row->name);
	write_family(writer, name, &times);
	return times.count > 0;
}

static void write_record(struct writer *writer, struct export_source *source,
			 const struct record *record)
{
	AUTO_FREE char *name = benchmark_name(record, source->selection);
	CLEANUP(repetitions_free) struct repetitions times = { 0 };
	EACH(execution, record->executions)
		add_repetition(&times, execution->wall_ns,
			       execution->user_ns + execution->system_ns);
	write_family(writer, name, &times);

	bool whole = true;
	EACH(row, record->benchmarks)
		whole &= write_own_row(writer, name, row);
	AUTO_FREE char *label = label_of_record(record);
	if (!whole)
		caveat_groups_add(
			&source->notes, label, NULL, "left_out",
			"This format needs a real and a CPU time, so benchmark rows without both "
			"were left out. --format csv has every row.");
}

static json_object *context_of(const struct run_info *info)
{
	json_object *context = json_object_new_object();
	struct run_host *host = origin_shared_host(info);
	time_t started = info->started_unix_ns / NS_PER_S;
	struct tm parts;
	char date[40];
	if (started && gmtime_r(&started, &parts) &&
	    strftime(date, sizeof date, "%FT%T+00:00", &parts))
		json_set_string(context, "date", date);
	if (host->hostname)
		json_set_string(context, "host_name", host->hostname);
	json_set_string(context, "executable", PACKAGE_NAME);
	json_set_number(context, "num_cpus", host->cpu_count ? (double)host->cpu_count : NAN);
	run_host_free(host);
	return context;
}

bool export_gbench(FILE *out, struct export_source *source, struct error *error)
{
	struct writer writer = { .out = out };
	AUTO_JSON json_object *context = context_of(&source->run->run_info);
	fprintf(out, "{\"context\":%s,\n\"benchmarks\":[", json_line(context));
	EACH_SELECTED(record, source->selection, source->run, error)
		if (source_accepts_times(source, record))
			write_record(&writer, source, record);
	if (error->message)
		return false;
	fputs("\n]}\n", out);
	return true;
}
