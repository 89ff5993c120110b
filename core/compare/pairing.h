/* Two records side by side, and the rows that they give. */
#ifndef CORE_COMPARE_PAIRING_H
#define CORE_COMPARE_PAIRING_H

#include "core/compare/verdict.h"
#include "core/record/record.h"

struct side {
	const json_object *record;
	const char *name; /* of the variant, or of the run */
	const char *directory; /* the run's */
	json_object *summaries; /* by lane, as they are read; rows borrow from them */
};

/* The gate and the thresholds are those in the candidate's record. */
struct pairing {
	struct side baseline, candidate;
	bool paired, trusts_unpaired;
	size_t first_row, end_row; /* its part of the rows, once they are added */
};

struct pairing pairing_of_variants(const json_object *baseline, const json_object *candidate,
				   const char *run_directory);
void pairing_free(struct pairing *pairing);
#define AUTO_PAIRING CLEANUP(pairing_free)

/* Each adds rows that are measured, but not yet decided. */
void pairing_add_timed(struct pairing *pairing, struct verdict_rows *rows);
void pairing_add_lane(struct pairing *pairing, const char *lane, struct verdict_rows *rows);
/* Both of those, and a row for whatever the gate names and neither side has. */
void pairing_add_all(struct pairing *pairing, struct verdict_rows *rows);

/* NULL unless the lane's capture is usable and its summary can be read. Borrowed. */
json_object *side_summary(struct side *side, const char *lane);
/* The `metrics` of each benchmark row, by its name. The caller owns it. */
json_object *side_benchmarks(const struct side *side);
/* A usable capture's metric in each of the lane's runs. The caller frees the values. */
struct sample capture_sample(const json_object *capture, const char *metric);
bool capture_has_failed_execution(const json_object *capture);
bool capture_has_caveat(const json_object *capture, const char *kind);
/* Whether a name in a gate, threshold or budget means this metric. */
bool metric_is_named(const char *name, const char *lane, const char *benchmark, const char *metric);

#endif
