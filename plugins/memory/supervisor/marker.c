#include "plugins/memory/supervisor/marker.h"

#include "lib/base/file.h"

#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

enum {
	FILTER_SHIFT = 12,
	FEWEST_PAGES = 1 << 10,
	MOST_FILTER_BITS = 1 << 22,
	MOST_INDEXED_PAGES = 1 << 20,
	MOST_BLOCKS_IN_PAGE = (1 << FILTER_SHIFT) / 8,
	WINDOW_BYTES = 16 << 10,
	MOST_WINDOWS = 8192,
	BUFFER_BYTES = 256 << 10,
	PAGES_AT_ONCE = 4096
};

/* A copy of the memory around a small block, whose neighbours will mostly be read soon. */
struct memory_window {
	uint64_t start, end;
	uint64_t *words;
};

static int compare_blocks(const void *first, const void *second)
{
	return order_of(((const struct marked_block *)first)->address,
			((const struct marked_block *)second)->address);
}

/* Thread-local storage that the loader makes is held by stacks that libc keeps for reuse. */
static bool is_loaders(const struct findings *findings, uint32_t site)
{
	uint32_t frame = findings->stacks.items[findings->sites.items[site].stack].frame;
	uint32_t module = frame == NO_NUMBER ? NO_NUMBER : findings->frames.items[frame].module;
	const char *name =
		module == NO_NUMBER
			? ""
			: path_base(findings_text(findings, findings->modules.items[module].path));
	return str_starts(name, "ld-linux") || str_starts(name, "ld-2.");
}

static void add_block(struct marker *marker, const struct block *block, bool is_root)
{
	marker->blocks[marker->count++] =
		(struct marked_block){ block->address, block->size,
				       is_root ? MARK_REACHED : MARK_NONE };
	marker->unmarked += !is_root;
	uint64_t first = block->address >> FILTER_SHIFT,
		 last = (block->address + block->size) >> FILTER_SHIFT;
	for (uint64_t page = first; !is_root && page <= last && page - first <= marker->filter_mask;
	     page++)
		marker->page_filter[(page & marker->filter_mask) / 64] |= UINT64_C(1) << page % 64;
}

static void list_blocks(struct marker *marker, const struct process *process)
{
	const struct blocks *own = &process->heaps.items[0]->blocks;
	const struct blocks *shared = &process->analyser->inheritance.shared;
	marker->blocks =
		xreallocarray(NULL, (size_t)own->used + (process->forked ? shared->used : 0),
			      sizeof *marker->blocks);
	AUTO_FREE bool *of_loader = xcalloc(process->sites.count + 1, sizeof *of_loader);
	for (size_t i = 0; i < process->sites.count; i++) {
		const struct process_site *site = &process->sites.items[i];
		of_loader[i] = site->bytes.live_bytes &&
			       is_loaders(&process->analyser->findings, site->site);
	}
	for (const struct block *block = own->slots + 1; block < own->slots + own->used; block++) {
		if (block->address)
			add_block(marker, block, of_loader[block->site]);
	}
	HOLDING_EACH(slot, &process->holding)
	{
		if (process->forked && !*blocks_find(own, shared->slots[slot].address))
			add_block(marker, &shared->slots[slot], true);
	}
	qsort(marker->blocks, marker->count, sizeof *marker->blocks, compare_blocks);
}

/* The tables grow with the heap, since a short process would wait longer for full ones to be
 * cleared than for the search. */
static void make_tables(struct marker *marker, const struct process *process)
{
	const struct heap *heap = process->heaps.items[0];
	uint64_t wanted = heap->blocks.used + (heap->gauge->live_bytes >> FILTER_SHIFT) +
			  (process->forked ? process->analyser->inheritance.shared.used : 0);
	uint64_t pages = FEWEST_PAGES;
	while (pages < 2 * wanted && pages < MOST_INDEXED_PAGES)
		pages *= 2;
	marker->filter_mask = smaller(64 * pages, MOST_FILTER_BITS) - 1;
	marker->index_mask = pages - 1;
	marker->window_mask = smaller(pages, MOST_WINDOWS) - 1;
	marker->page_filter = xcalloc(marker->filter_mask / 64 + 1, sizeof *marker->page_filter);
	marker->first_in_page = xcalloc(pages, sizeof *marker->first_in_page);
	marker->windows = xcalloc(marker->window_mask + 1, sizeof *marker->windows);
}

void marker_start(struct marker *marker, const struct address_space *space,
		  const struct process *process)
{
	*marker = (struct marker){ .space = space,
				   .marking = MARK_REACHED,
				   .buffer = xmalloc(BUFFER_BYTES) };
	make_tables(marker, process);
	list_blocks(marker, process);
	marker->last_sought = marker->count - 1;
	marker->pending = xreallocarray(NULL, marker->count + 1, sizeof *marker->pending);
	for (uint32_t i = (uint32_t)marker->count; i--;) {
		marker->first_in_page[marker->blocks[i].address >> FILTER_SHIFT &
				      marker->index_mask] = i;
		if (marker->blocks[i].mark)
			marker->pending[marker->pending_count++] = i;
	}
}

