/* Code that was moved onto anonymous pages keeps its address. So it lies where the program headers
 * of a neighbouring mapping's file say that its code is. */
#include "lib/base/text.h"
#include "lib/proc/maps.h"
#include "lib/symbol/module_store.h"

struct mappings {
	struct proc_mapping *items; /* only those of files, with paths of their own */
	size_t count;
};

static void read_mappings(int pid, struct mappings *mappings)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/maps", pid);
	char buffer[PROC_MAPS_LINE_BYTES];
	struct proc_maps maps;
	if (!proc_maps_open(&maps, path, buffer, sizeof buffer))
		return;
	for (struct proc_mapping mapping; proc_maps_next(&maps, &mapping);) {
		if (mapping.path[0] != '/' || str_starts(mapping.path, "/anon_hugepage"))
			continue;
		mapping.path = xstrdup(mapping.path);
		*ARRAY_ADD(mappings->items, mappings->count) = mapping;
	}
	proc_maps_close(&maps);
}

static void mappings_free(struct mappings *mappings)
{
	for (size_t i = 0; i < mappings->count; i++)
		free((char *)mappings->items[i].path);
	free(mappings->items);
}

static bool next_segment(Elf *elf, int *index, GElf_Phdr *segment)
{
	while (gelf_getphdr(elf, (*index)++, segment))
		if (segment->p_type == PT_LOAD)
			return true;
	return false;
}

/* Whether `address` is in `code`, given that `neighbour` maps `segment`. */
static bool locate(const struct proc_mapping *neighbour, const GElf_Phdr *segment,
		   const GElf_Phdr *code, uint64_t address, uint64_t *offset)
{
	uint64_t page = (uint64_t)getpagesize();
	if (neighbour->offset < segment->p_offset / page * page ||
	    neighbour->offset >= segment->p_offset + segment->p_filesz ||
	    (neighbour->writable && !(segment->p_flags & PF_W)))
		return false;
	uint64_t bias = neighbour->start - neighbour->offset - segment->p_vaddr + segment->p_offset;
	uint64_t linked = address - bias;
	*offset = linked - code->p_vaddr + code->p_offset;
	return linked >= code->p_vaddr / page * page && linked < code->p_vaddr + code->p_memsz;
}

/* Several segments may share a page of the file, so the neighbour's is told by its place. */
static bool find_beside(Elf *elf, const struct proc_mapping *neighbour, uint64_t address,
			uint64_t *offset)
{
	GElf_Phdr before = { 0 }, code, after;
	for (int index = 0; next_segment(elf, &index, &code); before = code) {
		int next = index;
		if (!next_segment(elf, &next, &after))
			after = (GElf_Phdr){ 0 };
		const GElf_Phdr *side = neighbour->start < address ? &before : &after;
		if (code.p_flags & PF_X &&
		    locate(neighbour, neighbour->executable ? &code : side, &code, address, offset))
			return true;
	}
	return false;
}

static bool is_still_mapped(const struct mappings *mappings, uint64_t inode, uint64_t offset)
{
	for (size_t i = 0; i < mappings->count; i++) {
		const struct proc_mapping *mapping = &mappings->items[i];
		if (mapping->inode == inode && mapping->executable &&
		    offset - mapping->offset < mapping->end - mapping->start)
			return true;
	}
	return false;
}

bool module_store_find_remapped(struct module_store *store, int pid, uint64_t address,
				const struct stored_module **module, uint64_t *offset)
{
	CLEANUP(mappings_free) struct mappings mappings = { 0 };
	read_mappings(pid, &mappings);
	size_t next = 0;
	while (next < mappings.count && mappings.items[next].start <= address)
		next++;
	for (size_t i = next ? next - 1 : 0; i <= next && i < mappings.count; i++) {
		const struct proc_mapping *neighbour = &mappings.items[i];
		if (neighbour->shared)
			continue;
		*module = module_store_get(store,
					   &(struct mapped_module){ .pid = pid,
								    .start = neighbour->start,
								    .end = neighbour->end,
								    .path = neighbour->path,
								    .inode = neighbour->inode });
		if (find_beside((*module)->file.elf, neighbour, address, offset) &&
		    !is_still_mapped(&mappings, neighbour->inode, *offset))
			return true;
	}
	return false;
}
