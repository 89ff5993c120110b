#include "lib/unwind/kernel_map.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/base/file.h"
#include "lib/base/lines.h"
#include "lib/symbol/functions.h"

#define KALLSYMS "/proc/kallsyms"

/* Code that lies further than this after a symbol has none of its own. */
enum { LINE_LIMIT = 4096, FUNCTION_BYTES_LIMIT = 64 << 10 };

struct kernel_function {
	uint64_t address;
	size_t name; /* where it is among the names */
};

/* "ADDRESS T name\t[module]". Gives the name. */
static char *next_function(struct lines *lines, uint64_t *address)
{
	AUTO_ERROR struct error error = { 0 };
	while (lines_next(lines, &error)) {
		char *rest;
		*address = strtoull(lines->line, &rest, 16);
		if (strnlen(rest, 4) == 4 && strchr("tTwW", rest[1])) {
			rest[3 + strcspn(rest + 3, "\t")] = '\0';
			return rest + 3;
		}
	}
	return NULL;
}

bool kernel_map_is_readable(void)
{
	AUTO_LINES struct lines lines = { 0 };
	uint64_t address;
	return lines_open(&lines, KALLSYMS, LINE_LIMIT, NULL) && next_function(&lines, &address) &&
	       address;
}

static int compare_functions(const void *a, const void *b)
{
	const struct kernel_function *left = a, *right = b;
	if (left->address != right->address)
		return left->address < right->address ? -1 : 1;
	return (left->name > right->name) - (left->name < right->name);
}

static void write_map(int fd)
{
	AUTO_LINES struct lines lines = { 0 };
	AUTO_TEXT struct text names = { 0 };
	AUTO_TEXT struct text map = { 0 };
	AUTO_FREE struct kernel_function *functions = NULL;
	size_t count = 0;
	uint64_t address;
	if (!lines_open(&lines, KALLSYMS, LINE_LIMIT, NULL))
		return;
	for (char *name; (name = next_function(&lines, &address));) {
		if (str_starts(name, "__pfx_")) /* the padding before a function */
			continue;
		*ARRAY_ADD(functions, count) = (struct kernel_function){ address, names.length };
		name[functions_base_length(name)] = '\0';
		text_add_bytes(&names, name, strlen(name) + 1);
	}
	if (!count)
		return;
	qsort(functions, count, sizeof *functions, compare_functions);
	for (size_t i = 0; i < count; i++) {
		uint64_t size = i + 1 < count ? functions[i + 1].address - functions[i].address
					      : FUNCTION_BYTES_LIMIT;
		text_addf(&map, "%" PRIx64 " %" PRIx64 " %s\n", functions[i].address,
			  size < FUNCTION_BYTES_LIMIT ? size : FUNCTION_BYTES_LIMIT,
			  names.data + functions[i].name);
	}
	fd_write_all(fd, map.data, map.length);
}

static void *run_writer(void *map)
{
	write_map(((struct kernel_map *)map)->fd);
	return NULL;
}

/* The addresses are a secret of the kernel's, so only this user may read the file. */
void kernel_map_start(struct kernel_map *map, const char *kept_path)
{
	if (map->is_started)
		return;
	map->is_started = true;
	map->fd = kept_path ? open(kept_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)
			    : memfd_create("kernel-map", MFD_CLOEXEC);
	if (lseek(map->fd, 0, SEEK_END) == 0)
		map->has_writer = pthread_create(&map->writer, NULL, run_writer, map) == 0;
}

int kernel_map_finish(struct kernel_map *map)
{
	int fd = map->is_started ? map->fd : -1;
	if (map->has_writer)
		pthread_join(map->writer, NULL);
	*map = (struct kernel_map){ 0 };
	return fd;
}