void marker_free(struct marker *marker)
{
	for (size_t i = 0; i <= marker->window_mask; i++)
		free(marker->windows[i].words);
	free(marker->windows);
	free(marker->buffer);
	free(marker->pending);
	free(marker->page_filter);
	free(marker->first_in_page);
	free(marker->blocks);
}

/* How many blocks start at or below the address. */
static size_t blocks_up_to(const struct marker *marker, uint64_t address)
{
	uint64_t page = address >> FILTER_SHIFT;
	size_t low = marker->first_in_page[page & marker->index_mask], high = marker->count;
	if (marker->blocks[low].address >> FILTER_SHIFT == page)
		high = smaller(high, low + MOST_BLOCKS_IN_PAGE);
	else
		low = 0;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (marker->blocks[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void follow(struct marker *marker, uint64_t address)
{
	size_t count = blocks_up_to(marker, address);
	if (!count)
		return;
	struct marked_block *block = &marker->blocks[count - 1];
	uint64_t offset = address - block->address;
	/* glibc points to a free chunk by the last word of the block before it. */
	if (offset && (offset >= block->size ||
		       (marker->in_libc && offset % 16 == 0 && offset + 8 >= block->size)))
		return;
	if (block->mark == MARK_NONE) {
		marker->unmarked--;
		marker->pending[marker->pending_count++] = (uint32_t)(count - 1);
	}
	if (block->mark == MARK_NONE || block->mark == MARK_LOST_DIRECTLY)
		block->mark = marker->marking;
}

/* Large blocks lie among the program's own mappings, and are mostly reached early. Without them,
 * most words are outside the range that is left. */
static void narrow_search(struct marker *marker)
{
	while (marker->first_sought < marker->last_sought &&
	       marker->blocks[marker->first_sought].mark == MARK_REACHED)
		marker->first_sought++;
	while (marker->first_sought < marker->last_sought &&
	       marker->blocks[marker->last_sought].mark == MARK_REACHED)
		marker->last_sought--;
}

/* A quick test that most words fail. */
struct sieve {
	uint64_t lowest, span, mask;
	const uint64_t *filter;
};

static struct sieve sieve_of(struct marker *marker)
{
	narrow_search(marker);
	uint64_t lowest = marker->blocks[marker->first_sought].address;
	const struct marked_block *last = &marker->blocks[marker->last_sought];
	return (struct sieve){ lowest, last->address + last->size - lowest, marker->filter_mask,
			       marker->page_filter };
}

static inline bool sieve_passes(struct sieve sieve, uint64_t address)
{
	uint64_t page = address >> FILTER_SHIFT;
	return UNLIKELY(address - sieve.lowest <= sieve.span) &&
	       sieve.filter[(page & sieve.mask) / 64] >> page % 64 & 1;
}

void marker_add_pointers(struct marker *marker, const uint64_t *words, size_t count)
{
	struct sieve sieve = sieve_of(marker);
	for (size_t i = 0; i < count; i++)
		if (sieve_passes(sieve, words[i] & ADDRESS_MASK))
			follow(marker, words[i] & ADDRESS_MASK);
}

static void follow_to_start(struct marker *marker, uint64_t address)
{
	size_t count = blocks_up_to(marker, address);
	if (count && marker->blocks[count - 1].address == address)
		follow(marker, address);
}

static void search_between(struct marker *marker, const uint64_t *words, size_t count)
{
	struct sieve sieve = sieve_of(marker);
	for (size_t i = 0; i + 1 < count; i++) {
		if (!(words[i] | words[i + 1]))
			continue;
#pragma GCC unroll 7
		for (size_t shift = 1; shift < 8; shift++) {
			uint64_t address;
			memcpy(&address, (const char *)&words[i] + shift, sizeof address);
			if (sieve_passes(sieve, address))
				follow_to_start(marker, address);
		}
	}
}

/* The words are a copy of those at `start`. */
static void search_unaligned(struct marker *marker, uint64_t start, const uint64_t *words,
			     size_t count)
{
	if (start == marker->last_end)
		search_between(marker, (uint64_t[]){ marker->last_word, words[0] }, 2);
	search_between(marker, words, count);
	marker->last_word = words[count - 1];
	marker->last_end = start + 8 * count;
}

static void search_words(struct marker *marker, uint64_t start, const uint64_t *words, size_t count)
{
	marker_add_pointers(marker, words, count);
	if (marker->reads_unaligned && count)
		search_unaligned(marker, start, words, count);
}

static void search_resident(struct marker *marker, uint64_t start, uint64_t end)
{
	for (uint64_t length; start < end; start += length) {
		length = smaller(end - start, BUFFER_BYTES);
		if (address_space_read(marker->space, start, marker->buffer, length))
			search_words(marker, start, marker->buffer, length / 8);
		else
			marker->failed = true;
	}
}

/* Only pages that have been written can hold a pointer. Once that has happened to a page of a
 * private mapping, it is no longer its file's. */
static bool may_be_written(uint64_t entry, bool is_private)
{
	return entry & (PAGEMAP_PRESENT | PAGEMAP_SWAPPED) &&
	       !(is_private && entry & PAGEMAP_OF_FILE);
}

static void search_pages(struct marker *marker, uint64_t start, uint64_t end)
{
	const struct area *area = address_space_find(marker->space, start);
	bool is_private = area && !area->mapping.shared && end <= area->mapping.end;
	uint64_t page_bytes = marker->space->page_bytes, entries[PAGES_AT_ONCE];
	for (uint64_t at = start & -page_bytes; at < end && !marker->failed;) {
		uint64_t count = smaller((end - at + page_bytes - 1) / page_bytes, PAGES_AT_ONCE);
		marker->failed = !address_space_pages(marker->space, at, count, entries);
		for (uint64_t first = 0, after; first < count && !marker->failed;
		     first = after + 1) {
			for (after = first;
			     after < count && may_be_written(entries[after], is_private);)
				after++;
			search_resident(marker, larger(start, at + first * page_bytes),
					smaller(end, at + after * page_bytes));
		}
		at += count * page_bytes;
	}
}

/* NULL if nothing is mapped there, as after a free that is not yet complete. */
static const struct memory_window *window_at(struct marker *marker, uint64_t address)
{
	struct memory_window *window =
		&marker->windows[address / WINDOW_BYTES & marker->window_mask];
	if (address >= window->start && address < window->end)
		return window;
	const struct area *area = address_space_find(marker->space, address);
	if (!area)
		return NULL;
	uint64_t aligned = address & -(uint64_t)WINDOW_BYTES;
	window->start = larger(aligned, area->mapping.start);
	window->end = smaller(aligned + WINDOW_BYTES, area->mapping.end);
	window->words = window->words ?: xmalloc(WINDOW_BYTES);
	if (address_space_read(marker->space, window->start, window->words,
			       window->end - window->start))
		return window;
	marker->failed = true;
	window->end = 0;
	return NULL;
}

static void search_block(struct marker *marker, const struct marked_block *block)
{
	uint64_t start = block->address, end = start + (block->size & ~UINT64_C(7));
	const struct memory_window *window;
	if (block->size >= (uint64_t)4 * WINDOW_BYTES)
		search_pages(marker, start, end);
	else
		for (; start < end && (window = window_at(marker, start)); start = window->end)
			search_words(marker, start, window->words + (start - window->start) / 8,
				     (smaller(end, window->end) - start) / 8);
	if (marker->reads_unaligned && block->size % 8 && (window = window_at(marker, end)))
		search_unaligned(marker, end, window->words + (end - window->start) / 8, 1);
}

static void search_pending(struct marker *marker)
{
	while (marker->pending_count && !marker->failed &&
	       (marker->unmarked || marker->marking != MARK_REACHED))
		search_block(marker, &marker->blocks[marker->pending[--marker->pending_count]]);
}

void marker_add_range(struct marker *marker, uint64_t start, uint64_t end, bool in_libc)
{
	/* Most programs hold all their blocks from their data, and then the rest need not be read.
	 */
	search_pending(marker);
	marker->in_libc = in_libc;
	start = (start + 7) & ~UINT64_C(7);
	size_t next = blocks_up_to(marker, start);
	for (next -= next > 0; start < end && marker->unmarked; next++) {
		const struct marked_block *block =
			next < marker->count ? &marker->blocks[next] : NULL;
		uint64_t gap_end = (block ? smaller(block->address, end) : end) & ~UINT64_C(7);
		if (gap_end >= start + WINDOW_BYTES ||
		    (gap_end > start && address_space_find(marker->space, start)->mapping.inode))
			search_pages(marker, start, gap_end);
		else if (gap_end > start)
			search_block(marker, &(struct marked_block){ start, gap_end - start });
		start = block ? larger(start, (block->address + block->size + 7) & ~UINT64_C(7))
			      : end;
	}
	marker->in_libc = false;
}

bool marker_has_unreached(struct marker *marker)
{
	search_pending(marker);
	return marker->unmarked && !marker->failed;
}

void marker_read_unaligned(struct marker *marker)
{
	search_pending(marker);
	marker->reads_unaligned = true;
	marker->pending_count = 0;
	for (uint32_t i = (uint32_t)marker->count; i--;)
		if (marker->blocks[i].mark == MARK_REACHED)
			marker->pending[marker->pending_count++] = i;
}

void marker_finish(struct marker *marker)
{
	search_pending(marker);
	marker->marking = MARK_LOST_INDIRECTLY;
	for (uint32_t i = 0; marker->unmarked && !marker->failed; i++) {
		if (marker->blocks[i].mark != MARK_NONE)
			continue;
		marker->blocks[i].mark = MARK_LOST_INDIRECTLY;
		marker->unmarked--;
		marker->pending[marker->pending_count++] = i;
		search_pending(marker);
		marker->blocks[i].mark = MARK_LOST_DIRECTLY;
	}
}
