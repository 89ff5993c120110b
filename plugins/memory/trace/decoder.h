/* Turns the chunks of a binary trace into events for the analyser. A workload can scribble on its
 * trace and a file can be damaged, so nothing in a chunk is trusted. */
#ifndef PLUGINS_MEMORY_TRACE_DECODER_H
#define PLUGINS_MEMORY_TRACE_DECODER_H

#include "plugins/memory/trace/jsonl_writer.h"
#include "plugins/memory/trace/stack_table.h"
#include "plugins/memory/trace_format.h"

struct turn;

/* The caller sets the first three, and may set the hook in `stacks`; the rest starts zeroed. */
struct decoder {
	struct analyser *analyser;
	struct trace_header header;
	struct jsonl_writer *copy; /* or NULL */
	struct stack_table stacks;
	VECTOR(struct stream *) streams; /* by process; NULL once ended */
	VECTOR(struct stream *) running; /* the others, in no order */
	VECTOR(struct turn) turns; /* a binary heap, during a merge */
	const char *damage; /* why a chunk was refused; with none, errno tells */
	uint64_t start_ns, latest_ns;
	uint64_t snapshot_time; /* of one that the merge has yet to come to, or 0 */
	bool is_watched; /* events are copied or weighed, which the usual path leaves out */
	bool finished;
};

bool decoder_start(struct decoder *decoder, struct error *error);
/* The payload is aligned to 8. */
bool decoder_feed(struct decoder *decoder, const struct trace_chunk *chunk, const void *payload,
		  struct error *error);
/* `cut` tells that the file ended in the middle of something. */
bool decoder_finish(struct decoder *decoder, bool cut, struct error *error);
void decoder_free(struct decoder *decoder);

static inline bool decoder_refuse(struct decoder *decoder, const char *damage)
{
	decoder->damage = damage;
	return false;
}

static inline uint64_t decoder_ns(const struct decoder *decoder, uint64_t ticks)
{
	uint64_t since = larger(ticks, decoder->header.origin) - decoder->header.origin;
	uint64_t scale = decoder->header.ns_per_tick_q32;
#ifdef __SIZEOF_INT128__
	return (uint64_t)((unsigned __int128)since * scale >> 32);
#else
	uint64_t low = (uint32_t)since;
	return (since >> 32) * scale + low * (scale >> 32) + (low * (uint32_t)scale >> 32);
#endif
}

/* Reads a string that must end before `end`, and moves past it. NULL if it does not. */
static inline const char *decoder_string(const char **at, const char *end)
{
	const char *string = *at,
		   *nul = string < end ? memchr(string, 0, (size_t)(end - string)) : NULL;
	*at = nul ? nul + 1 : end;
	return nul ? string : NULL;
}

#endif
