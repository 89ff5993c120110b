/* An ELF file, and the search for the one that holds its debug information. */
#ifndef LIB_SYMBOL_ELF_FILE_H
#define LIB_SYMBOL_ELF_FILE_H

#include <gelf.h>
#include <stdbool.h>

/* Starts zeroed. It is mapped privately and holds no descriptor. */
struct elf_file {
	Elf *elf;
	char *path;
	char *build_id; /* in hex, or NULL */
	void **buffers; /* that stand in for compressed sections */
	size_t buffer_count;
};

bool elf_file_open(struct elf_file *file, const char *path);
void elf_file_close(struct elf_file *file);

/* One with content: a debug file keeps the headers of sections that it leaves out. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name);
const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header);
bool elf_file_has_dwarf(const struct elf_file *file);
/* The address that the file's own tables use for a byte of it. */
bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address);

/* Only a file that matches by build id, or else by checksum, is accepted. */
bool elf_file_open_debug(struct elf_file *debug, const struct elf_file *file);

#endif
