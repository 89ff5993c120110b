/* The one reader and the one writer of a comparison's document. */
#ifndef CORE_RECORD_COMPARISON_JSON_H
#define CORE_RECORD_COMPARISON_JSON_H

#include "core/record/comparison.h"

#define COMPARISON_FILE "comparison.json"

/* The row lives only for the call. */
typedef void comparison_row_function(const struct comparison_row *row, void *context);

/* Passes each row to `on_row`, which may be NULL, and then fills in `ending`. The caller frees
 * that, also after an error. */
bool comparison_read(const char *path, comparison_row_function *on_row, void *context,
		     struct comparison_ending *ending, struct error *error);

/* Write each row, and then the ending, which completes the document. The caller checks the stream
 * for errors. */
struct comparison_writer {
	FILE *out;
	size_t row_count;
};

void comparison_write_row(struct comparison_writer *writer, const struct comparison_row *row);
void comparison_write_ending(struct comparison_writer *writer,
			     const struct comparison_ending *ending);

#endif
