#include "lib/proc/maps.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* A number and the character after it, or the end of the line. strtoull would set errno. */
static bool take_number(const char **text, unsigned base, char separator, uint64_t *number)
{
	static const char digits[] = "0123456789abcdef";
	const char *start = *text;
	*number = 0;
	for (const char *digit; (digit = memchr(digits, **text, base)); ++*text)
		*number = *number * base + (uint64_t)(digit - digits);
	if (*text == start || (**text && **text != separator))
		return false;
	*text += **text != '\0';
	return true;
}

/* "START-END r-xp OFFSET MAJOR:MINOR INODE   PATH" */
bool proc_mapping_parse(const char *line, struct proc_mapping *mapping)
{
	uint64_t major, minor;
	if (!take_number(&line, 16, '-', &mapping->start) ||
	    !take_number(&line, 16, ' ', &mapping->end) || strnlen(line, 5) < 5)
		return false;
	mapping->readable = line[0] == 'r';
	mapping->writable = line[1] == 'w';
	mapping->executable = line[2] == 'x';
	mapping->shared = line[3] == 's';
	line += 5;
	if (!take_number(&line, 16, ' ', &mapping->offset) ||
	    !take_number(&line, 16, ':', &major) || !take_number(&line, 16, ' ', &minor) ||
	    !take_number(&line, 10, ' ', &mapping->inode))
		return false;
	mapping->device = makedev((unsigned)major, (unsigned)minor);
	mapping->path = line + strspn(line, " ");
	return true;
}

bool proc_maps_open(struct proc_maps *maps, const char *path, char *buffer, size_t capacity)
{
	*maps = (struct proc_maps){ .capacity = capacity };
	maps->buffer = buffer;
	maps->fd = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
	return maps->fd >= 0;
}

static char *next_line(struct proc_maps *maps)
{
	for (;;) {
		char *line = maps->buffer + maps->taken;
		size_t left = maps->held - maps->taken;
		char *end = memchr(line, '\n', left);
		if (end || left == maps->capacity) {
			bool is_tail = maps->skipping;
			maps->skipping = !end;
			end = end ? end : line + left - 1;
			*end = '\0';
			maps->taken += (size_t)(end + 1 - line);
			if (!is_tail)
				return line;
			continue;
		}
		memmove(maps->buffer, line, left);
		long got = syscall(SYS_read, maps->fd, maps->buffer + left, maps->capacity - left);
		maps->taken = 0;
		maps->held = got > 0 ? left + (size_t)got : 0;
		if (got <= 0)
			return NULL;
	}
}

bool proc_maps_next(struct proc_maps *maps, struct proc_mapping *mapping)
{
	for (const char *line; (line = next_line(maps));)
		if (proc_mapping_parse(line, mapping))
			return true;
	return false;
}

void proc_maps_close(struct proc_maps *maps)
{
	syscall(SYS_close, maps->fd);
}
