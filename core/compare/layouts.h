/* The second stage of a time verdict. Where the linker puts the code is the same in every run of
 * one build, so pairing cannot remove its luck. The runner may therefore time both builds in many
 * layouts, and each pair of layouts is then one pair of the same test.
 *
 * From FEWEST_LAYOUTS on, their verdict is the verdict, also an `inconclusive`, so the error rate
 * is that of one test. With fewer, or with too few to prove the change that they show, a `worse` or
 * `better` stands, and says that layout was not ruled out. Luck can also hide a change, so the
 * other verdicts are checked too, but only until the layouts show no sign of one, which takes far
 * fewer than a verdict does. */
#ifndef CORE_COMPARE_LAYOUTS_H
#define CORE_COMPARE_LAYOUTS_H

#include "core/compare/stopping.h"

/* In rising order. */
enum layout_need {
	LAYOUTS_NEEDLESS,
	LAYOUTS_TO_MENTION, /* layout could explain a verdict, but nothing rests on that one */
	LAYOUTS_IF_QUICK, /* there is no verdict for them to overturn, only noise */
	LAYOUTS_TO_RUN,
};

/* For one of the pairings, by its timed rounds. */
enum layout_need layouts_need(struct pairings pairings, size_t which, double error_rate);
/* Whether the layouts so far have settled all that they were run for. */
bool layouts_have_verdicts(struct pairings pairings, double error_rate);

/* Takes the decided rows of these pairings, and replaces those that their layouts settle. */
void layouts_settle(struct pairings pairings, struct verdict_rows rows, double error_rate);
void layouts_add_caveat(const struct pairing *pairing, const struct verdict_row *row,
			struct caveat_list *caveats);

#endif
