/* Reads /proc/self/maps, because the loader's own list is behind a lock that the interrupted code
 * may hold. */
#include "plugins/causal/preload/mappings.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "lib/proc/maps.h"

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

static uint64_t claim_module(struct board *board, const struct proc_mapping *listed, uint64_t key,
			     size_t first, size_t limit)
{
	size_t size = strlen(listed->path) + 1;
	for (size_t i = first; i < limit && size <= BOARD_PATH_SIZE; i++) {
		struct module *module = &board->site_cache.modules[i];
		if (!board_claim(&module->key, key))
			continue;
		module->pid = (int32_t)syscall(SYS_getpid);
		module->start = listed->start;
		module->end = listed->end;
		if (!module->named) {
			memcpy(module->path, listed->path, size);
			module->inode = listed->inode;
			module->entry_distance =
				getauxval(AT_ENTRY) - (listed->start - listed->offset);
			module->named = true;
		}
		return i + 1;
	}
	return NO_MODULE;
}

/* Anonymous code may be a file's, moved onto huge pages, so each mapping is a module of its own. A
 * JIT compiler makes many, and those beyond the limit share one. The time of a file's last change
 * tells apart two programs that were written to one path. */
static uint64_t module_number(struct board *board, struct proc_mapping *listed)
{
	enum { FILES = BOARD_MODULES - BOARD_ANONYMOUS_MODULES };
	if (!listed->path[0] || strncmp(listed->path, "/anon_hugepage", 14) == 0) {
		*listed = (struct proc_mapping){ listed->start, listed->end, .path = "" };
		uint64_t number = claim_module(board, listed, board_key("", listed->start), FILES,
					       BOARD_MODULES);
		if (number != NO_MODULE)
			return number;
		listed->path = "[generated]";
	}
	struct stat status = { 0 };
	if (listed->path[0] == '/')
		stat(listed->path, &status);
	uint64_t changed = (uint64_t)(status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec);
	return claim_module(board, listed, board_key(listed->path, listed->inode ^ changed), 0,
			    FILES);
}

static void add_mapping(struct board *board, struct proc_mapping *listed)
{
	uint64_t module = module_number(board, listed);
	mappings[mapping_count] = (struct mapping){ listed->start, listed->end,
						    module << SITE_OFFSET_BITS | listed->offset };
	mapping_count += module != NO_MODULE;
}

static void read_table(struct board *board)
{
	static char buffer[2 * PROC_MAPS_LINE_BYTES];
	struct proc_maps maps;
	if (!proc_maps_open(&maps, PROC_OWN_MAPS, buffer, sizeof buffer))
		return;
	mapping_count = 0;
	for (struct proc_mapping listed; proc_maps_next(&maps, &listed);)
		if (listed.executable && mapping_count < MAPPING_LIMIT)
			add_mapping(board, &listed);
	proc_maps_close(&maps);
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
