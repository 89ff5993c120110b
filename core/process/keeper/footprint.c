#include "core/process/keeper/footprint.h"

#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

static bool small;

/* Code and constants come back from their files, and only those that are still used. */
static int drop_clean_pages(struct dl_phdr_info *module, size_t size, void *context)
{
	uintptr_t mask = *(const uintptr_t *)context;
	for (int i = 0; i < module->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
		uintptr_t address = module->dlpi_addr + segment->p_vaddr;
		uintptr_t start = (address + mask) & ~mask,
			  end = (address + segment->p_memsz) & ~mask;
		if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && start < end)
			madvise((void *)start, end - start, MADV_DONTNEED);
	}
	return 0;
}

bool footprint_is_small(void)
{
	if (small)
		return true;
	int fd = open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	dl_iterate_phdr(drop_clean_pages, &(uintptr_t){ (uintptr_t)getpagesize() - 1 });
	small = write(fd, "5", 1) == 1; /* 5 resets the peak */
	close(fd);
	return small;
}

void footprint_has_grown(void)
{
	small = false;
}
