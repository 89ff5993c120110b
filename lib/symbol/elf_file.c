#include "lib/symbol/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/text.h"

char *elf_file_hex(const void *bytes, size_t length)
{
	struct text hex = { 0 };
	for (size_t i = 0; i < length; i++)
		text_addf(&hex, "%02x", ((const unsigned char *)bytes)[i]);
	return hex.data;
}

static bool adopt(struct elf_file *file, const char *path, Elf *elf)
{
	if (elf_kind(elf) != ELF_K_ELF) {
		elf_end(elf);
		return false;
	}
	const void *id;
	ssize_t length = dwelf_elf_gnu_build_id(elf, &id);
	*file = (struct elf_file){ elf, xstrdup(path),
				   length > 0 ? elf_file_hex(id, (size_t)length) : NULL };
	return true;
}

bool elf_file_open(struct elf_file *file, const char *path)
{
	/* A path from a capture may name a device or a pipe, which must not even be opened. */
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return false;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (elf_cntl(elf, ELF_C_FDREAD) == 0)
		return adopt(file, path, elf);
	elf_end(elf);
	return false;
}

bool elf_file_open_memory(struct elf_file *file, const char *path, void *bytes, size_t size)
{
	elf_version(EV_CURRENT);
	if (!adopt(file, path, elf_memory(bytes, size))) {
		free(bytes);
		return false;
	}
	file->bytes = bytes;
	return true;
}

void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	free(file->bytes);
	free(file->path);
	free(file->build_id);
	*file = (struct elf_file){ 0 };
}

uint32_t elf_file_checksum(const struct elf_file *file)
{
	size_t size = 0;
	const char *bytes = elf_rawfile(file->elf, &size);
	return libdeflate_crc32(0, bytes, size);
}

char *elf_file_id(const struct elf_file *file)
{
	if (file->build_id)
		return xstrdup(file->build_id);
	size_t size = 0;
	elf_rawfile(file->elf, &size);
	return xasprintf("%08" PRIx32 "%08" PRIx32, elf_file_checksum(file), (uint32_t)size);
}

const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header)
{
	size_t names;
	const char *name = elf_getshdrstrndx(file->elf, &names) == 0
				   ? elf_strptr(file->elf, names, header->sh_name)
				   : NULL;
	return name ? name : "";
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		GElf_Shdr header;
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
		    str_equal(elf_file_section_name(file, &header), name))
			return section;
	}
	return NULL;
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
	return elf_file_section(file, ".debug_info") || elf_file_section(file, ".zdebug_info");
}

static bool matches_any(const char *name, const char *const *patterns)
{
	while (name && *patterns && fnmatch(*patterns, name, 0) != 0)
		patterns++;
	return name && *patterns;
}

bool elf_file_imports(const struct elf_file *file, const char *const *patterns)
{
	GElf_Shdr header;
	GElf_Sym symbol;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
			continue;
		Elf_Data *data = elf_getdata(section, NULL);
		for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
			const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
			if (symbol.st_shndx == SHN_UNDEF && matches_any(name, patterns))
				return true;
		}
	}
	return false;
}

bool elf_file_needs_only(const struct elf_file *file, const char *const *patterns)
{
	Elf_Scn *section = elf_file_section(file, ".dynamic");
	GElf_Shdr header;
	GElf_Dyn entry;
	Elf_Data *data =
		section && gelf_getshdr(section, &header) ? elf_getdata(section, NULL) : NULL;
	bool needs_any = false;
	for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
		if (entry.d_tag != DT_NEEDED)
			continue;
		if (!matches_any(elf_strptr(file->elf, header.sh_link, entry.d_un.d_val), patterns))
			return false;
		needs_any = true;
	}
	return needs_any;
}

bool elf_file_is_go(const struct elf_file *file)
{
	return elf_file_section(file, ".go.buildinfo") || elf_file_section(file, ".gopclntab");
}

bool elf_file_address(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
			*address = offset - segment.p_offset + segment.p_vaddr;
			return true;
		}
	}
	return false;
}
