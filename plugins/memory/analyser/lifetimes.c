#include "plugins/memory/analyser/lifetimes.h"

#include <errno.h>
#include <unistd.h>

enum {
	FIRST_ROOM = 4,
	ASSURED_ROOM = 256,
	LARGEST_ROOM = 16384,
	WORD_BUDGET = 2 << 20, /* beyond it, buffers stop growing at ASSURED_ROOM */
	MAX_BUCKET_BITS = 16,
};

static uint64_t next_lifetime(const uint32_t **word)
{
	const uint32_t *at = *word;
	if (LIKELY(at[0] != LIFETIME_ESCAPE)) {
		*word += 1;
		return at[0];
	}
	*word += LIFETIME_MAX_WORDS;
	return (uint64_t)at[2] << 32 | at[1];
}

static void add_up(struct lifetimes *lifetimes, const struct lifetime_buffer *buffer)
{
	struct lifetimes sums = *lifetimes;
	if (!sums.samples)
		sums.min_ns = UINT64_MAX;
	for (const uint32_t *word = buffer->words, *end = word + buffer->used; word < end;) {
		uint64_t ns = next_lifetime(&word);
		sums.samples++;
		sums.total_ns = add_saturating(sums.total_ns, ns);
		sums.min_ns = smaller(sums.min_ns, ns);
		sums.max_ns = larger(sums.max_ns, ns);
	}
	*lifetimes = sums;
}

bool lifetimes_flush(struct lifetimes *lifetimes, struct lifetime_buffer *buffer,
		     struct spill *spill)
{
	if (!buffer->used)
		return true;
	add_up(lifetimes, buffer);
	size_t bytes = buffer->used * sizeof *buffer->words;
	if (spill->file && (fwrite(&lifetimes->last, sizeof lifetimes->last, 1, spill->file) != 1 ||
			    fwrite(buffer->words, bytes, 1, spill->file) != 1))
		return false;
	lifetimes->last = (struct spill_piece){ spill->length, buffer->used };
	spill->length += sizeof lifetimes->last + bytes;
	buffer->used = 0;
	return true;
}

bool lifetimes_make_room(struct lifetimes *lifetimes, struct lifetime_buffer *buffer,
			 struct spill *spill)
{
	if (buffer->room == LARGEST_ROOM ||
	    (buffer->room >= ASSURED_ROOM && spill->buffered_words >= WORD_BUDGET))
		return lifetimes_flush(lifetimes, buffer, spill);
	uint32_t room = buffer->room ? 4 * buffer->room : FIRST_ROOM;
	uint32_t *words = store_resize(buffer->words, room, sizeof *words);
	if (!words)
		return false;
	spill->buffered_words += room - buffer->room;
	buffer->words = words;
	buffer->room = room;
	return true;
}

/* The wanted sample is number `rank`, from 1, of those from `low` to `low + span`. */
struct window {
	uint64_t low, span, rank;
	unsigned shift;
	uint64_t *counts;
};

struct search {
	struct window windows[LIFETIME_PERCENTILE_COUNT];
	unsigned bucket_bits;
	uint64_t *counts; /* of all windows */
	struct stored_piece {
		struct spill_piece previous;
		uint32_t words[];
	} * piece;
	uint64_t piece_offset; /* so a pool of one piece is read once */
};

static bool read_piece(struct search *search, struct spill_piece wanted, int fd)
{
	if (search->piece_offset == wanted.offset)
		return true;
	size_t bytes = sizeof *search->piece + wanted.words * sizeof(uint32_t);
	errno = EIO; /* for a file that is too short */
	search->piece_offset = wanted.offset;
	return wanted.words <= LARGEST_ROOM &&
	       pread(fd, search->piece, bytes, (off_t)wanted.offset) == (ssize_t)bytes;
}

static void count_piece(struct window window, const uint32_t *word, const uint32_t *end)
{
	while (word < end) {
		uint64_t above = next_lifetime(&word) - window.low;
		if (above <= window.span)
			window.counts[above >> window.shift]++;
	}
}

static void narrow(struct window *window)
{
	uint64_t bucket = 0, last = window->span >> window->shift;
	while (bucket < last && window->rank > window->counts[bucket])
		window->rank -= window->counts[bucket++];
	uint64_t skipped = bucket << window->shift;
	window->low += skipped;
	window->span = smaller(window->span - skipped, (UINT64_C(1) << window->shift) - 1);
}

/* Gives the windows that need counting: those that are still open, and equal ones once. */
static size_t prepare_windows(struct search *search, const struct window **distinct)
{
	size_t count = 0;
	for (size_t i = 0; i < LIFETIME_PERCENTILE_COUNT; i++) {
		struct window *window = &search->windows[i];
		if (!window->span)
			continue;
		unsigned bits = 64 - (unsigned)__builtin_clzll(window->span);
		window->shift = bits > search->bucket_bits ? bits - search->bucket_bits : 0;
		if (count && distinct[count - 1]->low == window->low) {
			window->counts = distinct[count - 1]->counts;
			continue;
		}
		window->counts = search->counts + (i << search->bucket_bits);
		memset(window->counts, 0, ((window->span >> window->shift) + 1) * sizeof(uint64_t));
		distinct[count++] = window;
	}
	return count;
}

static bool run_search(struct search *search, struct spill_piece last, int fd)
{
	const struct window *distinct[LIFETIME_PERCENTILE_COUNT];
	for (size_t count; (count = prepare_windows(search, distinct));) {
		for (struct spill_piece at = last; at.words; at = search->piece->previous) {
			if (!read_piece(search, at, fd))
				return false;
			for (size_t i = 0; i < count; i++)
				count_piece(*distinct[i], search->piece->words,
					    search->piece->words + at.words);
		}
		for (size_t i = 0; i < LIFETIME_PERCENTILE_COUNT; i++)
			if (search->windows[i].span)
				narrow(&search->windows[i]);
	}
	return true;
}

bool lifetimes_find_percentiles(struct lifetimes *lifetimes, int spill_fd)
{
	static const unsigned percents[LIFETIME_PERCENTILE_COUNT] = { 50, 90, 99 };
	uint64_t samples = lifetimes->samples;
	if (!samples)
		return true;
	struct search search = { .piece_offset = UINT64_MAX };
	search.bucket_bits = (unsigned)smaller(66 - __builtin_clzll(samples), MAX_BUCKET_BITS);
	for (size_t i = 0; i < LIFETIME_PERCENTILE_COUNT; i++)
		search.windows[i] = (struct window){ .low = lifetimes->min_ns,
						     .span = lifetimes->max_ns - lifetimes->min_ns,
						     .rank = (percents[i] * samples + 99) / 100 };
	search.counts = store_resize(NULL, (size_t)LIFETIME_PERCENTILE_COUNT << search.bucket_bits,
				     sizeof *search.counts);
	search.piece = store_resize(NULL, 1,
				    sizeof *search.piece +
					    sizeof(uint32_t[LARGEST_ROOM + LIFETIME_MAX_WORDS]));
	bool found =
		search.counts && search.piece && run_search(&search, lifetimes->last, spill_fd);
	for (size_t i = 0; i < LIFETIME_PERCENTILE_COUNT; i++)
		lifetimes->percentiles_ns[i] = search.windows[i].low;
	store_free(search.counts);
	store_free(search.piece);
	return found;
}
