/* A process's mappings, its resident pages and their contents, read through /proc. None of it needs
 * more privilege than to be the process's ancestor, and of the same user. */
#ifndef PLUGINS_MEMORY_SUPERVISOR_ADDRESS_SPACE_H
#define PLUGINS_MEMORY_SUPERVISOR_ADDRESS_SPACE_H

#include "lib/base/alloc.h"
#include "lib/proc/maps.h"
#include "plugins/memory/trace_format.h"

#define PAGEMAP_PRESENT (UINT64_C(1) << 63)
#define PAGEMAP_SWAPPED (UINT64_C(1) << 62)
#define PAGEMAP_OF_FILE (UINT64_C(1) << 61)
#define PAGEMAP_EXCLUSIVE (UINT64_C(1) << 56)

/* One of the kernel's mappings. */
struct area {
	struct proc_mapping mapping; /* its path is owned */
	uint64_t resident_bytes, shared_bytes;
	uint64_t written_bytes; /* that no file backs, resident or not */
	enum trace_region_kind kind;
	const char *file; /* the path of its file, or of the module whose data it is; or NULL */
	bool is_device, refuses_huge_pages;
	bool is_tracers; /* its tables or the ring */
};

struct address_space {
	int tid, pagemap_fd, memory_fd;
	uint64_t page_bytes;
	int ring_ids[2];
	struct area *areas; /* in order of address */
	size_t count;
};

/* An outline takes a fraction of the time. Its areas have no counts of bytes and no flags, and so
 * some of their kinds are unknown. */
enum space_detail { SPACE_OUTLINE, SPACE_WHOLE };

/* `tid` is any living thread of the process. `ring_ids` are those of its two segments. */
bool address_space_open(struct address_space *space, int tid, const int ring_ids[2],
			enum space_detail detail);
/* Makes an outline whole, which moves its areas. */
bool address_space_complete(struct address_space *space);
void address_space_close(struct address_space *space); /* also after a failure */
#define AUTO_ADDRESS_SPACE CLEANUP(address_space_close)

const struct area *address_space_find(const struct address_space *space, uint64_t address);
/* A word of PAGEMAP bits for each of `count` pages. */
bool address_space_pages(const struct address_space *space, uint64_t start, size_t count,
			 uint64_t *entries);
bool address_space_read(const struct address_space *space, uint64_t address, void *bytes,
			size_t length);

#endif
