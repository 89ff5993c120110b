/* The part of a stored run that the user asked for, and the design of all the views.
 *
 * A view reads only a run's folder, so whatever it shows can be shown again on another machine. It
 * takes the selected records one at a time and keeps a bounded amount, since a run may have
 * 100,000. It knows lanes only by the shapes of their results. All that a folder holds is untrusted
 * text, which each format escapes in its own way, and a figure that is absent is never shown as 0.
 *
 *   terminal/  what people read     export/   other tools' formats
 *   report/    the HTML page        profile/  sums over stacks, which those three share */
#ifndef CORE_VIEW_SELECTION_H
#define CORE_VIEW_SELECTION_H

#include "core/record/stored_run.h"

/* Zeroed, or NULL, it selects everything. */
struct selection {
	/* Each is a name, a label such as index[size=10], or a glob of one. */
	struct strlist workloads;
	const char *variant, *lane;
};

void selection_free(struct selection *selection);
#define AUTO_SELECTION CLEANUP(selection_free)

bool selection_is_everything(const struct selection *selection);
bool selection_has_workload(const struct selection *selection, const char *name,
			    const struct pairs *params);
bool selection_has_variant(const struct selection *selection, const char *variant);
bool selection_has_lane(const struct selection *selection, const char *lane);
bool selection_has_record(const struct selection *selection, const struct record *record);

/* As stored_run_next_record, passing over what is not selected. */
struct record *selection_next(const struct selection *selection, struct stored_run *run,
			      struct error *error);
/* Refuses a selection of which any part matches nothing, and lists what there is. Rewinds the run.
 */
bool selection_check(const struct selection *selection, struct stored_run *run,
		     struct error *error);

/* Loops over the selected records. Afterwards, error->message tells whether all could be read. */
#define EACH_SELECTED(item, selection, run, error) \
	for (AUTO_RECORD struct record *item = selection_next(selection, run, error); item; \
	     record_free(item), item = selection_next(selection, run, error))

/* Appends " FLAG VALUE" as a shell would need it, unless the value is NULL. */
void selection_add_flag(struct text *flags, const char *flag, const char *value);
/* Appends the -w and --variant that select this record and no other. */
void selection_add_record_flags(struct text *flags, const struct record *record);

/* For an error that lists what there is to choose from: adds a name, if the list is still short. */
void choices_add(struct strlist *choices, const char *name);
/* "WHERE: no KIND matches 'TYPED'; choose from: ...". Gives false. */
bool choices_refuse(const struct strlist *choices, const char *where, const char *kind,
		    const char *typed, struct error *error);

#endif
