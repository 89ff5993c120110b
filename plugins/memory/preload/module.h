/* The files that are loaded in this process. */
#ifndef PLUGINS_MEMORY_PRELOAD_MODULE_H
#define PLUGINS_MEMORY_PRELOAD_MODULE_H

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct module {
	const struct link_map *map;
	const Elf64_Phdr *segments;
	size_t segment_count;
};

bool module_find(uintptr_t address, struct module *module);
/* NULL if no module holds that address. */
const struct link_map *module_map_at(uintptr_t address);
const void *module_frame_index(const struct module *module); /* .eh_frame_hdr, or NULL */
uint64_t module_file_offset(const struct module *module, uintptr_t address);
int module_protection(const struct module *module, uintptr_t address); /* as for mprotect */
/* The end of its last segment. */
uintptr_t module_end(const struct module *module);

/* Both write a text with its NUL and give its length. The path is absolute if that can be found. */
size_t module_path(const struct module *module, char *path, size_t capacity);
size_t module_build_id(const struct module *module, char *hex, size_t capacity);

#endif
