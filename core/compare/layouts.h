/* The second stage of a time verdict. Where the linker puts the code is the same in every run of
 * one build, so pairing cannot remove its luck. The runner may therefore time both builds in many
 * layouts, and each pair of layouts is then one pair of the same test.
 *
 * A `worse` or `better` is withdrawn only if the layouts rule out a change past the threshold. If
 * they cannot tell, or there are none, it stands, and says that layout was not ruled out. */
#ifndef CORE_COMPARE_LAYOUTS_H
#define CORE_COMPARE_LAYOUTS_H

#include "core/compare/stopping.h"

enum layout_need {
	LAYOUTS_NEEDLESS,
	LAYOUTS_TO_MENTION, /* layout could explain a verdict, but nothing rests on that one */
	LAYOUTS_TO_RUN,
};

/* For one of the pairings, by its timed rounds. With `always`, a `same` is doubted too. */
enum layout_need layouts_need(struct pairings pairings, size_t which, double error_rate,
			      bool always);
/* Whether the layouts so far have settled all that they were run for. */
bool layouts_have_verdicts(struct pairings pairings, double error_rate);

/* Takes the decided rows of these pairings, and replaces those that their layouts settle. */
void layouts_settle(struct pairings pairings, struct verdict_rows rows, double error_rate);
void layouts_add_caveat(const struct pairing *pairing, const struct verdict_row *row,
			struct caveat_list *caveats);

#endif
