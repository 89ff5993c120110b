#include "plugins/memory/supervisor/snapshot.h"

#include "lib/base/file.h"
#include "plugins/memory/analyser/resident.h"

/* Of one area. A larger one is nearly all empty, and the rest of its pages are only counted. */
enum { MOST_PAGES_READ = 1 << 24 };

struct lister {
	struct snapshot *snapshot;
	const struct address_space *space;
	uint32_t process;
	uint64_t family, listed_bytes;
	uint64_t entries[TRACE_REGION_MAX_PAGES];
	uint64_t present[TRACE_REGION_MAX_PAGES / 64];
};

static bool is_of_tracer(const struct area *area)
{
	const char *name = area->file ? path_base(area->file) : "";
	return area->is_tracers || str_starts(name, TRACER_FILE);
}

static void put_region(struct lister *lister, const struct area *area, uint64_t start,
		       uint64_t pages, uint64_t other_bytes)
{
	static const char zeros[8];
	struct trace_region shape = { start, (uint32_t)pages,
				      (uint16_t)__builtin_ctzll(lister->space->page_bytes),
				      area->kind, other_bytes };
	AUTO_TEXT struct text payload = { 0 };
	text_add_bytes(&payload, &shape, sizeof shape);
	text_add_bytes(&payload, lister->present, region_bitmap_bytes(&shape));
	text_add(&payload, area->file ? area->file : "");
	text_add_bytes(&payload, zeros, 8 - payload.length % 8);
	feed_put(lister->snapshot->feed,
		 (struct trace_chunk){ TRACE_CHUNK_REGION, (uint32_t)payload.length,
				       lister->process },
		 payload.data);
	lister->listed_bytes += other_bytes;
}

/* A page of a file is known by its place in that. Any other is shared only by way of a fork, and
 * so at one address. A file's page that one process has to itself may be another's too by the time
 * that the other is read. */
static bool is_first_sighting(struct lister *lister, const struct area *area, uint64_t address,
			      uint64_t entry)
{
	const struct proc_mapping *mapping = &area->mapping;
	if (!lister->snapshot->has_several ||
	    (entry & PAGEMAP_EXCLUSIVE && !(entry & PAGEMAP_OF_FILE)))
		return true;
	uint64_t key = entry & PAGEMAP_OF_FILE
			       ? (mapping->inode * GOLDEN_RATIO + mapping->device) * GOLDEN_RATIO +
					 mapping->offset + (address - mapping->start)
			       : lister->family * GOLDEN_RATIO + address;
	if (index_find(&lister->snapshot->listed, key) != NO_NUMBER)
		return false;
	index_add(&lister->snapshot->listed, key, 0);
	return true;
}

static void list_pages(struct lister *lister, const struct area *area)
{
	uint64_t page_bytes = lister->space->page_bytes, start = area->mapping.start;
	uint64_t unfound = area->resident_bytes / page_bytes;
	/* Memory that was read and never written has the kernel's page of zeros, which looks shared
	 * and is in no resident set. */
	uint64_t shared_left = area->mapping.inode ? UINT64_MAX : area->shared_bytes / page_bytes;
	for (uint64_t read = 0; unfound && start < area->mapping.end;) {
		uint64_t count =
			smaller((area->mapping.end - start) / page_bytes, TRACE_REGION_MAX_PAGES);
		if ((read += count) > MOST_PAGES_READ ||
		    !address_space_pages(lister->space, start, count, lister->entries)) {
			put_region(lister, area, start, 0, unfound * page_bytes);
			return;
		}
		uint64_t listed = 0;
		memset(lister->present, 0, (count + 63) / 64 * 8);
		for (uint64_t i = 0; i < count; i++) {
			uint64_t entry = lister->entries[i];
			if (!(entry & PAGEMAP_PRESENT) ||
			    (!(entry & PAGEMAP_EXCLUSIVE) && !shared_left))
				continue;
			shared_left -= !(entry & PAGEMAP_EXCLUSIVE);
			unfound -= unfound > 0;
			if (is_first_sighting(lister, area, start + i * page_bytes, entry)) {
				lister->present[i / 64] |= UINT64_C(1) << i % 64;
				listed++;
			}
		}
		if (listed)
			put_region(lister, area, start, count, 0);
		lister->listed_bytes += listed * page_bytes;
		start += count * page_bytes;
	}
}

struct snapshot_sums snapshot_add(struct snapshot *snapshot, const struct address_space *space,
				  uint32_t process, uint64_t family)
{
	AUTO_FREE struct lister *lister = xmalloc(sizeof *lister);
	lister->snapshot = snapshot;
	lister->space = space;
	lister->process = process;
	lister->family = family;
	lister->listed_bytes = 0;
	uint64_t tracer_bytes = 0;
	for (const struct area *area = space->areas; area < space->areas + space->count; area++) {
		/* No block lies in a file, so only sharing makes its pages worth telling apart. */
		bool is_plain_file = area->mapping.inode && area->file && !snapshot->has_several;
		if (is_of_tracer(area))
			tracer_bytes += area->resident_bytes;
		else if (area->resident_bytes && is_plain_file)
			put_region(lister, area, area->mapping.start, 0, area->resident_bytes);
		else
			list_pages(lister, area);
	}
	return (struct snapshot_sums){ lister->listed_bytes, tracer_bytes };
}
