#include "plugins/memory/supervisor/address_space.h"

#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>

#include "lib/base/file.h"

enum { LARGEST_GUARD = 1 << 20, ARENA_BYTES = 64 << 20 };

static int open_proc(int tid, const char *name)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", tid, name);
	return open(path, O_RDONLY | O_CLOEXEC);
}

/* A mapping has some 25 lines, and two letters rule out most of them. */
static uint64_t field_bytes(const char *line, const char *name)
{
	return line[0] == name[0] && line[1] == name[1] && str_starts(line, name)
		       ? strtoull(line + strlen(name), NULL, 10) * 1024
		       : 0;
}

static void take_field(struct area *area, const char *line)
{
	area->resident_bytes += field_bytes(line, "Rss:");
	area->shared_bytes +=
		field_bytes(line, "Shared_Clean:") + field_bytes(line, "Shared_Dirty:");
	area->written_bytes += field_bytes(line, "Anonymous:") + field_bytes(line, "Swap:") +
			       field_bytes(line, "Private_Hugetlb:") +
			       field_bytes(line, "Shared_Hugetlb:");
	if (line[0] == 'V') {
		area->is_tracers =
			strstr(line, " wf") ||
			(!area->mapping.shared && strstr(line, " dd") && strstr(line, " rr"));
		area->is_device = strstr(line, " io") || strstr(line, " pf");
		area->refuses_huge_pages = strstr(line, " nh");
	}
}

/* The list is read in pieces, and a mapping that grows between two of them is listed again. Gives
 * NULL for one that lies in an area that is known already. */
static struct area *add_area(struct address_space *space, struct proc_mapping mapping)
{
	while (space->count && space->areas[space->count - 1].mapping.start >= mapping.start)
		free((char *)space->areas[--space->count].mapping.path);
	if (space->count && space->areas[space->count - 1].mapping.end > mapping.start)
		return NULL;
	mapping.path = xstrdup(mapping.path);
	struct area *area = ARRAY_ADD(space->areas, space->count);
	*area = (struct area){ mapping };
	return area;
}

static bool read_areas(struct address_space *space, enum space_detail detail)
{
	AUTO_FREE char *path =
		xasprintf("/proc/%d/%s", space->tid, detail == SPACE_WHOLE ? "smaps" : "maps");
	AUTO_TEXT struct text smaps = { 0 };
	if (!file_read(path, SIZE_MAX / 2, &smaps, NULL) || !smaps.data)
		return false;
	struct area *area = NULL;
	for (char *line = smaps.data, *end; (end = strchr(line, '\n')); line = end + 1) {
		*end = '\0';
		struct proc_mapping mapping;
		if (line[0] >= 'A' && line[0] <= 'Z') {
			if (area)
				take_field(area, line);
		} else if (proc_mapping_parse(line, &mapping)) {
			area = add_area(space, mapping);
		}
	}
	return space->count > 0;
}

static bool is_anonymous(const struct area *area)
{
	return !area->mapping.inode &&
	       (!area->mapping.path[0] || str_starts(area->mapping.path, "[anon:"));
}

/* A module's segments lie side by side, and one of them is code. */
static bool is_of_module(const struct address_space *space, const struct area *area)
{
	enum { REACH = 8 };
	size_t place = (size_t)(area - space->areas);
	for (size_t i = place > REACH ? place - REACH : 0; i < space->count && i <= place + REACH;
	     i++) {
		const struct proc_mapping *other = &space->areas[i].mapping;
		if (other->executable && other->inode == area->mapping.inode &&
		    other->device == area->mapping.device)
			return true;
	}
	return false;
}

/* The heaps of glibc's other arenas are aligned, and each begins with its own sizes. */
static bool is_arena(const struct address_space *space, const struct area *area)
{
	uint64_t at = area->mapping.start;
	struct {
		uint64_t arena, previous, used_bytes, writable_bytes;
	} heap;
	while (at % ARENA_BYTES == 0 && at < area->mapping.end && area->resident_bytes &&
	       address_space_read(space, at, &heap, sizeof heap) && heap.arena &&
	       heap.previous % ARENA_BYTES == 0 && heap.used_bytes &&
	       heap.used_bytes <= heap.writable_bytes && heap.writable_bytes <= ARENA_BYTES)
		at += heap.writable_bytes;
	return at >= area->mapping.end;
}

