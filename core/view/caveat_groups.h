/* Gathers a run's caveats for people to read, so that one cause gives one message.
 *
 * Caveats of one kind whose messages are the same, or differ only in their figures, make a group.
 * What merely follows from a workload's failure is left out. The run's files keep every caveat. */
#ifndef CORE_VIEW_CAVEAT_GROUPS_H
#define CORE_VIEW_CAVEAT_GROUPS_H

#include "core/record/comparison.h"
#include "core/view/profile/names.h"
#include "core/view/screen.h"
#include "core/view/selection.h"

struct caveat_group {
	char *kind, *message; /* the first of them */
	struct strlist lanes;
	struct strlist workloads; /* the first few; none if it is about the whole run */
	size_t workload_count;
	char *latest_workload;
	bool figures_differ; /* from those in the message, for some of them */
	bool is_key; /* it bears on the run's outcome */
};

/* Starts zeroed. */
struct caveat_groups {
	struct caveat_group *items;
	size_t count;
	struct names failed; /* the workloads that failed, without their variants */
};

/* `workload` and `lane` may be NULL. */
struct caveat_group *caveat_groups_add(struct caveat_groups *groups, const char *workload,
				       const char *lane, const char *kind, const char *message);
void caveat_groups_add_list(struct caveat_groups *groups, const char *workload, const char *lane,
			    const struct caveat_list *caveats, bool are_key);
/* The record's own. It also notes a failure, so call it before those of the comparison. */
void caveat_groups_add_own(struct caveat_groups *groups, const struct record *record, bool are_key);
/* Those of a capture that gave no figures are always key. */
void caveat_groups_add_capture(struct caveat_groups *groups, const struct record *record,
			       const struct record_capture *capture, bool are_key);
/* Its own, and those of its selected captures. */
void caveat_groups_add_record(struct caveat_groups *groups, const struct record *record,
			      const struct selection *selection);
/* `line` is the ending's not_evaluated_message if the view shows that, and else NULL. */
void caveat_groups_add_comparison(struct caveat_groups *groups,
				  const struct comparison_ending *ending, const char *line);
/* Call it after the last record. */
void caveat_groups_add_run(struct caveat_groups *groups, const struct stored_run *run);
/* That a capture's files cannot be read, for this reason. The capture gets it too, for a view
 * that shows it by the figures. `groups` may be NULL. */
void caveat_groups_add_unreadable(struct caveat_groups *groups, const char *workload,
				  struct record_capture *capture, const char *cause);
bool caveat_groups_has_failure(const struct caveat_groups *groups, const struct workload_id *id);
/* Whether to print them now, to keep memory and search time bounded. */
bool caveat_groups_are_many(const struct caveat_groups *groups);

/* "LANE on a, b, c and 7 more". Empty for a caveat of the whole run. */
char *caveat_group_subject(const struct caveat_group *group) NEVER_NULL;
/* Prints and removes all but the last `kept` key groups. A screen with no stream prints nothing. */
void caveat_groups_flush(struct caveat_groups *groups, const struct screen *screen, size_t kept);
void caveat_groups_free(struct caveat_groups *groups);
#define AUTO_CAVEAT_GROUPS CLEANUP(caveat_groups_free)

/* Prints all that bear on the selection, for output that has no place for them. */
bool caveat_groups_print_run(const struct screen *screen, struct stored_run *run,
			     const struct selection *selection, struct error *error);

#endif
