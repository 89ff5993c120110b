/* Both forms have the same rows and nearly the same keys, so one function writes each row. */
#include <inttypes.h>

#include "lib/base/file.h"
#include "lib/base/json.h"
#include "plugins/memory/report/report.h"

#define REPORT_SCHEMA "tracy.memory/v1"

const char *const report_anomaly_names[ANOMALY_COUNT] = {
	[UNMATCHED_FREES] = "unmatched_frees",
	[DUPLICATE_ALLOCATIONS] = "duplicate_allocations",
	[TIMESTAMP_REGRESSIONS] = "timestamp_regressions",
	[UNTRACKED_ALLOCATIONS] = "untracked_allocations",
	[SIZE_MISMATCHES] = "size_mismatches",
};

struct page {
	FILE *file;
	bool is_json;
};

static void begin_row(struct page page, const char *kind, const char *text_opening)
{
	if (page.is_json)
		fprintf(page.file, "{\"schema\":\"" REPORT_SCHEMA "\",\"kind\":\"%s\"", kind);
	else
		fputs(text_opening, page.file);
}

static void end_row(struct page page)
{
	fputs(page.is_json ? "}\n" : "\n", page.file);
}

static void put_json(struct page page, const char *key, const char *json)
{
	fprintf(page.file, page.is_json ? ",\"%s\":%s" : " %s=%s", key, json);
}

static void put_number(struct page page, const char *key, uint64_t number)
{
	fprintf(page.file, page.is_json ? ",\"%s\":%" PRIu64 : " %s=%" PRIu64, key, number);
}

static void put_word(struct page page, const char *key, const char *word)
{
	fprintf(page.file, page.is_json ? ",\"%s\":\"%s\"" : " %s=%s", key, word);
}

static void put_string(struct page page, const char *key, const char *string)
{
	AUTO_JSON json_object *value = json_string(string);
	put_json(page, key, json_line(value));
}

static void put_bool(struct page page, const char *key, bool value)
{
	put_json(page, key, value ? "true" : "false");
}

static void put_bytes(struct page page, const struct figures *figures)
{
	put_number(page, "right_censored_allocations", figures->live_blocks);
	put_number(page, "live_bytes", figures->live_bytes);
	put_number(page, "high_water_live_bytes", figures->high_water_bytes);
	put_number(page, "high_water_time_ns", figures->high_water_ns);
	put_number(page, "allocated_bytes", figures->allocated_bytes);
	put_number(page, "freed_bytes", figures->freed_bytes);
}

static void put_anomalies(struct page page, const struct figures *figures)
{
	for (size_t i = 0; i < ANOMALY_COUNT; i++)
		put_number(page, report_anomaly_names[i], figures->anomalies[i]);
}

static const char *lifetime_evidence(const struct findings *findings)
{
	const struct figures *totals = &findings->totals[CLASS_MALLOC];
	bool complete = findings->integrity.status == INTEGRITY_COMPLETE && !totals->live_blocks;
	for (size_t i = 0; i < ANOMALY_COUNT; i++)
		complete &= !totals->anomalies[i];
	return complete ? "complete" : "partial";
}

/* In JSON it is the summary's last member, and in text a line of its own. */
static void write_integrity(struct page page, const struct findings *findings)
{
	const struct integrity *integrity = &findings->integrity;
	fprintf(page.file,
		page.is_json ? ",\"capture_integrity\":{\"status\":\"%s\""
			     : "\ntracy capture_integrity=%s",
		integrity_name(integrity->status));
	put_number(page, "event_count", integrity->events);
	put_number(page, "sequence_gap_count", integrity->gaps);
	put_number(page, "missing_sequence_event_count", integrity->missing_events);
	put_number(page, "sequence_regression_count", integrity->regressions);
	put_number(page, "unsequenced_event_count", integrity->unsequenced_events);
	put_string(page, "message", integrity_message(integrity->status));
	put_json(page, "flight_report",
		 findings->flight_report == NO_NUMBER
			 ? "null"
			 : findings_text(findings, findings->flight_report));
	if (page.is_json)
		fputc('}', page.file);
}

static void write_summary(struct page page, const struct report *report)
{
	const struct findings *findings = report->findings;
	const struct figures *totals = &findings->totals[CLASS_MALLOC];
	begin_row(page, "summary", "tracy memory");
	put_number(page, "names", report->names);
	put_number(page, "allocations", totals->allocations);
	put_number(page, "frees", totals->frees);
	put_number(page, "completed_lifetimes", totals->completed_lifetimes);
	put_number(page, "lifetime_samples", totals->lifetimes.samples);
	put_bytes(page, totals);
	put_anomalies(page, totals);
	if (page.is_json)
		put_number(page, "duration_ns", findings_age_ns(findings, findings->start_ns));
	put_word(page, "lifetime_population", "completed");
	put_word(page, "lifetime_evidence", lifetime_evidence(findings));
	if (!page.is_json)
		put_number(page, "duration_ns", findings_age_ns(findings, findings->start_ns));
	put_word(page, "sort", report->sort);
	write_integrity(page, findings);
	end_row(page);
}

