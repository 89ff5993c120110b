/* heaptrack learns of new libraries in its dlopen, which the shim goes around. It also names code
 * only after the run, so the notes say which file lay at which addresses. */
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>

#include "plugins/heaptrack/preload/shim.h"

struct range {
	uintptr_t inside; /* any address of the module, by which it is found */
	_Atomic uintptr_t start, end;
};

static void find_extent(const struct dl_phdr_info *module, uintptr_t *start, uintptr_t *end)
{
	*start = UINTPTR_MAX;
	*end = 0;
	for (size_t i = 0; i < module->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
		uintptr_t first = module->dlpi_addr + segment->p_vaddr;
		if (segment->p_type != PT_LOAD)
			continue;
		*start = first < *start ? first : *start;
		*end = first + segment->p_memsz > *end ? first + segment->p_memsz : *end;
	}
}

static int find_range(struct dl_phdr_info *module, size_t size, void *argument)
{
	struct range *range = argument;
	uintptr_t start, end;
	find_extent(module, &start, &end);
	if (range->inside < start || range->inside >= end)
		return 0;
	range->start = start;
	range->end = end;
	return 1;
}

static bool is_in(struct range *range, uintptr_t inside, const void *address)
{
	if (!range->end) {
		range->inside = inside;
		dl_iterate_phdr(find_range, range);
	}
	return (uintptr_t)address >= range->start && (uintptr_t)address < range->end;
}

bool is_in_heaptrack(const void *address)
{
	static struct range range;
	return is_in(&range, (uintptr_t)heaptrack_malloc, address);
}

bool is_in_loader(const void *address)
{
	static struct range range;
	return is_in(&range, _r_debug.r_ldbase, address);
}

/* The loader's lock is held around the callback, which makes the buffers safe. */
static int note_module(struct dl_phdr_info *module, size_t size, void *to_skip)
{
	static char program[PATH_MAX], line[PATH_MAX + 128];
	if (*(long *)to_skip > 0) {
		--*(long *)to_skip;
		return 0;
	}
	const char *path = module->dlpi_name;
	if (!*path && readlink("/proc/self/exe", program, sizeof program - 1) > 0)
		path = program;
	struct stat file;
	uintptr_t start, end;
	find_extent(module, &start, &end);
	if (stat(path, &file) != 0)
		return 0;
	snprintf(line, sizeof line, NOTE_MODULE "%" PRIxPTR " %" PRIxPTR " %jx %jx %s", start, end,
		 (uintmax_t)file.st_ino,
		 (uintmax_t)file.st_mtim.tv_sec * 1000000000 + (uintmax_t)file.st_mtim.tv_nsec,
		 path);
	note(line);
	return 0;
}

void note_all_modules(void)
{
	dl_iterate_phdr(note_module, &(long){ 0 });
}

struct census {
	long present;
	unsigned long long loads; /* since the start */
};

static int count_module(struct dl_phdr_info *module, size_t size, void *argument)
{
	struct census *census = argument;
	census->present++;
	census->loads = module->dlpi_adds;
	return 0;
}

void notice_new_modules(void)
{
	static _Atomic unsigned long long known_loads;
	struct census census = { 0 };
	dl_iterate_phdr(count_module, &census);
	unsigned long long before = atomic_exchange(&known_loads, census.loads);
	/* The first call may come from heaptrack's own start, and always precedes a first load. */
	if (!before || before == census.loads)
		return;
	int saved = errno;
	heaptrack_invalidate_module_cache();
	/* The newest come last. */
	if (notes_are_open())
		dl_iterate_phdr(note_module,
				&(long){ census.present - (long)(census.loads - before) });
	errno = saved;
}
