/* A history for people, as profrun.history/v1, as CSV, and as one offline page. The caller checks
 * the stream for errors. */
#ifndef CORE_HISTORY_OUTPUT_H
#define CORE_HISTORY_OUTPUT_H

#include "core/history/history.h"
#include "core/view/screen.h"

void history_print(const struct history *history, const struct screen *screen);
void history_write_json(const struct history *history, FILE *out);
void history_write_csv(const struct history *history, FILE *out);
void history_write_page(const struct history *history, FILE *out);

#endif
