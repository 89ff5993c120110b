/* Reads /proc/self/maps, because the loader's own list is behind a lock that the interrupted code
 * may hold. */
#include "plugins/causal/preload/mappings.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

enum { MAPPING_LIMIT = 1024, NO_MODULE = 0 };
/* An address that is in no mapping may cost this share of the time, at most. */
enum { REST_PER_READING = 20 };

struct mapping {
	uintptr_t start, end;
	uint64_t first_key;
};

static struct mapping mappings[MAPPING_LIMIT];
static _Atomic size_t mapping_count;
static _Atomic uint32_t version; /* odd while a thread is rewriting the table */
static _Atomic bool stale;
static int64_t rest_until_ns;

static uint64_t module_number(struct board *board, const char *path, uint64_t inode, bool is_main)
{
	uint64_t key = board_key(path, inode * 2 + is_main);
	size_t size = strlen(path) + 1;
	for (size_t i = 0; i < BOARD_MODULES && size <= BOARD_PATH_SIZE; i++) {
		struct module *module = &board->atlas.modules[i];
		if (!board_claim(&module->key, key))
			continue;
		if (!module->named) {
			memcpy(module->path, path, size);
			module->is_main = is_main;
			module->named = true;
		}
		return i + 1;
	}
	return NO_MODULE;
}

/* START-END PERMISSIONS OFFSET DEVICE INODE PATH */
static void add_line(struct board *board, char *line)
{
	uintptr_t start = strtoull(line, &line, 16);
	uintptr_t end = *line == '-' ? strtoull(line + 1, &line, 16) : 0;
	if (strnlen(line, 6) < 6 || line[3] != 'x' || mapping_count == MAPPING_LIMIT)
		return;
	uint64_t offset = strtoull(line + 5, &line, 16);
	line = *line ? strchr(line + 1, ' ') : NULL;
	if (!line)
		return;
	uint64_t inode = strtoull(line, &line, 10);
	uintptr_t entry = getauxval(AT_ENTRY);
	uint64_t module = module_number(board, line + strspn(line, " "), inode,
					start <= entry && entry < end);
	mappings[mapping_count] =
		(struct mapping){ start, end, module << SITE_OFFSET_BITS | offset };
	mapping_count += module != NO_MODULE;
}

/* Bare system calls: libc's are cancellation points. */
static void read_table(struct board *board)
{
	static char buffer[8192];
	long fd = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	mapping_count = 0;
	size_t held = 0;
	for (long got; (got = syscall(SYS_read, fd, buffer + held, sizeof buffer - held)) > 0;) {
		char *line = buffer, *limit = buffer + held + got;
		for (char *end; (end = memchr(line, '\n', (size_t)(limit - line)));
		     line = end + 1) {
			*end = '\0';
			add_line(board, line);
		}
		held = (size_t)(limit - line);
		memmove(buffer, line, held);
	}
	syscall(SYS_close, fd);
}

static uint64_t find(uintptr_t address)
{
	uint32_t before = version;
	uint64_t key = 0;
	for (size_t low = 0, high = mapping_count; low < high && !key;) {
		size_t middle = (low + high) / 2;
		if (address < mappings[middle].start)
			high = middle;
		else if (address >= mappings[middle].end)
			low = middle + 1;
		else
			key = mappings[middle].first_key + (address - mappings[middle].start);
	}
	atomic_thread_fence(memory_order_acquire);
	return before % 2 == 0 && version == before && !stale ? key : 0;
}

uint64_t mappings_site_key(struct board *board, uintptr_t address)
{
	uint64_t key = find(address);
	uint32_t even = version & ~1U;
	if (key || !atomic_compare_exchange_strong(&version, &even, even + 1))
		return key;
	int64_t started = clock_monotonic_ns();
	if (started >= rest_until_ns) {
		stale = false;
		read_table(board);
		rest_until_ns = started + (clock_monotonic_ns() - started) * REST_PER_READING;
	}
	version++;
	return find(address);
}

void mappings_forget(void)
{
	stale = true;
}

void mappings_after_fork(void)
{
	if (version % 2 == 0)
		return;
	stale = true;
	version++;
}
