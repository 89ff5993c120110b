/* Reads the JSON Lines trace that a workload writes, for every lane that can use one.
 *
 * The reader checks each line's syntax, schema and types, and hands the events on in the order of
 * the file. It gives every event to every lane, whatever its kind, because all kinds share one
 * sequence of numbers (integrity.h). It holds one line at a time. */
#ifndef LIB_TRACE_JSONL_READER_H
#define LIB_TRACE_JSONL_READER_H

#include "lib/trace/input.h"
#include "lib/trace/integrity.h"
#include "lib/trace/jsonl_line.h"

#define TRACE_VARIABLE "PROFRUN_TRACE_JSONL"
#define EVENT_SCHEMA "tracy.event/v0"
#define FLIGHT_SCHEMA "tracy.flight/v0"

/* The caller sets the first three, and the rest starts zeroed. */
struct jsonl_reader {
	/* To stop the reading, it gives JSONL_REFUSE(...). */
	bool (*take)(void *context, const struct jsonl_line *line, enum event_kind kind);
	void *context;
	struct error *error;

	const char *path;
	size_t line_number;
	char *flight_report; /* the last one, or NULL */
	char *cut; /* NULL, or the message for a capture_truncated caveat */
};

bool jsonl_read(struct jsonl_reader *reader, struct input *input);
/* Sets the error for the first of a line's `misfits`, and gives false. */
bool jsonl_refuse_misfit(const struct jsonl_reader *reader, unsigned misfits);
void jsonl_reader_free(struct jsonl_reader *reader);

/* Sets an error that names the file and the line, and gives false. */
#define JSONL_REFUSE(reader, format, ...) \
	error_set((reader)->error, "%s:%zu: " format, (reader)->path, (reader)->line_number, \
		  ##__VA_ARGS__)

#endif
