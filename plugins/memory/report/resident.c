/* The resident set at its peak: by kind, by stack and in words. */
#include "lib/base/file.h"
#include "lib/base/units.h"
#include "plugins/memory/report/naming.h"
#include "plugins/memory/report/results.h"

#define BYTES(number) units_format((double)(number), "bytes").text

const char *const resident_kind_names[RESIDENT_KINDS] = { "heap", "allocator",	"mapped",
							  "file", "stack",	"static",
							  "code", "unexplained" };

struct resident_point results_resident_peak(const struct findings *findings)
{
	/* The kernel's count is kept by CPU, and is off by a little. */
	enum { COUNTING_ERROR_BYTES = 512 << 10 };
	struct resident_point peak = findings->resident_peak;
	uint64_t missed =
		larger(findings->resident_high_water_bytes, peak.total_bytes) - peak.total_bytes;
	if (missed > COUNTING_ERROR_BYTES) {
		peak.total_bytes += missed;
		peak.bytes[RESIDENT_UNEXPLAINED] += missed;
	}
	return peak;
}

/* The frame that says what the bytes are. NULL for those that the stack itself asked for. */
static char *leaf_of(const struct findings *findings, const struct resident_part *part)
{
	static const char *const uses[] = { [USE_PADDING] = "[headers and padding]",
					    [USE_PINNED] = "[free but pinned]",
					    [USE_IDLE] = "[kept by the allocator]" };
	if (part->use)
		return xstrdup(uses[part->use]);
	if (part->file != NO_NUMBER)
		return xasprintf("[%s: %s]", resident_kind_names[part->kind],
				 path_base(findings_text(findings, part->file)));
	return part->stack == NO_NUMBER ? xasprintf("[%s]", resident_kind_names[part->kind]) : NULL;
}

static void write_profile(const struct results *results, uint64_t missed_bytes)
{
	static const struct profrun_column columns[] = {
		{ "resident_bytes", "bytes", PROFRUN_LOWER }, { NULL }
	};
	profrun_job *job = results->job;
	profrun_set *profile = job->profile(job, "resident", columns);
	/* By kind, since a change of label costs more than a sample. */
	for (enum resident_kind kind = 0; kind < RESIDENT_KINDS; kind++) {
		job->label(profile, "kind", resident_kind_names[kind]);
		VECTOR_EACH(part, results->findings->resident_parts) {
			if (part->kind != kind)
				continue;
			AUTO_FREE char *leaf = leaf_of(results->findings, part);
			stack_builder_sample(results->stacks, profile, part->stack, leaf,
					     &(int64_t){ (int64_t)part->bytes }, 1);
		}
	}
	if (missed_bytes)
		stack_builder_sample(results->stacks, profile, NO_NUMBER, "[between snapshots]",
				     &(int64_t){ (int64_t)missed_bytes }, 1);
}

static void write_table(profrun_job *job, const struct resident_point *peak)
{
	static const struct profrun_column columns[] = { { "kind" },
							 { "resident_bytes", "bytes",
							   PROFRUN_LOWER },
							 { "share", "ratio" },
							 { NULL } };
	profrun_set *table = job->table(job, "resident", columns);
	for (enum resident_kind kind = 0; kind < RESIDENT_KINDS; kind++) {
		const struct profrun_cell cells[] = { { .text = resident_kind_names[kind] },
						      { .whole = peak->bytes[kind] },
						      { .number = (double)peak->bytes[kind] /
								  (double)peak->total_bytes } };
		job->row(table, cells, COUNT_OF(cells));
	}
}

/* The parts of one kind and use that have one site, or one file. */
struct cause {
	enum resident_kind kind;
	enum allocator_use use;
	struct site_name name;
	uint64_t bytes;
};

static int compare_causes(const void *first, const void *second)
{
	const struct cause *a = first, *b = second;
	return order_of(a->kind, b->kind) ?: order_of(a->use, b->use) ?: strcmp(a->name.function ?: "", b->name.function ?: "") ?: strcmp(a->name.inlined ?: "", b->name.inlined ?: "");
}

static struct cause find_largest_cause(const struct results *results,
				       const struct resident_point *peak)
{
	const struct findings *findings = results->findings;
	AUTO_FREE struct cause *causes =
		xcalloc(findings->resident_parts.count + 1, sizeof *causes);
	size_t count = 0;
	VECTOR_EACH(part, findings->resident_parts) {
		struct site_name name = { 0 };
		if (part->file != NO_NUMBER)
			name.function = path_base(findings_text(findings, part->file));
		else if (part->stack != NO_NUMBER)
			name = naming_site(results->job, findings, part->stack);
		causes[count++] = (struct cause){ part->kind, part->use, name, part->bytes };
	}
	causes[count++] =
		(struct cause){ RESIDENT_UNEXPLAINED,
				.bytes = peak->total_bytes - findings->resident_peak.total_bytes };
	qsort(causes, count, sizeof *causes, compare_causes);
	struct cause largest = causes[0];
	for (size_t i = 1; i < count; i++) {
		if (compare_causes(&causes[i - 1], &causes[i]) == 0)
			causes[i].bytes += causes[i - 1].bytes;
		if (causes[i].bytes > largest.bytes)
			largest = causes[i];
	}
	return largest;
}

static const char *phrase_of(const struct cause *cause)
{
	static const char *const named[RESIDENT_KINDS] = { [RESIDENT_HEAP] =
								   "is in live blocks from",
							   [RESIDENT_MAPPED] = "was mapped by",
							   [RESIDENT_FILE] = "is pages of the file",
							   [RESIDENT_STATIC] = "is static data of",
							   [RESIDENT_CODE] =
								   "is code and constants of" };
	static const char *const unnamed[RESIDENT_KINDS] = {
		"is in live blocks", "is free memory that the allocator keeps",
		"is mapped memory",  "is pages of files",
		"is stacks",	     "is static data",
		"is code",	     "is unexplained"
	};
	if (!cause->name.function)
		return unnamed[cause->kind];
	if (cause->kind == RESIDENT_ALLOCATOR)
		return cause->use == USE_PINNED ? "is free but pinned by"
						: "is the allocator's padding of blocks from";
	return named[cause->kind] ?: "is from";
}

static void say_largest_cause(const struct results *results, const struct resident_point *peak)
{
	struct cause cause = find_largest_cause(results, peak);
	AUTO_TEXT struct text name = { 0 };
	if (cause.name.function)
		text_addf(&name, " `%s`", cause.name.function);
	if (cause.name.inlined)
		text_addf(&name, " (through `%s`)", cause.name.inlined);
	results->job->finding(results->job, "%s resident: %s %s%s", BYTES(peak->total_bytes),
			      BYTES(cause.bytes), phrase_of(&cause), text_string(&name));
}

void results_write_resident(const struct results *results)
{
	profrun_job *job = results->job;
	const struct findings *findings = results->findings;
	struct resident_point peak = results_resident_peak(findings);
	if (!results_know_resident_set(findings) || peak.total_bytes > INT64_MAX)
		return;
	job->metric(job, "resident_peak_bytes", (double)peak.total_bytes, "bytes",
		    PROFRUN_LOWER | (results_count_flags(job, findings) & PROFRUN_PARTIAL));
	job->headline(job, "resident_peak_bytes");
	write_table(job, &peak);
	write_profile(results, peak.total_bytes - findings->resident_peak.total_bytes);
	say_largest_cause(results, &peak);
}
