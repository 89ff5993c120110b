#include "plugins/wss/sampler/process.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "lib/base/file.h"
#include "lib/proc/maps.h"

enum { PATH_SIZE = 64 };
enum { PAGEMAP_SOFT_DIRTY_BIT = 55, PAGEMAP_EXCLUSIVE_BIT = 56, PAGEMAP_PRESENT_BIT = 63 };

/* The search for unwritten memory skips small gaps, and gives up in a sanitizer's terabytes. */
enum { SMALLEST_UNWRITTEN = 256 << 10 };
#define SEARCH_LIMIT (INT64_C(16) << 30)

static FILE *open_file(int task, const char *name)
{
	char path[PATH_SIZE];
	snprintf(path, sizeof path, "/proc/%d/%s", task, name);
	return fopen(path, "re");
}

/* Adds the number after `label`, if the line starts with that. */
static void add_field(const char *line, const char *label, int64_t scale, int64_t *sum)
{
	if (line[0] == label[0] && str_starts(line, label))
		*sum += strtoll(line + strlen(label), NULL, 10) * scale;
}

/* 1 clears the accessed bits, but a page whose translation stays in the TLB would never have its
 * bit set again. 4 clears the soft-dirty bits, and is written for the flush that comes with it. */
bool process_clear(const struct process_status *process)
{
	char path[PATH_SIZE];
	snprintf(path, sizeof path, "/proc/%d/clear_refs", process->task);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
	return fd >= 0 && write(fd, "1", 1) == 1 && write(fd, "4", 1) == 1;
}

/* The last one whose path has that base name. */
static bool find_mapping(int task, const char *name, uint64_t *end)
{
	char path[PATH_SIZE], buffer[PROC_MAPS_LINE_BYTES];
	snprintf(path, sizeof path, "/proc/%d/maps", task);
	struct proc_maps maps;
	*end = 0;
	if (!proc_maps_open(&maps, path, buffer, sizeof buffer))
		return false;
	for (struct proc_mapping mapping; proc_maps_next(&maps, &mapping);)
		if (str_equal(path_base(mapping.path), name))
			*end = mapping.end;
	proc_maps_close(&maps);
	return *end != 0;
}

bool process_has_library(const struct process_status *process, const char *name)
{
	return find_mapping(process->task, name, &(uint64_t){ 0 });
}

/* The file `syscall` has the call's number, and then its arguments. */
bool process_is_lowering_break(int task)
{
	AUTO_FCLOSE FILE *file = open_file(task, "syscall");
	char argument[24];
	uint64_t heap_end;
	return !file || fscanf(file, "%*s %23s", argument) != 1 ||
	       (find_mapping(task, "[heap]", &heap_end) && strtoull(argument, NULL, 16) < heap_end);
}

/* The page of zeros is present, but is no process's own. Neither is one that a fork shares. */
static int64_t count_unwritten(int pagemap, const struct mapping_usage *mapping, int64_t *allowance)
{
	int64_t length = (int64_t)(mapping->end - mapping->start), found = 0;
	if (length - mapping->resident < SMALLEST_UNWRITTEN || length > *allowance)
		return 0;
	*allowance -= length;
	uint64_t page = (uint64_t)getpagesize(), entries[4096];
	for (uint64_t at = mapping->start / page, end = mapping->end / page; at < end;) {
		size_t wanted = end - at < COUNT_OF(entries) ? end - at : COUNT_OF(entries);
		if (pread(pagemap, entries, wanted * sizeof *entries,
			  (off_t)(at * sizeof *entries)) != (ssize_t)(wanted * sizeof *entries))
			return 0;
		for (size_t i = 0; i < wanted; i++)
			found += entries[i] >> PAGEMAP_PRESENT_BIT &&
				 !(entries[i] >> PAGEMAP_EXCLUSIVE_BIT & 1);
		at += wanted;
	}
	return found * (int64_t)page - mapping->shared;
}

