#include "lib/symbol/functions.h"

#include <dwarf.h>
#include <string.h>

#include "lib/base/file.h"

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

/* Hidden functions are local too, and so are the copies that are made of a C++ template. */
static bool is_static(const GElf_Sym *symbol, const char *name)
{
	return GELF_ST_BIND(symbol->st_info) == STB_LOCAL &&
	       GELF_ST_VISIBILITY(symbol->st_other) == STV_DEFAULT && !str_starts(name, "_R") &&
	       (!str_starts(name, "_Z") || str_starts(name, "_ZL") || strstr(name, "_GLOBAL__N_"));
}

static bool read_table(struct functions *functions, const struct elf_file *file, const char *table)
{
	Elf_Scn *section = elf_file_section(file, table);
	GElf_Shdr header;
	if (!gelf_getshdr(section, &header))
		return false;
	Elf_Data *symbols = elf_getdata(section, NULL);
	GElf_Sym symbol;
	const char *source = NULL;
	uint32_t source_number = 0;
	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);
		if (type == STT_FILE) {
			source = elf_strptr(file->elf, header.sh_link, symbol.st_name);
			source_number++;
		}
		if ((type != STT_FUNC && type != STT_GNU_IFUNC) || symbol.st_shndx == SHN_UNDEF)
			continue;
		const char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
		if (!name || !name[0])
			continue;
		/* One with no size still names the unwind entry that starts with it. */
		uint64_t rank = symbol.st_size ? preference(&symbol, name) : 0;
		spans_add(&functions->spans, symbol.st_value,
			  symbol.st_value + (symbol.st_size ? symbol.st_size : 1),
			  rank << NAME_NUMBER_BITS | functions->count);
		bool has_file = source && source[0] && is_static(&symbol, name);
		*ARRAY_ADD(functions->symbols, functions->count) = (struct function_symbol){
			name, symbol.st_value, has_file ? path_base(source) : NULL, source_number
		};
	}
	return true;
}

/* What the Go runtime keeps for its stack traces, in the form that it has had since Go 1.18. */
struct go_header {
	uint32_t magic;
	uint8_t padding[3], pointer_size;
	uint64_t function_count, file_count, text_start;
	uint64_t names, units, files, values, functions; /* offsets from the header */
};

static uint32_t go_word(const Elf_Data *table, uint64_t offset)
{
	uint32_t word = 0;
	if (offset < table->d_size && table->d_size - offset >= sizeof word)
		memcpy(&word, (const char *)table->d_buf + offset, sizeof word);
	return word;
}

/* An entry is a function's start and the offset of its description, whose second word leads to the
 * name. `text_start` is 0 where the linker has left it to the loader. */
static void read_go_table(struct functions *functions, const struct elf_file *file)
{
	Elf_Scn *section = elf_file_section(file, ".gopclntab");
	const Elf_Data *table = elf_getdata(
		section ? section : elf_file_section(file, ".data.rel.ro.gopclntab"), NULL);
	struct go_header header;
	if (!table || !table->d_buf || table->d_size < sizeof header)
		return;
	memcpy(&header, table->d_buf, sizeof header);
	if ((header.magic | 1) != 0xfffffff1 || header.pointer_size != 8 || !header.text_start ||
	    header.function_count > table->d_size / 8)
		return;
	for (uint64_t i = 0, entry = header.functions; i < header.function_count; i++, entry += 8) {
		uint64_t start = header.text_start + go_word(table, entry);
		uint64_t description = header.functions + go_word(table, entry + 4);
		uint64_t name = header.names + go_word(table, description + 4);
		if (name >= table->d_size ||
		    !memchr((const char *)table->d_buf + name, '\0', table->d_size - name))
			return;
		spans_add(&functions->spans, start, header.text_start + go_word(table, entry + 8),
			  functions->count);
		*ARRAY_ADD(functions->symbols, functions->count) =
			(struct function_symbol){ (const char *)table->d_buf + name, start };
	}
}

