#include "lib/unwind/kernel_map.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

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

/* The file holds a count, that many functions in order of address, and their names. */
static void write_map(int fd)
{
	AUTO_LINES struct lines lines = { 0 };
	AUTO_TEXT struct text names = { 0 };
	AUTO_FREE struct kernel_function *functions = NULL;
	uint64_t count = 0, address;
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
	if (fd_write_all(fd, &count, sizeof count) &&
	    fd_write_all(fd, functions, count * sizeof *functions))
		fd_write_all(fd, names.data, names.length);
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

/* Of several names for one address, the last stands. NULL too if the file was cut short. */
static char *find_name(const void *file, size_t size, uint64_t address)
{
	const uint64_t *count = file;
	const struct kernel_function *functions = (const void *)(count + 1);
	if (size < sizeof *count || *count > (size - sizeof *count) / sizeof *functions)
		return NULL;
	const char *names = (const char *)(functions + *count);
	size_t names_size = size - sizeof *count - *count * sizeof *functions;
	size_t low = 0;
	for (size_t high = *count; low < high;) {
		size_t middle = (low + high) / 2;
		if (functions[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || address - functions[low - 1].address >= FUNCTION_BYTES_LIMIT)
		return NULL;
	size_t at = functions[low - 1].name;
	return at < names_size && memchr(names + at, '\0', names_size - at) ? xstrdup(names + at)
									    : NULL;
}

void kernel_map_finish(struct kernel_map *map, const struct jit_address *addresses, size_t count)
{
	AUTO_CLOSE int fd = map->is_started ? map->fd : -1;
	if (map->has_writer)
		pthread_join(map->writer, NULL);
	*map = (struct kernel_map){ 0 };
	struct stat status;
	size_t size = fd >= 0 && fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
	void *file = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
	if (file == MAP_FAILED)
		return;
	for (size_t i = 0; i < count; i++)
		*addresses[i].name = find_name(file, size, addresses[i].address);
	munmap(file, size);
}
