#include "lib/symbol/dwarf_file.h"

#include <endian.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <string.h>
#include <zstd.h>

#include "lib/base/text.h"

enum { STORED = 0, ZLIB = 1, ZSTD = 2 }; /* as ch_type has them; older <elf.h> lack the last */
enum { SECTION_ALIGNMENT = 16 };
#define IMAGE_LIMIT (UINT64_C(16) << 30)

static const char *const for_names[] = { "info",     "abbrev",	 "str",	 "str_offsets", "line",
					 "line_str", "rnglists", "addr", "ranges",	NULL };
static const char *const for_unwinding[] = { "frame", NULL };

struct section {
	const char *name; /* after ".debug_" */
	const char *bytes;
	uint64_t size, unpacked_size, offset;
	uint32_t format, name_offset;
};

struct sections {
	struct section items[COUNT_OF(for_names)];
	size_t count;
	bool any_packed;
};

/* Before SHF_COMPRESSED, a packed section had another name, and began with "ZLIB" and its size. */
static struct section find_section(const struct elf_file *file, const char *name)
{
	AUTO_FREE char *usual = xasprintf(".debug_%s", name), *old = xasprintf(".zdebug_%s", name);
	Elf_Scn *found = elf_file_section(file, usual);
	const Elf_Data *data = elf_rawdata(found ? found : elf_file_section(file, old), NULL);
	if (!data || !data->d_buf)
		return (struct section){ name };
	struct section section = { name, data->d_buf, data->d_size, data->d_size };
	GElf_Chdr header;
	size_t skipped = 0;
	if (found && gelf_getchdr(found, &header)) {
		skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
		section.format = header.ch_type;
		section.unpacked_size = header.ch_size;
	} else if (!found && section.size >= 12) {
		skipped = 12;
		section.format = ZLIB;
		memcpy(&section.unpacked_size, section.bytes + 4, 8);
		section.unpacked_size = be64toh(section.unpacked_size);
	}
	section.bytes += skipped;
	section.size -= skipped;
	return section;
}

static bool unpack(const struct section *section, char *to, struct error *error)
{
	bool whole = true;
	if (section->format == STORED) {
		whole = section->size == section->unpacked_size;
		memcpy(to, section->bytes, whole ? section->size : 0);
	} else if (section->format == ZLIB) {
		struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
		whole = inflater && libdeflate_zlib_decompress(
					    inflater, section->bytes, section->size, to,
					    section->unpacked_size, NULL) == LIBDEFLATE_SUCCESS;
		libdeflate_free_decompressor(inflater);
	} else if (section->format == ZSTD) {
		whole = ZSTD_decompress(to, section->unpacked_size, section->bytes,
					section->size) == section->unpacked_size;
	} else {
		return error_set(error, ".debug_%s is compressed in the unknown format %u",
				 section->name, section->format);
	}
	return whole ||
	       error_set(error, "its compressed section .debug_%s is damaged", section->name);
}

/* The image is its header, the sections' headers, their names, and their contents. Each unit of
 * DWARF states its own address size, so one class of ELF serves for all. */
static bool build_image(struct elf_file *image, const struct elf_file *file,
			struct sections *sections, struct error *error)
{
	size_t header_count = 2 + sections->count;
	uint64_t names_at = sizeof(Elf64_Ehdr) + header_count * sizeof(Elf64_Shdr);
	AUTO_TEXT struct text names = { 0 };
	text_add_bytes(&names, "", 1);
	for (size_t i = 0; i < sections->count; i++) {
		sections->items[i].name_offset = (uint32_t)names.length;
		text_addf(&names, ".debug_%s", sections->items[i].name);
		text_add_bytes(&names, "", 1);
	}
	uint64_t size = names_at + names.length;
	for (size_t i = 0; i < sections->count; i++) {
		struct section *section = &sections->items[i];
		if (section->unpacked_size > IMAGE_LIMIT)
			return error_set(error, ".debug_%s is larger than 16 GiB", section->name);
		section->offset = size + -size % SECTION_ALIGNMENT;
		size = section->offset + section->unpacked_size;
	}
	GElf_Ehdr original;
	AUTO_FREE char *bytes = calloc(1, size);
	if (!bytes || !gelf_getehdr(file->elf, &original))
		return error_set(error, "there is no memory to unpack it");

