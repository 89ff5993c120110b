/* The source that `report --with-source` puts into a page: only the lines of hot functions. */
#ifndef CORE_VIEW_REPORT_HOT_SOURCE_H
#define CORE_VIEW_REPORT_HOT_SOURCE_H

#include "core/view/source/source_text.h"
#include "lib/base/json.h"

/* For the profile of `texts`: [{function, file, caveat, lines: [[number, text], ...]}, ...]. A file
 * that is missing or has changed has a caveat, and may have no lines. */
json_object *hot_source_json(struct source_texts *texts) NEVER_NULL;

#endif
