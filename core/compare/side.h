/* One side of a comparison: a record, and what its lanes say about their figures. */
#ifndef CORE_COMPARE_SIDE_H
#define CORE_COMPARE_SIDE_H

#include "core/compare/verdict.h"
#include "core/record/record.h"
#include "core/record/summary.h"

struct side {
	const struct record *record;
	const char *name; /* of the variant, or of the run */
	const char *directory; /* the run's */
	struct {
		struct side_summary {
			const struct record_capture *capture;
			struct lane_summary *summary;
		} * items;
		size_t count;
	} summaries; /* as they are read; rows borrow from them */
};

void side_free(struct side *side);
#define AUTO_SIDE CLEANUP(side_free)

/* NULL unless the lane's capture is usable and its summary can be read. */
const struct lane_summary *side_summary(struct side *side, const char *lane);
/* Whether the lane means this metric of its summary to be gated. */
bool summary_gates(const struct lane_summary *summary, const struct summary_metric *metric);
/* Whether one execution is enough for this metric of the lane's summary. */
bool side_count_repeats(struct side *side, const char *lane, const struct summary_metric *metric);
/* Whether it is run by a shell, or the lane saw more than one process or program. */
bool side_runs_several_programs(struct side *side, const char *lane);

/* These accept NULL. */
bool capture_is_usable(const struct record_capture *capture);
bool capture_has_failed_execution(const struct record_capture *capture);
/* False if the metric varied between the lane's executions more than an exact count may. */
bool capture_repeats(const struct record_capture *capture, const char *metric);
/* A usable capture's metric in each of the lane's runs. The caller frees the values. */
struct sample capture_sample(const struct record_capture *capture, const char *metric);
struct sample sample_copy(const struct number_list *values);

#endif