static void classify_anonymous(const struct address_space *space, struct area *area)
{
	const struct area *below =
		area > space->areas && area[-1].mapping.end == area->mapping.start ? area - 1
										   : NULL;
	bool is_guarded = below && is_anonymous(below) && !below->mapping.readable &&
			  below->mapping.end - below->mapping.start <= LARGEST_GUARD;
	if (!area->mapping.writable)
		return;
	if (is_arena(space, area)) {
		area->kind = TRACE_REGION_ALLOCATOR;
	} else if (is_guarded || area->refuses_huge_pages) {
		area->kind = TRACE_REGION_STACK;
	} else if (below && below->kind == TRACE_REGION_STATIC && below->mapping.inode) {
		area->kind = TRACE_REGION_STATIC; /* the part that starts as zeros */
		area->file = below->file;
	}
}

static void classify(const struct address_space *space, struct area *area)
{
	const char *path = area->mapping.path;
	uint64_t inode = area->mapping.inode;
	area->is_tracers |= (str_starts(path, "/SYSV") && (inode == (uint64_t)space->ring_ids[0] ||
							   inode == (uint64_t)space->ring_ids[1]));
	if (str_equal(path, "[heap]")) {
		area->kind = TRACE_REGION_ALLOCATOR;
	} else if (str_equal(path, "[stack]")) {
		area->kind = TRACE_REGION_STACK;
	} else if (is_anonymous(area)) {
		classify_anonymous(space, area);
	} else if (str_starts(path, "/SYSV") || str_starts(path, "/dev/zero") ||
		   str_starts(path, "/memfd:") || str_starts(path, "[anon_shmem:")) {
		area->kind = TRACE_REGION_SHARED;
	} else {
		area->file = path;
		area->kind = !is_of_module(space, area) ? TRACE_REGION_FILE
			     : area->mapping.writable ||
					     (area->written_bytes && !area->mapping.executable)
				     ? TRACE_REGION_STATIC
				     : TRACE_REGION_CODE;
	}
}

static bool find_areas(struct address_space *space, enum space_detail detail)
{
	if (!read_areas(space, detail))
		return false;
	for (size_t i = 0; i < space->count; i++)
		classify(space, &space->areas[i]);
	return true;
}

static void forget_areas(struct address_space *space)
{
	while (space->count)
		free((char *)space->areas[--space->count].mapping.path);
	free(STEAL(space->areas));
}

bool address_space_open(struct address_space *space, int tid, const int ring_ids[2],
			enum space_detail detail)
{
	*space = (struct address_space){ tid,
					 open_proc(tid, "pagemap"),
					 open_proc(tid, "mem"),
					 (uint64_t)getpagesize(),
					 { ring_ids[0], ring_ids[1] } };
	return space->pagemap_fd >= 0 && find_areas(space, detail);
}

bool address_space_complete(struct address_space *space)
{
	forget_areas(space);
	return find_areas(space, SPACE_WHOLE);
}

void address_space_close(struct address_space *space)
{
	if (!space->tid)
		return;
	forget_areas(space);
	cleanup_close(&space->pagemap_fd);
	cleanup_close(&space->memory_fd);
}

static int compare_with_area(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct area *area = item;
	return (address >= area->mapping.end) - (address < area->mapping.start);
}

const struct area *address_space_find(const struct address_space *space, uint64_t address)
{
	return bsearch(&address, space->areas, space->count, sizeof *space->areas,
		       compare_with_area);
}

bool address_space_pages(const struct address_space *space, uint64_t start, size_t count,
			 uint64_t *entries)
{
	size_t bytes = count * sizeof *entries;
	return pread(space->pagemap_fd, entries, bytes,
		     (off_t)(start / space->page_bytes * sizeof *entries)) == (ssize_t)bytes;
}

/* The first call is the faster, and the second can read pages that the process has protected. */
bool address_space_read(const struct address_space *space, uint64_t address, void *bytes,
			size_t length)
{
	return process_vm_readv(space->tid, &(struct iovec){ bytes, length }, 1,
				&(struct iovec){ (void *)address, length }, 1,
				0) == (ssize_t)length ||
	       pread(space->memory_fd, bytes, length, (off_t)address) == (ssize_t)length;
}
