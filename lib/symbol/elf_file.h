/* An ELF file that is open for reading. */
#ifndef LIB_SYMBOL_ELF_FILE_H
#define LIB_SYMBOL_ELF_FILE_H

#include <gelf.h>
#include <stdbool.h>

#define SYSTEM_DEBUG_ROOT "/usr/lib/debug"

/* Starts zeroed. It holds no descriptor, and outlives the deletion of its file. */
struct elf_file {
	Elf *elf;
	char *path;
	char *build_id; /* in hex, or NULL */
	void *bytes; /* if it is a copy in memory */
};

bool elf_file_open(struct elf_file *file, const char *path);
/* Takes over `bytes`, also when it fails. */
bool elf_file_open_memory(struct elf_file *file, const char *path, void *bytes, size_t size);
void elf_file_close(struct elf_file *file);

/* What tells it from other files, in hex: its build id, or else its checksum and size. */
char *elf_file_id(const struct elf_file *file);
uint32_t elf_file_checksum(const struct elf_file *file); /* the CRC-32 of .gnu_debuglink */
char *elf_file_hex(const void *bytes, size_t length); /* NULL for no bytes */

/* One with content: a debug file keeps the headers of sections that it leaves out. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name);
const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header);
bool elf_file_has_dwarf(const struct elf_file *file);
bool elf_file_is_go(const struct elf_file *file);
/* Whether it takes from a library a symbol that matches one of these globs, which end in NULL. */
bool elf_file_imports(const struct elf_file *file, const char *const *patterns);
/* Whether it is linked dynamically, and each of its libraries matches one of these globs. */
bool elf_file_needs_only(const struct elf_file *file, const char *const *patterns);
/* The address that the file's own tables use for a byte of it. */
bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address);

/* Finds the file that holds its debug information. Only one that matches by build id, or else by
 * checksum, is accepted. */
bool elf_file_open_debug(struct elf_file *debug, const struct elf_file *file);
/* dwz moves what several files' debug information has in common into a file of its own. This gives
 * that file's id, to be freed, and its name; or NULL if there is none. */
char *elf_file_common_link(const struct elf_file *debug, const char **name);
bool elf_file_open_common(struct elf_file *common, const struct elf_file *debug, const char *name,
			  const char *id);
/* Unpacks .gnu_debugdata, the symbol table that Fedora and its relatives leave in stripped files.
 */
bool elf_file_open_mini_debug(struct elf_file *mini, const struct elf_file *file);

#endif
