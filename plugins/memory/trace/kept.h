/* A kept trace is the chunks as they were fed, packed with zstd, and two more kinds of chunk that
 * let it be analysed where its programs are not. Both begin with a module's path and build id, each
 * ending in a NUL, and zeros up to a multiple of 8. */
#ifndef PLUGINS_MEMORY_TRACE_KEPT_H
#define PLUGINS_MEMORY_TRACE_KEPT_H

#include "plugins/memory/trace/stacks.h"
#include "plugins/memory/trace_format.h"

enum kept_chunk_kind {
	/* Pairs of words: the module's code_ranges that belong to an allocator. It comes before the
	 * chunk that lets the module's first allocation be counted. */
	KEPT_CHUNK_ALLOCATORS = 64,
	/* After FINISH. A kept_name, then a function and a file, each ending in a NUL. One frame
	 * has a chunk for each inlined function, innermost first. */
	KEPT_CHUNK_NAME
};

struct kept_name {
	uint64_t offset;
	uint32_t line, unused;
};

struct kept;

struct kept *kept_create(const char *path, const struct trace_header *header, struct error *error);
/* Both do nothing once a write has failed. */
void kept_write_chunk(struct kept *kept, const struct trace_chunk *chunk, const void *payload);
void kept_write_allocators(struct kept *kept, const char *path, const char *build_id,
			   const struct allocator_code *code);
/* Reports any write that failed. Accepts NULL. */
bool kept_close(struct kept *kept, struct error *error);

/* Adds the names of the frames that have them to a trace that has been closed. */
bool kept_append_names(const char *path, const struct findings *findings, struct error *error);

#endif