static uint64_t mean(uint64_t total, uint64_t count)
{
	return count ? total / count : 0;
}

static void write_pool(struct page page, const struct pool_row *row)
{
	const struct figures *pool = &row->pool->figures;
	const struct lifetimes *lifetimes = &pool->lifetimes;
	begin_row(page, "memory", "memory");
	put_string(page, "name", row->name);
	put_number(page, "allocations", pool->allocations);
	put_number(page, "frees", pool->frees);
	put_bytes(page, pool);
	put_number(page, "mean_alloc_bytes", mean(pool->allocated_bytes, pool->allocations));
	put_number(page, "max_alloc_bytes", pool->max_alloc_bytes);
	put_number(page, "completed_lifetimes", pool->completed_lifetimes);
	put_number(page, "lifetime_samples", lifetimes->samples);
	put_number(page, "lifetime_total_ns", lifetimes->total_ns);
	put_number(page, "lifetime_mean_ns", mean(lifetimes->total_ns, lifetimes->samples));
	put_number(page, "lifetime_min_ns", lifetimes->min_ns);
	put_number(page, "lifetime_p50_ns", lifetimes->percentiles_ns[LIFETIME_P50]);
	put_number(page, "lifetime_p90_ns", lifetimes->percentiles_ns[LIFETIME_P90]);
	put_number(page, "lifetime_p99_ns", lifetimes->percentiles_ns[LIFETIME_P99]);
	put_number(page, "lifetime_max_ns", lifetimes->max_ns);
	put_anomalies(page, pool);
	put_number(page, "last_event_ns", pool->last_event_ns);
	if (row->pool->class == CLASS_MARKED)
		put_bool(page, "marked", true);
	end_row(page);
}

static void begin_block(struct page page, const char *kind, const struct occurrence_row *row)
{
	begin_row(page, kind, kind);
	put_string(page, "name", row->name);
	put_number(page, "address", row->occurrence->address);
	put_number(page, "size", row->occurrence->size);
}

static void end_block(struct page page, const struct occurrence *block)
{
	if (block->process)
		put_number(page, "process", block->process);
	if (block->heap)
		put_number(page, "heap", block->heap);
	end_row(page);
}

static void write_lifetime(struct page page, const struct occurrence_row *row)
{
	const struct occurrence *block = row->occurrence;
	begin_block(page, "lifetime", row);
	put_number(page, "reported_free_size", block->reported_size);
	put_bool(page, "size_match", !block->reported_size || block->reported_size == block->size);
	put_number(page, "allocation_thread", block->allocation_thread);
	put_number(page, "free_thread", block->free_thread);
	put_number(page, "allocated_ns", block->allocated_ns);
	put_number(page, "freed_ns", block->freed_ns);
	put_number(page, "lifetime_ns", block->weight);
	if (page.is_json || block->regressed)
		put_bool(page, "valid_time", !block->regressed);
	end_block(page, block);
}

static void write_live(struct page page, const struct occurrence_row *row,
		       const struct findings *findings)
{
	const struct occurrence *block = row->occurrence;
	begin_block(page, "live", row);
	put_number(page, "allocated_ns", block->allocated_ns);
	put_number(page, "age_ns", findings_age_ns(findings, block->allocated_ns));
	put_number(page, "thread", block->allocation_thread);
	end_block(page, block);
}

static void put_estimates(struct page page, const struct figures *figures)
{
	put_number(page, "allocations", figures->allocations);
	put_number(page, "allocated_bytes", figures->allocated_bytes);
	put_number(page, "live_bytes", figures->live_bytes);
	put_number(page, "high_water_live_bytes", figures->high_water_bytes);
	end_row(page);
}

/* The blocks that were sampled are mostly large ones, so their lifetimes would mislead. */
static void write_sampled(struct page page, const struct report *report)
{
	begin_row(page, "sampled_summary", "tracy memory sampled");
	put_number(page, "sample_bytes", report->findings->sample_bytes);
	put_estimates(page, &report->findings->totals[CLASS_MALLOC]);
	VECTOR_EACH(row, report->pools) {
		begin_row(page, "sampled_memory", "sampled_memory");
		put_string(page, "name", row->name);
		put_estimates(page, &row->pool->figures);
	}
}

bool report_write(const struct report *report, enum report_form form, const char *path,
		  struct error *error)
{
	struct page page = { fopen(path, "we"), form == REPORT_JSONL };
	if (!page.file)
		return error_errno(error, "cannot write %s", path);
	if (report->findings->sample_bytes) {
		write_sampled(page, report);
		return file_close(page.file, path, error);
	}
	write_summary(page, report);
	VECTOR_EACH(row, report->pools)
		write_pool(page, row);
	VECTOR_EACH(row, report->lifetimes.rows)
		write_lifetime(page, row);
	VECTOR_EACH(row, report->live.rows)
		write_live(page, row, report->findings);
	return file_close(page.file, path, error);
}
