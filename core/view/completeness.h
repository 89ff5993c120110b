/* Whether a run's folder is all there. Ask after its last record has been read. */
#ifndef CORE_VIEW_COMPLETENESS_H
#define CORE_VIEW_COMPLETENESS_H

#include "core/record/stored_run.h"

/* Whether workloads or verdicts may be missing. */
bool run_is_partial(const struct stored_run *run);
/* The run's own caveats, and that it is unfinished or torn. The caller frees them. */
struct caveat_list run_caveats(const struct stored_run *run);

#endif