static struct mapping_usage new_mapping(int pid, const struct proc_mapping *line)
{
	bool is_code = line->executable && !str_equal(line->path, "[stack]") &&
		       !str_equal(line->path, "[heap]");
	uint64_t start = line->inode ? line->offset : line->start;
	return (struct mapping_usage){
		.pid = pid,
		.kind = is_code ? MEMORY_CODE : (line->inode ? MEMORY_FILE : MEMORY_ANONYMOUS),
		.device = line->device,
		.inode = line->inode,
		.address = line->start,
		.end_address = line->end,
		.start = start,
		.end = start + (line->end - line->start),
	};
}

static void read_field(const char *line, struct mapping_usage *mapping)
{
	add_field(line, "Referenced:", 1024, &mapping->referenced);
	add_field(line, "Rss:", 1024, &mapping->resident);
	add_field(line, "Pss:", 1024, &mapping->proportional);
	add_field(line, "Shared_Clean:", 1024, &mapping->shared);
	add_field(line, "Shared_Dirty:", 1024, &mapping->shared);
	add_field(line, "Anonymous:", 1024, &mapping->anonymous);
	add_field(line, "AnonHugePages:", 1024, &mapping->transparent_huge);
	add_field(line, "ShmemPmdMapped:", 1024, &mapping->transparent_huge);
	add_field(line, "FilePmdMapped:", 1024, &mapping->transparent_huge);
	add_field(line, "Private_Hugetlb:", 1024, &mapping->hugetlb);
	add_field(line, "Shared_Hugetlb:", 1024, &mapping->hugetlb);
}

/* The list is read in pieces, and a mapping that grows between two of them is listed again. */
static void add_mapping(struct usage *usage, const struct mapping_usage *mapping)
{
	while (usage->count && usage->mappings[usage->count - 1].address >= mapping->address)
		usage->count--;
	if (!usage->count || usage->mappings[usage->count - 1].end_address <= mapping->address)
		*ARRAY_ADD(usage->mappings, usage->count) = *mapping;
}

/* Keeps only the mappings that have resident pages. */
static void add_up(struct usage *usage)
{
	size_t kept = 0;
	for (size_t i = 0; i < usage->count; i++) {
		const struct mapping_usage *mapping = &usage->mappings[i];
		usage->referenced += mapping->referenced;
		usage->resident += mapping->resident;
		usage->transparent_huge += mapping->transparent_huge;
		usage->hugetlb += mapping->hugetlb;
		usage->unwritten += mapping->unwritten;
		if (mapping->resident)
			usage->mappings[kept++] = *mapping;
	}
	usage->count = kept;
}

bool process_read_usage(const struct process_status *process, bool find_unwritten,
			struct usage *usage)
{
	AUTO_FCLOSE FILE *file = open_file(process->task, "smaps");
	if (!file)
		return false;
	AUTO_FCLOSE FILE *pagemap = find_unwritten ? open_file(process->task, "pagemap") : NULL;
	AUTO_FREE char *line = NULL;
	struct mapping_usage mapping = { 0 };
	struct proc_mapping header = { 0 };
	int64_t allowance = SEARCH_LIMIT;
	for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
		if (line[0] < 'A' || line[0] > 'Z') {
			line[strcspn(line, "\n")] = '\0';
			if (proc_mapping_parse(line, &header))
				mapping = new_mapping(process->pid, &header);
			continue;
		}
		read_field(line, &mapping);
		if (!str_starts(line, "VmFlags:")) /* a mapping's last line */
			continue;
		if (pagemap && header.readable && mapping.kind == MEMORY_ANONYMOUS)
			mapping.unwritten = count_unwritten(fileno(pagemap), &mapping, &allowance);
		add_mapping(usage, &mapping);
	}
	add_up(usage);
	errno = ESRCH;
	return usage->count > 0;
}

/* A page that was just written is soft-dirty wherever the kernel keeps that bit. */
bool process_flush_write_protects(void)
{
	uint64_t entry = 0;
	off_t offset = (off_t)((uintptr_t)&entry / (uintptr_t)getpagesize() * sizeof entry);
	AUTO_CLOSE int fd = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
	return fd >= 0 && pread(fd, &entry, sizeof entry, offset) == sizeof entry &&
	       (entry >> PAGEMAP_SOFT_DIRTY_BIT & 1);
}
