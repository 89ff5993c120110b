/* What one lane made of one workload, as the record holds it. The results are in its summary. */
#ifndef CORE_RECORD_CAPTURE_H
#define CORE_RECORD_CAPTURE_H

#include "core/record/caveat.h"
#include "core/record/execution.h"

enum capture_state {
	CAPTURE_UNKNOWN, /* a later release's */
	CAPTURE_SUMMARY_WRITTEN, /* the only state whose figures can be used */
	CAPTURE_TOOL_MISSING,
	CAPTURE_TOOL_FAILED,
	CAPTURE_EVIDENCE_INVALID,
};

/* How much the lane slowed the workload. */
struct capture_perturbation {
	double ratio, low, high, confidence;
	/* NO_INTEGER without control executions. */
	int64_t pairs, control_structured_rows, control_structured_parse_errors;
	struct execution_list control_executions;
	unknown_keys *unknown;
};

struct record_capture {
	char *lane; /* never NULL; stored as "kind" */
	char *tool, *tool_version, *lane_version;
	enum capture_state state;
	struct caveat_list caveats; /* in a failing state, the first is the reason */
	struct pairs options; /* each value as JSON text: 64, true, "heap" */
	char *capture_path, *summary_path, *log_path;
	struct strlist argv;
	struct execution_list executions;
	struct number_map metrics; /* of the last run; empty in a failing state */
	struct number_list_map metric_runs; /* empty if the lane ran once */
	int64_t summary_run; /* which of those runs the summary is from, or NO_INTEGER */
	struct strlist
		unrepeated; /* exact metrics that a discarded second execution contradicted */
	struct capture_perturbation perturbation;
	bool side_by_side;
	bool gates_nothing; /* as its lane declares; only set where no summary can show it */
	unknown_keys *unknown;
};

struct capture_list {
	struct record_capture *items;
	size_t count;
};

extern const struct codec capture_codec, capture_state_codec;

struct record_capture *record_capture_new(void) NEVER_NULL;
void record_capture_free(struct record_capture *capture); /* accepts NULL */

static inline void cleanup_record_capture(struct record_capture **capture)
{
	record_capture_free(*capture);
}
#define AUTO_RECORD_CAPTURE CLEANUP(cleanup_record_capture)

const char *record_capture_state_name(const struct record_capture *capture) NEVER_NULL;
const struct record_caveat *
record_capture_reason(const struct record_capture *capture); /* or NULL */
/* Stores an option with JSON's types. `whole` and `real` are its value, where it is a number. */
void record_capture_add_option(struct record_capture *capture, const struct pair *option,
			       enum profrun_type type, int64_t whole, double real);
void record_capture_clear_perturbation(struct record_capture *capture);

/* Takes the capture over, in place of any of the same lane. Gives where it is now. */
struct record_capture *capture_list_put(struct capture_list *list, struct record_capture *capture)
	NEVER_NULL;
void capture_list_free(struct capture_list *list);

#endif
