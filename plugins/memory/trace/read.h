/* Analyses a trace file of either kind. Errors name the file, and the line or the byte. */
#ifndef PLUGINS_MEMORY_TRACE_READ_H
#define PLUGINS_MEMORY_TRACE_READ_H

#include "lib/trace/input.h"
#include "plugins/memory/analyser/analyser.h"
#include "plugins/memory/trace/jsonl_writer.h"

/* With a `copy`, the events of a binary trace are also written there. */
bool trace_analyse(const char *path, const struct analyser_settings *settings,
		   struct jsonl_writer *copy, struct findings *findings, struct error *error);

bool jsonl_analyse(struct input *input, struct analyser *analyser, struct error *error);

#endif
