#include "plugins/memory/analyser/resident.h"

#include "plugins/memory/analyser/analyser.h"

enum { POINT_LIMIT = 512 };

struct page_use {
	uint32_t site_plus_one; /* of a block that lies in it, or 0 */
	uint32_t block_bytes, padding_bytes;
};

/* What is charged to one site of the findings. */
struct site_charges {
	uint64_t heap, padding, pinned;
};

struct account {
	struct findings *findings;
	struct site_charges
		*sites; /* valid only where `charged` has a bit: few sites hold blocks */
	uint64_t *charged;
	struct resident_point point;
	VECTOR(struct resident_part) parts;
	bool failed;
};

bool resident_add_region(struct process *process, const struct trace_region *shape,
			 const void *present, const char *file)
{
	struct region region = { *shape, NO_NUMBER };
	if (file[0] &&
	    (region.file = texts_add_string(&process->analyser->findings.texts, file)) == NO_NUMBER)
		return false;
	if (!VECTOR_RESERVE(process->regions, 1) ||
	    !(region.present = store_resize(NULL, region_bitmap_bytes(shape), 1)))
		return false;
	memcpy(region.present, present, region_bitmap_bytes(shape));
	process->regions.items[process->regions.count++] = region;
	return true;
}

void resident_forget_regions(struct process *process)
{
	VECTOR_EACH(region, process->regions) {
		store_free(region->present);
		store_free(region->pages);
	}
	store_free(process->regions.items);
	memset(&process->regions, 0, sizeof process->regions);
}

static bool is_present(const struct region *region, uint64_t page)
{
	return region->present[page / 64] >> page % 64 & 1;
}

static void add_part(struct account *account, struct resident_part part)
{
	account->point.bytes[part.kind] += part.bytes;
	account->point.total_bytes += part.bytes;
	if (!part.bytes)
		return;
	if (account->parts.count) {
		struct resident_part *last = &account->parts.items[account->parts.count - 1];
		if (last->kind == part.kind && last->use == part.use && last->stack == part.stack &&
		    last->file == part.file) {
			last->bytes += part.bytes;
			return;
		}
	}
	account->failed |= !VECTOR_PUSH(account->parts, part);
}

