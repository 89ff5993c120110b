/* Exact percentiles in bounded memory. Each pool's lifetimes go to a file, four bytes each, in
 * pieces that are chained backwards; a percentile is then narrowed down with histograms. */
#ifndef PLUGINS_MEMORY_ANALYSER_LIFETIMES_H
#define PLUGINS_MEMORY_ANALYSER_LIFETIMES_H

#include <stdio.h>

#include "lib/trace/store.h"

struct spill_piece {
	uint64_t offset, words; /* no words: there is none */
};

enum { LIFETIME_P50, LIFETIME_P90, LIFETIME_P99, LIFETIME_PERCENTILE_COUNT };

struct lifetimes {
	uint64_t samples, total_ns, min_ns, max_ns;
	uint64_t percentiles_ns[LIFETIME_PERCENTILE_COUNT]; /* after lifetimes_find_percentiles */
	struct spill_piece last;
};

struct spill {
	FILE *file; /* NULL to keep nothing */
	uint64_t length;
	size_t buffered_words; /* the room that all pools hold */
};

/* What a pool has not yet written. */
struct lifetime_buffer {
	uint32_t *words;
	uint32_t used, room;
};

/* A lifetime that does not fit a word is this one, and then its two halves. */
#define LIFETIME_ESCAPE UINT32_MAX
enum { LIFETIME_MAX_WORDS = 3 };

/* On failure these set errno. */
bool lifetimes_make_room(struct lifetimes *lifetimes, struct lifetime_buffer *buffer,
			 struct spill *spill);
bool lifetimes_flush(struct lifetimes *lifetimes, struct lifetime_buffer *buffer,
		     struct spill *spill);
bool lifetimes_find_percentiles(struct lifetimes *lifetimes, int spill_fd);

static inline bool lifetimes_has_room(const struct lifetime_buffer *buffer)
{
	return buffer->room - buffer->used >= LIFETIME_MAX_WORDS;
}

static inline void lifetimes_add(struct lifetime_buffer *buffer, uint64_t ns)
{
	if (LIKELY(ns < LIFETIME_ESCAPE)) {
		buffer->words[buffer->used++] = (uint32_t)ns;
		return;
	}
	buffer->words[buffer->used++] = LIFETIME_ESCAPE;
	buffer->words[buffer->used++] = (uint32_t)ns;
	buffer->words[buffer->used++] = (uint32_t)(ns >> 32);
}

#endif
