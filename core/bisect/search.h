/* Finds where along a line of commits a figure got worse. It only asks for comparisons, and the
 * same answers give the same questions, so a search can be replayed and simulated.
 *
 * A commit is probed against the ends of the stretch, and that is evidence, never a decision: the
 * search goes on in the gap that all the evidence so far favours, and when that is in doubt it
 * probes a commit again, which needs no build. Only a fresh comparison of neighbours names a
 * commit. A commit that lies between the two levels splits the stretch, and both parts are
 * searched. docs/methods.md gives the statistics. */
#ifndef CORE_BISECT_SEARCH_H
#define CORE_BISECT_SEARCH_H

#include <stdbool.h>
#include <stddef.h>

enum question_kind {
	QUESTION_PROBE, /* a fixed number of rounds */
	QUESTION_VERDICT, /* as many as a verdict takes */
	QUESTION_CONFIRMATION, /* the same, for neighbours that the search may name */
};

struct question {
	enum question_kind kind;
	size_t from, to; /* places in the line */
	int rounds; /* of a probe */
};

struct reading {
	double shift; /* the logarithm of the ratio, signed so that more is worse */
	double error; /* its standard error; 0 for an exact count */
	bool worse, better; /* the verdict */
	size_t id; /* the caller's own */
};

enum answer_kind { ANSWER_READING, ANSWER_UNMEASURABLE, ANSWER_STOP };

enum finding_kind {
	FINDING_COMMIT, /* `to` is worse than its parent, `from` */
	FINDING_SKIPPED, /* the commits between the two cannot be measured */
	FINDING_DRIFT, /* it is spread over the commits */
	FINDING_UNRESOLVED, /* noise, or the limit on builds, kept it from being narrowed */
};

struct finding {
	enum finding_kind kind;
	size_t from, to;
	struct reading reading;
	bool undone; /* later commits made up for it */
};

struct findings {
	struct finding *items; /* in the line's order */
	size_t count;
};

struct search {
	size_t count; /* of commits, with both ends */
	double threshold; /* the least shift that counts */
	enum answer_kind (*ask)(const struct question *question, struct reading *reading,
				void *context);
	void *context;
};

/* `whole` compares the ends, and is worse. There are no findings if that did not repeat. Gives
 * false after ANSWER_STOP. The caller frees the items. */
bool search_run(const struct search *search, struct reading whole, struct findings *findings);

#endif
