/* A kept trace is the chunks as they were fed, packed with zstd, and three more kinds of chunk that
 * let it be analysed where its programs are not. All begin with a module's path and build id, each
 * ending in a NUL, and zeros up to a multiple of 8. */
#ifndef PLUGINS_MEMORY_TRACE_TRACE_FILE_H
#define PLUGINS_MEMORY_TRACE_TRACE_FILE_H

#include "plugins/memory/trace/stack_table.h"
#include "plugins/memory/trace_format.h"

enum trace_file_chunk_kind {
	/* Pairs of words: the module's code_ranges that belong to an allocator. It comes before the
	 * chunk that lets the module's first allocation be counted. */
	TRACE_FILE_CHUNK_ALLOCATORS = 64,
	/* After FINISH. A trace_file_name, then a function and a file, each ending in a NUL. One
	 * frame has a chunk for each inlined function, innermost first. */
	TRACE_FILE_CHUNK_NAME,
	/* One word: the offset of a frame that is not the user's own. It comes before the chunk
	 * that lets an allocation under that frame be counted. */
	TRACE_FILE_CHUNK_RUNTIME_FRAME
};

struct trace_file_name {
	uint64_t offset;
	uint32_t line, unused;
};

struct trace_file;

struct trace_file *trace_file_create(const char *path, const struct trace_header *header,
				     struct error *error);
/* These do nothing once a write has failed. */
void trace_file_write_chunk(struct trace_file *kept, const struct trace_chunk *chunk,
			    const void *payload);
void trace_file_write_allocators(struct trace_file *kept, const char *path, const char *build_id,
				 const struct code_ranges *code);
void trace_file_write_runtime_frame(struct trace_file *kept, const char *path, const char *build_id,
				    uint64_t offset);
/* Reports any write that failed. Accepts NULL. */
bool trace_file_close(struct trace_file *kept, struct error *error);

/* Adds the names of the frames that have them to a trace that has been closed. */
bool trace_file_append_names(const char *path, const struct findings *findings,
			     struct error *error);

#endif
