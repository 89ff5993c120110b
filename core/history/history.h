/* Figures over many commits, and where they changed. It prints nothing by itself.
 *
 *     stored.c    reads stored runs into series, and orders them by commit
 *     detect.c    finds their changes, with steps.c, which knows only numbers
 *     measured.c  fills in the same from paired comparisons of commits
 *     print.c, document.c   the terminal; JSON, CSV and the page
 *
 * Only one number is kept of each figure in each run. Every point has a setting: all that is known
 * to move a figure other than the commit. Points are only ever compared within one setting. */
#ifndef CORE_HISTORY_HISTORY_H
#define CORE_HISTORY_HISTORY_H

#include "core/record/caveat.h"
#include "core/view/selection.h"
#include "lib/base/intern.h"

#define HISTORY_ERROR_RATE 0.05

/* A stored run, or a commit that was measured. */
struct history_run {
	char *directory; /* NULL for a commit */
	char *commit, *catalog_path; /* each may be NULL */
	char *hostname, *host, *version; /* `host` describes the machine; NULL for a commit */
	bool dirty;
	int64_t started_unix_ns;
	size_t rank, number; /* its commit's place, and its own as it was read */
};

struct history_point {
	uint32_t run;
	uint32_t catalog, tool; /* numbers of `texts` */
	double value;
};

struct history_series {
	char *workload; /* with its parameters, and without its variant */
	char *variant; /* or NULL */
	char *metric, *unit;
	enum profrun_better better;
	bool exact;
	double threshold, resolution; /* a change is more than both */
	struct history_point *items; /* in the order of the runs */
	size_t count;
};

/* Runs and series are given by their numbers. */
struct history_change {
	size_t series;
	size_t run; /* the first with the new level, most likely */
	size_t good, bad; /* the last run that is surely before it, and the first surely after */
	double before, after;
	double low, high; /* of the ratio; NaN unless it was paired */
	bool gradual;
};

/* Where something other than the commit changed. */
struct history_break {
	size_t run;
	const char *cause; /* host, tool, catalog, edits or unknown */
	char *detail;
	struct history_change *items; /* the figures that moved there */
	size_t count;
};

/* Starts zeroed. */
struct history {
	struct {
		struct history_run *items;
		size_t count;
	} runs;
	struct {
		struct history_series *items;
		size_t count;
	} series;
	struct {
		struct history_change *items;
		size_t count;
	} changes;
	struct {
		struct history_break *items;
		size_t count;
	} breaks;
	struct pairs skipped; /* each run or commit that was passed over, and why */
	struct caveat_list caveats; /* of the comparisons of commits, each kind once */
	bool paired, ordered_by_time;
	struct intern series_keys, texts;
};

/* The series of that workload and metric. A new one has no unit yet. */
struct history_series *history_series_of(struct history *history, const char *workload,
					 const char *variant, const char *metric) NEVER_NULL;
uint32_t history_text_number(struct history *history, const char *text);
const char *history_text(const struct history *history, uint32_t number);
/* Also puts the changes in the order of their runs. */
void history_finish(struct history *history);
void history_free(struct history *history);
#define AUTO_HISTORY CLEANUP(history_free)

char *history_series_label(const struct history_series *series) NEVER_NULL;
/* "worse", "better" or "changed". */
const char *history_direction(const struct history *history, const struct history_change *change);
/* The command that finds the commit of a change for the worse; NULL if there is none to give. */
char *history_bisect_command(const struct history *history, const struct history_change *change);

#endif
