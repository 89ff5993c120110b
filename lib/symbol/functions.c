#include "lib/symbol/functions.h"

#include <dwarf.h>
#include <string.h>

#include "lib/base/text.h"

enum { NAME_NUMBER_BITS = 32 };

/* Among aliases, the one that a programmer would have called: malloc before __libc_malloc. */
static uint64_t preference(const GElf_Sym *symbol, const char *name)
{
	size_t length = strcspn(name, "@"), underscores = strspn(name, "_");
	bool is_exported = GELF_ST_BIND(symbol->st_info) != STB_LOCAL;
	bool is_current = name[length] != '@' || name[length + 1] == '@';
	return (uint64_t)is_exported << 20 | (uint64_t)is_current << 19 |
	       (7 - (underscores < 7 ? underscores : 7)) << 16 |
	       (UINT16_MAX - (length < UINT16_MAX ? length : UINT16_MAX));
}

static bool read_table(struct functions *functions, const struct elf_file *file, const char *table)
{
	Elf_Scn *section = elf_file_section(file, table);
	GElf_Shdr header;
	if (!gelf_getshdr(section, &header))
		return false;
	Elf_Data *symbols = elf_getdata(section, NULL);
	GElf_Sym symbol;
	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);
		if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF)
			continue;
		const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
		if (!name || !name[0])
			continue;
		/* One with no size still names the unwind entry that starts with it. */
		uint64_t rank = symbol.st_size ? preference(&symbol, name) : 0;
		spans_add(&functions->spans, symbol.st_value,
			  symbol.st_value + (symbol.st_size ? symbol.st_size : 1),
			  rank << NAME_NUMBER_BITS | functions->name_count);
		*ARRAY_ADD(functions->names, functions->name_count) = name;
	}
	return true;
}

void functions_read(struct functions *functions, const struct elf_file *file,
		    const struct elf_file *debug)
{
	if (!read_table(functions, debug, ".symtab") && !read_table(functions, file, ".symtab"))
		read_table(functions, file, ".dynsym");
	spans_sort(&functions->spans);
}

const char *functions_name(const struct functions *functions, uint64_t address)
{
	const struct span *span = spans_find(&functions->spans, address);
	return span ? functions->names[(uint32_t)span->value] : NULL;
}

void functions_free(struct functions *functions)
{
	spans_free(&functions->spans);
	free(functions->names);
}

/* The 32 bits that are loaded at an address. */
static bool read_word(const struct elf_file *file, uint64_t address, int32_t *word)
{
	size_t size = 0;
	const char *image = elf_rawfile(file->elf, &size);
	GElf_Phdr segment;
	for (int i = 0; image && gelf_getphdr(file->elf, i, &segment); i++) {
		uint64_t within = address - segment.p_vaddr, offset = segment.p_offset + within;
		if (segment.p_type == PT_LOAD && within < segment.p_filesz && offset < size &&
		    size - offset >= sizeof *word) {
			memcpy(word, image + offset, sizeof *word);
			return true;
		}
	}
	return false;
}

/* .eh_frame_hdr in the one encoding that linkers write. Its sorted entries follow. */
struct unwind_index {
	uint8_t version, frame_encoding, count_encoding, entry_encoding;
	int32_t frames;
	uint32_t count;
};

struct unwind_entry {
	int32_t start, description; /* both from the index's address */
};

static const char *find_unwind_index(const struct elf_file *file, GElf_Phdr *segment,
				     struct unwind_index *index)
{
	size_t size = 0;
	const char *image = elf_rawfile(file->elf, &size);
	for (int i = 0; image && gelf_getphdr(file->elf, i, segment); i++) {
		if (segment->p_type != PT_GNU_EH_FRAME || segment->p_offset > size ||
		    size - segment->p_offset < sizeof *index)
			continue;
		memcpy(index, image + segment->p_offset, sizeof *index);
		size_t room = size - segment->p_offset - sizeof *index;
		if (index->version == 1 &&
		    index->frame_encoding == (DW_EH_PE_pcrel | DW_EH_PE_sdata4) &&
		    index->count_encoding == DW_EH_PE_udata4 &&
		    index->entry_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
		    index->count <= room / sizeof(struct unwind_entry))
			return image + segment->p_offset + sizeof *index;
	}
	return NULL;
}

/* An entry of .eh_frame is its length, its CIE, the start relative to that field, and the size.
 * That the start agrees with the index shows that the entry has this usual form. */
static bool entry_covers(const struct elf_file *file, uint64_t entry, uint64_t start,
			 uint64_t address)
{
	int32_t relative_start, size;
	return read_word(file, entry + 8, &relative_start) && read_word(file, entry + 12, &size) &&
	       entry + 8 + (uint64_t)relative_start == start && address - start < (uint32_t)size;
}

bool functions_unwind_start(const struct elf_file *file, uint64_t address, uint64_t *start)
{
	GElf_Phdr segment;
	struct unwind_index index;
	const char *entries = find_unwind_index(file, &segment, &index);
	if (!entries)
		return false;
	struct unwind_entry entry, found = { 0 };
	size_t low = 0, high = index.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		memcpy(&entry, entries + middle * sizeof entry, sizeof entry);
		if (segment.p_vaddr + (uint64_t)entry.start <= address) {
			found = entry;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	*start = segment.p_vaddr + (uint64_t)found.start;
	return low > 0 &&
	       entry_covers(file, segment.p_vaddr + (uint64_t)found.description, *start, address);
}
