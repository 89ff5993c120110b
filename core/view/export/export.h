/* The formats of `profrun export`, one to a file. Some take one profile, the others a run. */
#ifndef CORE_VIEW_EXPORT_EXPORT_H
#define CORE_VIEW_EXPORT_EXPORT_H

#include "core/view/export/choice.h"

typedef bool export_profile_function(FILE *out, const struct chosen_profile *chosen,
				     struct error *error);
typedef bool export_run_function(FILE *out, struct stored_run *run,
				 const struct selection *selection, struct error *error);

export_profile_function export_folded;

#endif