	Elf64_Ehdr *header = (Elf64_Ehdr *)bytes;
	*header = (Elf64_Ehdr){ .e_type = original.e_type,
				.e_machine = original.e_machine,
				.e_version = EV_CURRENT,
				.e_shoff = sizeof *header,
				.e_ehsize = sizeof *header,
				.e_shentsize = sizeof(Elf64_Shdr),
				.e_shnum = (uint16_t)header_count,
				.e_shstrndx = 1 };
	memcpy(header->e_ident, original.e_ident, EI_NIDENT);
	header->e_ident[EI_CLASS] = ELFCLASS64;
	Elf64_Shdr *headers = (Elf64_Shdr *)(header + 1);
	headers[1] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
				   .sh_offset = names_at,
				   .sh_size = names.length };
	memcpy(bytes + names_at, names.data, names.length);
	for (size_t i = 0; i < sections->count; i++) {
		const struct section *section = &sections->items[i];
		headers[2 + i] = (Elf64_Shdr){ .sh_name = section->name_offset,
					       .sh_type = SHT_PROGBITS,
					       .sh_offset = section->offset,
					       .sh_size = section->unpacked_size };
		if (!unpack(section, bytes + section->offset, error))
			return false;
	}
	return elf_file_open_memory(image, file->path, STEAL(bytes), size) ||
	       error_set(error, "%s", elf_errmsg(-1));
}

bool dwarf_file_open(struct dwarf_file *opened, const struct elf_file *file, enum dwarf_use use,
		     struct error *error)
{
	struct sections sections = { 0 };
	for (const char *const *name = use == DWARF_FOR_NAMES ? for_names : for_unwinding; *name;
	     name++) {
		struct section section = find_section(file, *name);
		if (section.bytes)
			sections.items[sections.count++] = section;
		sections.any_packed |= section.format != STORED;
	}
	/* libdw refuses a file of strings alone, which is what dwz makes when nothing else is
	 * common. */
	bool only_strings = sections.count == 1 && str_equal(sections.items[0].name, "str");
	if (only_strings)
		sections.items[sections.count++] = (struct section){ "line", "", 1, 1 };
	if (sections.any_packed || only_strings) {
		if (!build_image(&opened->image, file, &sections, error))
			return false;
		file = &opened->image;
	}
	opened->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	opened->lines = elf_getdata(elf_file_section(file, ".debug_line"), NULL);
	return opened->dwarf || error_set(error, "%s", dwarf_errmsg(-1));
}

static bool same_contents(Elf *a, Elf *b)
{
	size_t a_size = 0, b_size = 0;
	const char *a_bytes = elf_rawfile(a, &a_size), *b_bytes = elf_rawfile(b, &b_size);
	return a_bytes && b_bytes && a_size == b_size && memcmp(a_bytes, b_bytes, a_size) == 0;
}

bool dwarf_file_reopen_by_path(struct dwarf_file *opened, const struct elf_file *file)
{
	AUTO_CLOSE int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	Dwarf *dwarf = fd < 0 ? NULL : dwarf_begin(fd, DWARF_C_READ);
	Dwarf_CU *first;
	if (!dwarf || elf_cntl(dwarf_getelf(dwarf), ELF_C_FDREAD) != 0 ||
	    !same_contents(dwarf_getelf(dwarf), file->elf) ||
	    dwarf_get_units(dwarf, NULL, &first, NULL, NULL, NULL, NULL) != 0) {
		dwarf_end(dwarf);
		return false;
	}
	dwarf_end(opened->dwarf);
	opened->dwarf = dwarf;
	return true;
}

void dwarf_file_close(struct dwarf_file *opened)
{
	dwarf_end(opened->dwarf);
	elf_file_close(&opened->image);
	*opened = (struct dwarf_file){ 0 };
}
