#include "lib/symbol/inflate.h"

#include <dlfcn.h>

#include "lib/base/text.h"

enum { DEFLATE_RATIO_LIMIT = 1032 }; /* the format can do no better */

struct inflater {
	void *state;
	int (*run)(void *state, const void *in, size_t in_size, void *out, size_t out_size,
		   size_t *actual_size);
	void (*end)(void *state);
};

/* `state` is NULL if the library is absent. */
static struct inflater inflater_begin(void)
{
	struct inflater inflater = { 0 };
	void *library = dlopen("libdeflate.so.0", RTLD_NOW | RTLD_LOCAL);
	if (!library)
		return inflater;
	void *(*begin)(void) = dlsym(library, "libdeflate_alloc_decompressor");
	inflater.run = dlsym(library, "libdeflate_zlib_decompress");
	inflater.end = dlsym(library, "libdeflate_free_decompressor");
	inflater.state = begin && inflater.run && inflater.end ? begin() : NULL;
	return inflater;
}

static bool inflate_section(struct elf_file *file, Elf_Scn *section,
			    const struct inflater *inflater)
{
	GElf_Chdr header;
	Elf_Data *raw = elf_rawdata(section, NULL), *data = elf_getdata(section, NULL);
	size_t skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
	if (!inflater->state || !raw || !data || !gelf_getchdr(section, &header) ||
	    header.ch_type != ELFCOMPRESS_ZLIB || data->d_size <= skipped ||
	    header.ch_size / DEFLATE_RATIO_LIMIT > data->d_size)
		return false;
	AUTO_FREE void *buffer = malloc(header.ch_size);
	if (!buffer || inflater->run(inflater->state, (char *)data->d_buf + skipped,
				     data->d_size - skipped, buffer, header.ch_size, NULL) != 0)
		return false;
	/* Which of the two libdw reads depends on its version. */
	raw->d_buf = data->d_buf = buffer;
	raw->d_size = data->d_size = header.ch_size;
	raw->d_type = data->d_type = ELF_T_BYTE;
	*ARRAY_ADD(file->buffers, file->buffer_count) = STEAL(buffer);
	return true;
}

static bool is_unused(const char *name)
{
	static const char *const prefixes[] = { ".debug_loc", ".debug_mac", ".debug_frame",
						".debug_aranges", ".debug_pub" };
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (str_starts(name, prefixes[i]))
			return true;
	return false;
}

void inflate_debug_sections(struct elf_file *file)
{
	struct inflater inflater = { 0 };
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_COMPRESSED) ||
		    !str_starts(elf_file_section_name(file, &header), ".debug_"))
			continue;
		if (!inflater.state)
			inflater = inflater_begin();
		if (is_unused(elf_file_section_name(file, &header)))
			header.sh_type = SHT_NOBITS;
		else if (inflate_section(file, section, &inflater))
			header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
		gelf_update_shdr(section, &header);
	}
	if (inflater.state)
		inflater.end(inflater.state);
}
