/* Reads /proc/PID/maps, and the lines of smaps that have the same form.
 *
 * It is safe in injected code and in a signal handler: it allocates nothing, and makes its system
 * calls directly, because libc's wrappers are cancellation points and may be interposed. */
#ifndef LIB_PROC_MAPS_H
#define LIB_PROC_MAPS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* /proc/self/maps is empty once the main thread has exited. */
#define PROC_OWN_MAPS "/proc/thread-self/maps"

/* A buffer of this size holds any line. */
enum { PROC_MAPS_LINE_BYTES = 4096 + 256 };

struct proc_mapping {
	uint64_t start, end, offset, device, inode;
	bool readable, writable, executable, shared;
	const char *path; /* the rest of the line: empty, "[heap]", or a file's path */
};

/* False for a line of another form. The line has no newline. */
bool proc_mapping_parse(const char *line, struct proc_mapping *mapping);

struct proc_maps {
	int fd;
	char *buffer;
	size_t capacity, taken, held;
	bool skipping; /* the rest of a line that was too long */
};

/* A line that is longer than the buffer is cut. */
bool proc_maps_open(struct proc_maps *maps, const char *path, char *buffer, size_t capacity);
/* In order of address. The mapping's path is in the buffer, until the next call. */
bool proc_maps_next(struct proc_maps *maps, struct proc_mapping *mapping);
void proc_maps_close(struct proc_maps *maps);

#endif
