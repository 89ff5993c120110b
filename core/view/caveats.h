/* Gathers a run's caveats, so that one which many workloads share is told once. */
#ifndef CORE_VIEW_CAVEATS_H
#define CORE_VIEW_CAVEATS_H

#include "core/view/screen.h"
#include "core/view/selection.h"

enum { CAVEAT_NAMED_LIMIT = 3 };

struct caveat {
	char *lane; /* or NULL */
	char *kind, *message;
	struct strlist workloads; /* the first few; none if it is about the whole run */
	size_t workload_count;
};

/* Starts zeroed. */
struct caveats {
	struct caveat *items;
	size_t count;
};

/* `workload` and `lane` may be NULL. */
void caveats_add(struct caveats *caveats, const char *workload, const char *lane, const char *kind,
		 const char *message);
/* Those of a run, record, capture or comparison itself. */
void caveats_add_list(struct caveats *caveats, const char *workload, const char *lane,
		      const json_object *holder);
/* Those of a record and of its selected captures. */
void caveats_add_record(struct caveats *caveats, const json_object *record,
			const struct selection *selection);
/* The run's own, and that it is unfinished or torn. Call it after the last record. */
void caveats_add_run(struct caveats *caveats, const struct stored_run *run);
/* That a capture's files cannot be read, for this reason. The capture gets it too, for a view
 * that shows it by the figures. `caveats` may be NULL. */
void caveats_add_unreadable(struct caveats *caveats, const char *workload, json_object *capture,
			    const char *cause);
/* Whether workloads or verdicts may be missing. Ask after the last record. */
bool caveats_run_is_partial(const struct stored_run *run);
/* The distinct kinds among a record's or a capture's caveats. */
char *caveats_list_kinds(const json_object *holder, const char *separator) NEVER_NULL;
/* Whether to print them now, to keep memory and search time bounded. */
bool caveats_are_many(const struct caveats *caveats);

/* "LANE on a, b, c and 7 more". Empty for a caveat of the whole run. */
char *caveat_subject(const struct caveat *caveat) NEVER_NULL;
char *caveat_line(const struct caveat *caveat) NEVER_NULL; /* "caveat: KIND: MESSAGE" */
/* Prints and removes them. A screen with no stream only removes them. */
void caveats_flush(struct caveats *caveats, const struct screen *screen);
void caveats_free(struct caveats *caveats);
#define AUTO_CAVEATS CLEANUP(caveats_free)

/* Prints all that bear on the selection, for output that has no place for them. */
bool caveats_print_run(const struct screen *screen, struct stored_run *run,
		       const struct selection *selection, struct error *error);

#endif
