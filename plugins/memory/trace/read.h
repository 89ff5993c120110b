/* Analyses a trace file of either kind. Errors name the file, and the line or the byte. */
#ifndef PLUGINS_MEMORY_TRACE_READ_H
#define PLUGINS_MEMORY_TRACE_READ_H

#include "plugins/memory/analyser/analyser.h"
#include "plugins/memory/trace/input.h"
#include "plugins/memory/trace/jsonl_writer.h"

#define EVENT_SCHEMA "tracy.event/v0"
#define FLIGHT_SCHEMA "tracy.flight/v0"

/* With a `copy`, the events of a binary trace are also written there. */
bool trace_analyse(const char *path, const struct analyser_settings *settings,
		   struct jsonl_writer *copy, struct findings *findings, struct error *error);

bool jsonl_read(struct input *input, struct analyser *analyser, struct error *error);
/* Keeps a flight recorder's report. `line` is for the error. */
bool flight_report_take(struct analyser *analyser, const char *json, size_t length,
			const char *path, size_t line, struct error *error);

#endif