/* The first region that ends after the address, which may be one past the last. */
static struct region *find_region(const struct process *process, uint64_t address)
{
	size_t low = 0, high = process->regions.count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (region_end(&process->regions.items[middle].shape) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return &process->regions.items[low];
}

/* The room that a block takes. glibc adds a word, and others round up to one of four sizes in each
 * doubling. */
static uint64_t padded_size(const struct process *process, uint64_t size)
{
	if (!process->has_other_allocator)
		return larger(32, (size + 8 + 15) & ~UINT64_C(15));
	uint64_t step =
		size <= 8 ? 8 : larger(16, UINT64_C(1) << (63 - __builtin_clzll(size - 1)) >> 2);
	return (size + step - 1) & -step;
}

static struct site_charges *charges_of(struct account *account, uint32_t site)
{
	if (!(account->charged[site / 64] >> site % 64 & 1)) {
		account->charged[site / 64] |= UINT64_C(1) << site % 64;
		account->sites[site] = (struct site_charges){ 0 };
	}
	return &account->sites[site];
}

static void charge_block_in(struct account *account, struct region *region, uint64_t start,
			    uint64_t end, uint64_t padded_end, uint32_t site)
{
	unsigned shift = region->shape.page_shift;
	uint64_t at = larger(start, region->shape.start),
		 last = smaller(padded_end, region_end(&region->shape));
	for (uint64_t page = (at - region->shape.start) >> shift; at < last; page++) {
		uint64_t next = smaller(region->shape.start + ((page + 1) << shift), last);
		uint64_t own = smaller(next, larger(end, at)) - at;
		struct page_use *use = &region->pages[page];
		use->site_plus_one = site + 1;
		use->block_bytes += (uint32_t)own;
		use->padding_bytes += (uint32_t)(next - at - own);
		charges_of(account, site)->heap += is_present(region, page) ? own : 0;
		at = next;
	}
}

/* Neighbours in the table are mostly neighbours in memory, so `near` is tried first. */
static struct region *charge_block(struct account *account, const struct process *process,
				   struct region *near, const struct block *block, uint32_t site)
{
	uint64_t start = block->address, padded_end = start + padded_size(process, block->size);
	const struct region *after = process->regions.items + process->regions.count;
	if (near == after || start < near->shape.start || start >= region_end(&near->shape))
		near = find_region(process, start);
	for (struct region *region = near; region < after && region->shape.start < padded_end;
	     region++)
		charge_block_in(account, region, start, start + block->size, padded_end, site);
	return near;
}

static void charge_blocks(struct account *account, const struct process *process)
{
	const struct blocks *own = &process->heaps.items[0]->blocks;
	const struct blocks *shared = &process->analyser->inheritance.shared;
	struct region *near = process->regions.items;
	for (const struct block *block = own->slots + 1; block < own->slots + own->used; block++) {
		if (block->address)
			near = charge_block(account, process, near, block,
					    process->sites.items[block->site].site);
	}
	if (!process->forked)
		return;
	HOLDING_EACH(slot, &process->holding)
	{
		const struct block *block = &shared->slots[slot];
		if (!*blocks_find(own, block->address))
			near = charge_block(account, process, near, block, block->site);
	}
}

/* For bytes that no block touches. */
static struct resident_part describe(const struct account *account, const struct process *process,
				     const struct region *region, uint64_t address)
{
	static const enum resident_kind kinds[TRACE_REGION_KINDS] = {
		[TRACE_REGION_UNKNOWN] = RESIDENT_UNEXPLAINED,
		[TRACE_REGION_ALLOCATOR] = RESIDENT_ALLOCATOR,
		[TRACE_REGION_SHARED] = RESIDENT_MAPPED,
		[TRACE_REGION_FILE] = RESIDENT_FILE,
		[TRACE_REGION_STACK] = RESIDENT_STACK,
		[TRACE_REGION_STATIC] = RESIDENT_STATIC,
		[TRACE_REGION_CODE] = RESIDENT_CODE,
	};
	struct resident_part part = { .kind = kinds[region->shape.kind],
				      .stack = NO_NUMBER,
				      .file = region->file };
	MAPPINGS_EACH_WITHIN(mapping, &process->mappings, address, address + 1)
	{
		bool is_of_file = part.kind == RESIDENT_FILE || part.kind == RESIDENT_CODE;
		if (mapping->totals != NO_NUMBER)
			part.stack = account->findings->mappings.items[mapping->totals].stack;
		if (!is_of_file)
			part = (struct resident_part){ .kind = part.stack == NO_NUMBER
								       ? RESIDENT_ALLOCATOR
								       : RESIDENT_MAPPED,
						       .stack = part.stack,
						       .file = NO_NUMBER };
	}
	part.use = part.kind == RESIDENT_ALLOCATOR ? USE_IDLE : USE_NONE;
	return part;
}

/* Where the mapping that holds the address begins, or the gap that does. */
static uint64_t start_of_same(const struct mappings *mappings, uint64_t address)
{
	size_t place = mappings_find(mappings, address);
	if (place < mappings->each.count && mappings->each.items[place].start <= address)
		return mappings->each.items[place].start;
	return place ? mappings->each.items[place - 1].end : 0;
}

/* glibc gives back only the top of a heap, so a free page there is pinned by the nearest block
 * above it. `pin` is that block's site plus 1, and goes on from the region above. */
static void charge_pages(struct account *account, const struct process *process,
			 const struct region *region, uint32_t *pin)
{
	uint64_t page_bytes = UINT64_C(1) << region->shape.page_shift;
	struct resident_part part = { 0 };
	uint64_t described_from = UINT64_MAX;
	for (uint64_t page = region->shape.pages; page--;) {
		const struct page_use *use = &region->pages[page];
		if (use->site_plus_one && region->shape.kind == TRACE_REGION_ALLOCATOR)
			*pin = use->site_plus_one;
		if (!is_present(region, page))
			continue;
		if (use->site_plus_one) {
			struct site_charges *site = charges_of(account, use->site_plus_one - 1);
			uint64_t rest = page_bytes - smaller(use->block_bytes, page_bytes);
			uint64_t padding = smaller(use->padding_bytes, rest);
			site->padding += padding;
			site->pinned += rest - padding;
			continue;
		}
		uint64_t address = region->shape.start + page * page_bytes;
		if (address < described_from) {
			part = describe(account, process, region, address);
			part.bytes = page_bytes;
			described_from = start_of_same(&process->mappings, address);
		}
		if (part.kind == RESIDENT_ALLOCATOR && *pin)
			charges_of(account, *pin - 1)->pinned += page_bytes;
		else
			add_part(account, part);
	}
	struct resident_part others = describe(account, process, region, region->shape.start);
	others.bytes = region->shape.other_bytes;
	add_part(account, others);
}

static bool explain_process(struct account *account, const struct process *process)
{
	VECTOR_EACH(region, process->regions)
		if (!(region->pages = store_new(region->shape.pages, sizeof *region->pages)))
			return false;
	charge_blocks(account, process);
	uint32_t pin = 0;
	uint64_t above = 0;
	for (size_t i = process->regions.count; i--;) {
		const struct region *region = &process->regions.items[i];
		if (region_end(&region->shape) != above ||
		    region->shape.kind != TRACE_REGION_ALLOCATOR)
			pin = 0;
		charge_pages(account, process, region, &pin);
		above = region->shape.start;
	}
	return true;
}

static void add_site_parts(struct account *account, size_t number)
{
	const struct site_charges *site = &account->sites[number];
	uint32_t stack = account->findings->sites.items[number].stack;
	add_part(account,
		 (struct resident_part){ site->heap, RESIDENT_HEAP, USE_NONE, stack, NO_NUMBER });
	add_part(account, (struct resident_part){ site->padding, RESIDENT_ALLOCATOR, USE_PADDING,
						  stack, NO_NUMBER });
	add_part(account, (struct resident_part){ site->pinned, RESIDENT_ALLOCATOR, USE_PINNED,
						  stack, NO_NUMBER });
}

/* Of each two neighbours, the higher stays. */
static void thin_points(struct findings *findings)
{
	struct resident_point *points = findings->resident_points.items;
	findings->resident_points.count /= 2;
	for (size_t i = 0; i < findings->resident_points.count; i++)
		points[i] =
			points[2 * i + (points[2 * i + 1].total_bytes > points[2 * i].total_bytes)];
}

static bool keep(struct account *account)
{
	struct findings *findings = account->findings;
	if (!account->point.total_bytes)
		return true;
	if (findings->resident_points.count == POINT_LIMIT)
		thin_points(findings);
	if (!VECTOR_PUSH(findings->resident_points, account->point))
		return false;
	if (account->point.total_bytes <= findings->resident_peak.total_bytes)
		return true;
	findings->resident_peak = account->point;
	findings->resident_parts.count = 0;
	VECTOR_EACH(part, account->parts)
		if (!VECTOR_PUSH(findings->resident_parts, *part))
			return false;
	return true;
}

bool resident_explain(struct analyser *analyser, uint64_t time_ns)
{
	size_t words = analyser->findings.sites.count / 64 + 1;
	struct account account = { &analyser->findings,
				   store_resize(NULL, 64 * words, sizeof *account.sites),
				   store_new(words, sizeof *account.charged),
				   .point.time_ns = time_ns };
	if (!account.sites || !account.charged) {
		store_free(account.sites);
		store_free(account.charged);
		return false;
	}
	VECTOR_EACH(process, analyser->processes) {
		if (!*process || !(*process)->regions.count)
			continue;
		account.failed |= !explain_process(&account, *process);
		resident_forget_regions(*process);
	}
	for (size_t i = 0; i < words; i++)
		for (uint64_t bits = account.charged[i]; bits; bits &= bits - 1)
			add_site_parts(&account, 64 * i + (size_t)__builtin_ctzll(bits));
	bool done = !account.failed && keep(&account);
	store_free(account.sites);
	store_free(account.charged);
	store_free(account.parts.items);
	return done;
}
