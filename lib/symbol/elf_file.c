#include "lib/symbol/elf_file.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "lib/base/list.h"

static char *read_build_id(Elf *elf)
{
	const void *bytes;
	ssize_t length = dwelf_elf_gnu_build_id(elf, &bytes);
	struct text hex = { 0 };
	for (ssize_t i = 0; i < length; i++)
		text_addf(&hex, "%02x", ((const unsigned char *)bytes)[i]);
	return hex.data;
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
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
	if (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD) != 0) {
		elf_end(elf);
		return false;
	}
	*file = (struct elf_file){ elf, xstrdup(path), read_build_id(elf) };
	return true;
}

void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	for (size_t i = 0; i < file->buffer_count; i++)
		free(file->buffers[i]);
	free(file->buffers);
	free(file->path);
	free(file->build_id);
	*file = (struct elf_file){ 0 };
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

/* The CRC-32 of .gnu_debuglink, which libdw does not export. */
static uint32_t checksum(Elf *elf)
{
	uint32_t table[256], crc = UINT32_MAX;
	for (uint32_t i = 0; i < COUNT_OF(table); i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
	}
	size_t length = 0;
	const unsigned char *bytes = (const unsigned char *)elf_rawfile(elf, &length);
	for (size_t i = 0; bytes && i < length; i++)
		crc = table[(crc ^ bytes[i]) & 0xff] ^ crc >> 8;
	return ~crc;
}

/* Takes over `path`. */
static bool try_debug_file(struct elf_file *debug, const struct elf_file *file, char *path)
{
	AUTO_FREE char *owned = path;
	if (!owned || !elf_file_open(debug, owned))
		return false;
	GElf_Word crc;
	bool matches = file->build_id ? str_equal(file->build_id, debug->build_id)
				      : dwelf_elf_gnu_debuglink(file->elf, &crc) &&
						crc == checksum(debug->elf);
	if (matches && (elf_file_has_dwarf(debug) || elf_file_section(debug, ".symtab")))
		return true;
	elf_file_close(debug);
	return false;
}

static bool find_by_build_id(struct elf_file *debug, const struct elf_file *file,
			     const struct strlist *roots)
{
	for (size_t i = 0; file->build_id && i < roots->count; i++)
		if (try_debug_file(debug, file,
				   xasprintf("%s/.build-id/%.2s/%s.debug", roots->items[i],
					     file->build_id, file->build_id + 2)))
			return true;
	return false;
}

static bool find_by_link(struct elf_file *debug, const struct elf_file *file,
			 const struct strlist *roots)
{
	GElf_Word crc;
	const char *link = dwelf_elf_gnu_debuglink(file->elf, &crc);
	AUTO_FREE char *real = link ? realpath(file->path, NULL) : NULL;
	if (!real)
		return false;
	AUTO_FREE char *folder = path_directory(real);
	if ((!str_equal(link, path_base(real)) &&
	     try_debug_file(debug, file, xasprintf("%s/%s", folder, link))) ||
	    try_debug_file(debug, file, xasprintf("%s/.debug/%s", folder, link)))
		return true;
	for (size_t i = 0; i < roots->count; i++)
		if (try_debug_file(debug, file,
				   xasprintf("%s%s/%s", roots->items[i], folder, link)) ||
		    try_debug_file(debug, file, xasprintf("%s/%s", roots->items[i], link)))
			return true;
	return false;
}

/* The path in the client's cache. The library brings in libcurl, so it is loaded only here. */
static char *download(const char *build_id)
{
	void *library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_LOCAL);
	if (!library)
		return NULL;
	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	int (*find)(void *, const char *, int, char **) =
		dlsym(library, "debuginfod_find_debuginfo");
	void (*end)(void *) = dlsym(library, "debuginfod_end");
	void *client = begin && find && end ? begin() : NULL;
	if (!client)
		return NULL;
	char *path = NULL;
	AUTO_CLOSE int fd = find(client, build_id, 0, &path);
	end(client);
	return fd < 0 ? NULL : path;
}

bool elf_file_open_debug(struct elf_file *debug, const struct elf_file *file)
{
	AUTO_STRLIST struct strlist roots = { 0 };
	const char *chosen = getenv("PROFRUN_DEBUG_PATH");
	strlist_add_split(&roots, chosen ? chosen : "", ':');
	strlist_add(&roots, "/usr/lib/debug");
	if (find_by_build_id(debug, file, &roots) || find_by_link(debug, file, &roots))
		return true;
	return file->build_id && str_equal(getenv("PROFRUN_DEBUGINFOD"), "1") &&
	       try_debug_file(debug, file, download(file->build_id));
}
