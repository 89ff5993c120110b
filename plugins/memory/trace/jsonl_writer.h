/* Writes events as a JSON Lines trace that analyses to the same report. */
#ifndef PLUGINS_MEMORY_TRACE_JSONL_WRITER_H
#define PLUGINS_MEMORY_TRACE_JSONL_WRITER_H

#include "plugins/memory/analyser/events.h"

struct jsonl_writer;

/* `named` are the findings of an earlier reading of the same trace, which give the pools' names. */
struct jsonl_writer *jsonl_writer_open(const char *path, const struct findings *named,
				       struct error *error);
/* Reports any write that failed. */
bool jsonl_writer_close(struct jsonl_writer *writer, struct error *error);

void jsonl_write_start(struct jsonl_writer *writer, const struct process *process,
		       uint64_t time_ns);
/* `ending` may be NULL for an exit. */
void jsonl_write_stop(struct jsonl_writer *writer, const struct process *process, uint64_t sequence,
		      uint64_t time_ns, const char *ending);
/* A free that ends a lifetime has no `pool`. */
void jsonl_write_block(struct jsonl_writer *writer, enum event_kind kind, const struct heap *heap,
		       uint64_t sequence, uint32_t pool, struct event event);

#endif
