/* LANE.summary.json (profrun.summary/v1): a lane's results, in the shapes that every view knows. */
#ifndef CORE_RECORD_SUMMARY_H
#define CORE_RECORD_SUMMARY_H

#include "core/record/capture.h"

/* The flags are those of enum profrun_better. */
struct summary_metric {
	char *name;
	double value, low, high;
	char *unit; /* never NULL */
	enum profrun_better better; /* only the direction */
	bool exact, gated, partial, upper_bound;
	unknown_keys *unknown;
};

struct summary_column {
	char *name; /* never NULL */
	char *unit; /* NULL for text */
	enum profrun_better better;
	bool exact, gated, partial, upper_bound;
	unknown_keys *unknown;
};

struct column_list {
	struct summary_column *items;
	size_t count;
};

struct summary_cell {
	char *text; /* NULL unless it is text */
	double number; /* NaN unless it is a number */
	uint64_t whole; /* if not 0, the same number exactly */
};

struct summary_row {
	struct summary_cell *items; /* see summary_row_cell */
	size_t count;
};

struct summary_table {
	char *name;
	struct column_list columns;
	struct {
		struct summary_row *items;
		size_t count;
	} rows;
	unknown_keys *unknown;
};

struct summary_point {
	double x, y, low, high;
};

struct summary_curve {
	char *name;
	struct {
		struct summary_point *items;
		size_t count;
	} points;
};

struct summary_series {
	char *name;
	char *x_unit, *y_unit; /* never NULL */
	char *x_name, *y_name;
	struct {
		struct summary_curve *items;
		size_t count;
	} curves;
	unknown_keys *unknown;
};

struct summary_profile {
	char *name;
	struct column_list columns;
	char *path; /* relative to the run's folder */
	int64_t size_bytes; /* as written; 0 if unknown */
	unknown_keys *unknown;
};

/* The last three are as in struct timeline. */
struct summary_timeline {
	char *name;
	char *path; /* relative to the run's folder */
	int64_t size_bytes, events;
	int64_t duration_ns, left_out, whole_from_ns;
	unknown_keys *unknown;
};

struct lane_summary {
	char *lane; /* never NULL; stored as "kind" */
	enum capture_state state;
	struct caveat_list caveats;
	struct strlist headline, findings;
	struct pairs titles; /* words for columns, by their names */
	struct {
		struct summary_metric *items;
		size_t count;
	} metrics;
	struct {
		struct summary_table *items;
		size_t count;
	} tables;
	struct {
		struct summary_series *items;
		size_t count;
	} series;
	struct {
		struct summary_profile *items;
		size_t count;
	} profiles;
	struct {
		struct summary_timeline *items;
		size_t count;
	} timelines;
	unknown_keys *unknown;
};

extern const struct codec lane_summary_codec, summary_column_codec;

struct lane_summary *lane_summary_new(void) NEVER_NULL;
void lane_summary_free(struct lane_summary *summary); /* accepts NULL */

static inline void cleanup_lane_summary(struct lane_summary **summary)
{
	lane_summary_free(*summary);
}
#define AUTO_LANE_SUMMARY CLEANUP(cleanup_lane_summary)

struct lane_summary *lane_summary_read(const char *path, struct error *error);
bool lane_summary_write(const char *path, const struct lane_summary *summary, struct error *error);
struct json_object *lane_summary_to_json(const struct lane_summary *summary);

/* Each gives NULL if there is none of that name, or no summary. */
struct summary_metric *summary_find_metric(const struct lane_summary *summary, const char *name);
struct summary_profile *summary_find_profile(const struct lane_summary *summary, const char *name);

/* A stored row may be shorter than its table. The cells that it lacks are empty. */
const struct summary_cell *summary_row_cell(const struct summary_row *row, size_t column)
	NEVER_NULL;

#endif