void functions_read(struct functions *functions, const struct elf_file *file,
		    const struct elf_file *debug)
{
	bool has_debug_table = read_table(functions, debug, ".symtab");
	if (has_debug_table ? !elf_file_has_dwarf(debug)
			    : !read_table(functions, file, ".symtab")) {
		read_table(functions, file, ".dynsym");
		read_go_table(functions, file);
	}
	spans_sort(&functions->spans);
}

const struct function_symbol *functions_find(const struct functions *functions, uint64_t address)
{
	const struct span *span = spans_find(&functions->spans, address);
	return span ? &functions->symbols[(uint32_t)span->value] : NULL;
}

/* The length of the suffix that ends at `end`, or 0. */
static size_t suffix_length(const char *name, size_t end)
{
	static const char *const suffixes[] = { ".cold", ".constprop", ".isra",	      ".part",
						".llvm", ".lto_priv",  ".localalias", ".__uniq" };
	size_t word_end = end;
	while (word_end > 0 && name[word_end - 1] >= '0' && name[word_end - 1] <= '9')
		word_end--;
	word_end = word_end < end && word_end > 0 && name[word_end - 1] == '.' ? word_end - 1 : end;
	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		size_t length = strlen(suffixes[i]);
		if (length < word_end && memcmp(name + word_end - length, suffixes[i], length) == 0)
			return end - word_end + length;
	}
	return 0;
}

size_t functions_base_length(const char *name)
{
	size_t end = name[0] ? 1 + strcspn(name + 1, "@") : 0;
	for (size_t suffix; memchr(name, '.', end) && (suffix = suffix_length(name, end));)
		end -= suffix;
	return end;
}

/* Up to the first dot or version, which is enough to keep a function beside its copies. */
static int compare_stems(const char *a, const char *b)
{
	while (*a == *b && *a && *a != '.' && *a != '@')
		a++, b++;
	return (*a == '.' || *a == '@' ? 0 : *a) - (*b == '.' || *b == '@' ? 0 : *b);
}

static int compare_by_name(const void *left, const void *right)
{
	const struct function_symbol *const *a = left, *const *b = right;
	int order = compare_stems((*a)->name, (*b)->name);
	return order ? order : (*a > *b) - (*a < *b);
}

static const struct function_symbol **first_namesake(struct functions *functions,
						     const struct function_symbol *symbol)
{
	if (!functions->by_name) {
		functions->by_name = xcalloc(functions->count + 1, sizeof(void *));
		for (size_t i = 0; i < functions->count; i++)
			functions->by_name[i] = &functions->symbols[i];
		qsort(functions->by_name, functions->count, sizeof(void *), compare_by_name);
	}
	const struct function_symbol **first = bsearch(
		&symbol, functions->by_name, functions->count, sizeof(void *), compare_by_name);
	while (first > functions->by_name && compare_stems(first[-1]->name, symbol->name) == 0)
		first--;
	return first;
}

char *functions_static_file(struct functions *functions, const struct function_symbol *symbol)
{
	if (!symbol->file)
		return NULL;
	bool has_global = false, has_other_static = false, is_whole = false;
	uint32_t earlier_files = 0, last_file = 0; /* of the same name, from other folders */
	for (const struct function_symbol **at = first_namesake(functions, symbol);
	     *at && compare_stems((*at)->name, symbol->name) == 0; at++) {
		const struct function_symbol *other = *at;
		if (!other->file) {
			has_global |= other->address != symbol->address;
		} else if (other->file_number == symbol->file_number) {
			is_whole |= !strchr(other->name, '.');
		} else {
			has_other_static = true;
			earlier_files += other < symbol && other->file_number != last_file &&
					 str_equal(other->file, symbol->file);
			last_file = other->file_number;
		}
	}
	/* The parts that a compiler splits off a global function are local. */
	if (has_global ? !is_whole : !has_other_static)
		return NULL;
	return earlier_files ? xasprintf("%s #%u", symbol->file, earlier_files + 1)
			     : xstrdup(symbol->file);
}

void functions_free(struct functions *functions)
{
	spans_free(&functions->spans);
	free(functions->symbols);
	free(functions->by_name);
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
