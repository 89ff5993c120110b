/* The formats of `profrun export`, one to a file. Some take one profile or timeline, the others a
 * run. A failed write is left on the stream for the caller to find. */
#ifndef CORE_VIEW_EXPORT_EXPORT_H
#define CORE_VIEW_EXPORT_EXPORT_H

#include "core/view/export/choice.h"
#include "core/view/export/source.h"

typedef bool export_profile_function(FILE *out, const struct chosen_profile *chosen,
				     struct error *error);
typedef bool export_run_function(FILE *out, struct export_source *source, struct error *error);

export_profile_function export_folded, export_svg, export_pprof, export_speedscope,
	export_callgrind;
export_profile_function export_chrome, export_firefox; /* of a timeline */
export_run_function export_markdown, export_junit, export_csv, export_gbench, export_hyperfine;

#endif
