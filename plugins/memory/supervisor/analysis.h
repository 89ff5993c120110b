/* What the supervisor calls to have a trace analysed while it is being made. */
#ifndef PLUGINS_MEMORY_SUPERVISOR_ANALYSIS_H
#define PLUGINS_MEMORY_SUPERVISOR_ANALYSIS_H

#include "lib/base/error.h"
#include "plugins/memory/trace_format.h"

struct analysis;
struct analyser;
struct process;

/* `words` are those of the supervisor's --analysis options, and end at NULL. */
struct analysis *analysis_open(const char *const *words, const struct trace_header *header,
			       struct error *error);
/* The payload is aligned to 8 and lasts only for the call. It may lie in memory that the workload
 * can write to. After a failure, only analysis_free is called. */
bool analysis_feed(struct analysis *analysis, const struct trace_chunk *chunk, const void *payload,
		   struct error *error);
/* Follows the FINISH chunk, and leaves the results where the lane's summarize finds them. */
bool analysis_finish(struct analysis *analysis, struct error *error);
const struct analyser *analysis_analyser(const struct analysis *analysis);
/* NULL once its END chunk has been fed. */
const struct process *analysis_process(const struct analysis *analysis, uint32_t number);
/* Whether all the records that were fed for that process have been merged. */
bool analysis_is_up_to_date(const struct analysis *analysis, uint32_t number);
/* Whether a snapshot has been fed that the merge has yet to come to. */
bool analysis_has_pending_snapshot(const struct analysis *analysis);
/* What tells the file that is mapped there from others, or NULL. */
const char *analysis_identify_module(struct analysis *analysis, int pid, uint64_t address);
void analysis_free(struct analysis *analysis);

#endif
