#include "plugins/wss/sampler/faults.h"

#include <unistd.h>

#include "lib/base/alloc.h"
#include "lib/proc/tree.h"
#include "plugins/wss/marks/protocol.h"

/* A fault in a program's own files maps up to 16 pages. */
enum { MODULE_PAGES_PER_FAULT = 8 };
/* Up to here, one more reading for each window costs next to nothing. */
enum { SMALL_PROCESS = 16 << 20 };

void faults_count(struct faults *faults, const struct process_status *process)
{
	struct process_stat stat;
	if (!process_read(process->pid, &stat))
		return;
	faults->count = stat.minor_faults - stat.children_minor_faults;
	if (!faults->has_library)
		faults->has_library = process_has_library(process, WSS_RELEASES_LIBRARY);
}

static bool has_forked(const struct process_status *process)
{
	struct process_stat stat;
	if (!process_read(process->pid, &stat) || !stat.has_execed || stat.children_minor_faults)
		return true;
	AUTO_TREE struct tree children = tree_list(process->pid);
	return children.count > 0;
}

void faults_start(struct faults *faults, const struct process_status *process, bool old_pages_fault)
{
	struct usage usage = { 0 };
	faults_count(faults, process);
	faults->forks = faults->has_library && has_forked(process);
	if (!old_pages_fault && (!faults->has_library || process->resident <= SMALL_PROCESS))
		process_read_usage(process, false, &usage);
	for (size_t i = 0; i < usage.count; i++)
		faults->old_anonymous += usage.mappings[i].anonymous;
	free(usage.mappings);
	/* Again, or the faults of pages that have just been taken as old would be unexplained. */
	faults_count(faults, process);
	faults->before = faults->count;
}

void faults_restart(struct faults *faults)
{
	*faults = (struct faults){ .before = faults->count, .count = faults->count };
}

/* The mappings of a module lie side by side, and one of them is code. */
static bool is_of_module(const struct usage *usage, size_t index)
{
	const struct mapping_usage *all = usage->mappings;
	uint64_t inode = all[index].inode;
	while (index > 0 && all[index - 1].inode == inode)
		index--;
	for (; index < usage->count && all[index].inode == inode; index++) {
		if (all[index].kind == MEMORY_CODE)
			return true;
	}
	return false;
}

static void raise_to_pages(int64_t *most, int64_t bytes)
{
	if (bytes / getpagesize() > *most)
		*most = bytes / getpagesize();
}

void faults_explain(struct faults *faults, const struct usage *usage)
{
	int64_t grown = -faults->old_anonymous, touched = 0, of_files = 0;
	bool in_module = false;
	for (size_t i = 0; i < usage->count; i++) {
		const struct mapping_usage *mapping = &usage->mappings[i];
		if (!i || mapping->inode != mapping[-1].inode)
			in_module = mapping->inode && is_of_module(usage, i);
		int64_t own = mapping->anonymous < mapping->referenced ? mapping->anonymous
								       : mapping->referenced;
		grown += mapping->anonymous;
		touched += own;
		/* A page of a data file faults when it is read, and again when it is written. */
		of_files += in_module ? (mapping->referenced - own) / MODULE_PAGES_PER_FAULT
				      : 2 * (mapping->referenced - own);
	}
	int64_t fresh = grown < 0 ? 0 : grown < touched ? grown : touched;
	/* So does a new page, and after each fork an old one faults once more, to be copied. Only a
	 * process that tells of its releases is given that benefit. */
	int64_t repeated = faults->has_library ? fresh + faults->forks * touched : 0;
	raise_to_pages(&faults->needed, of_files + fresh);
	raise_to_pages(&faults->explained, of_files + fresh + repeated);
}

int64_t faults_unexplained_bytes(const struct faults *faults)
{
	int64_t bytes = (faults->count - faults->before - faults->explained) * getpagesize();
	/* Small releases are not told. */
	return faults->has_library ? bytes - WSS_SMALLEST_RELEASE : bytes;
}

int64_t faults_spare_bytes(const struct faults *faults)
{
	return (faults->count - faults->before - faults->needed) * getpagesize();
}
