#include "core/layout/padding.h"

#include <fcntl.h>
#include <string.h>

#include "lib/base/file.h"
#include "lib/symbol/elf_file.h"

#define PROPERTIES ".note.gnu.property"

struct object {
	Elf *elf;
	struct text names; /* of sections and symbols alike */
};

static GElf_Word add_name(struct object *object, const char *name)
{
	size_t place = object->names.length;
	text_add_bytes(&object->names, name, strlen(name) + 1);
	return (GElf_Word)place;
}

/* `content` is borrowed until the file is written. */
static Elf_Scn *add_section(struct object *object, const char *name, GElf_Shdr header,
			    Elf_Data content)
{
	Elf_Scn *section = elf_newscn(object->elf);
	Elf_Data *data = elf_newdata(section);
	header.sh_name = add_name(object, name);
	content.d_version = EV_CURRENT;
	content.d_align = header.sh_addralign;
	if (data)
		*data = content;
	gelf_update_shdr(section, &header);
	return section;
}

/* One object without these notes would make the stack executable, or turn off the protection of
 * branches, and so change more than the layout. */
static void add_notes(struct object *object, const struct elf_file *model)
{
	add_section(object, ".note.GNU-stack",
		    (GElf_Shdr){ .sh_type = SHT_PROGBITS, .sh_addralign = 1 }, (Elf_Data){ 0 });
	Elf_Scn *properties = elf_file_section(model, PROPERTIES);
	const Elf_Data *data = properties ? elf_rawdata(properties, NULL) : NULL;
	GElf_Shdr header;
	if (data && gelf_getshdr(properties, &header))
		add_section(object, PROPERTIES,
			    (GElf_Shdr){ .sh_type = SHT_NOTE,
					 .sh_flags = SHF_ALLOC,
					 .sh_addralign = header.sh_addralign },
			    (Elf_Data){ .d_buf = data->d_buf, .d_size = data->d_size });
}

static bool write_object(struct object *object, const struct elf_file *model, const size_t *sizes,
			 const struct strlist *symbol_names)
{
	static const char *const parts[PADDING_PARTS] = { ".text.unlikely", ".text" };
	GElf_Ehdr like, header;
	if (!gelf_getehdr(model->elf, &like) ||
	    !gelf_newehdr(object->elf, gelf_getclass(model->elf)) ||
	    !gelf_getehdr(object->elf, &header))
		return false;
	add_name(object, "");
	Elf_Scn *names = add_section(object, ".strtab",
				     (GElf_Shdr){ .sh_type = SHT_STRTAB, .sh_addralign = 1 },
				     (Elf_Data){ 0 });
	Elf64_Sym symbols[PADDING_PARTS + 1] = { 0 };
	size_t symbol_size = gelf_fsize(object->elf, ELF_T_SYM, 1, EV_CURRENT);
	Elf_Scn *table = add_section(object, ".symtab",
				     (GElf_Shdr){ .sh_type = SHT_SYMTAB,
						  .sh_link = (GElf_Word)elf_ndxscn(names),
						  .sh_info = 1,
						  .sh_addralign = 8,
						  .sh_entsize = symbol_size },
				     (Elf_Data){ .d_buf = symbols,
						 .d_type = ELF_T_SYM,
						 .d_size = COUNT_OF(symbols) * symbol_size });
	AUTO_FREE char *zeros = xcalloc(sizes[0] + sizes[1] + 1, 1);
	for (int i = 0; i < PADDING_PARTS; i++) {
		Elf_Scn *code = add_section(object, parts[i],
					    (GElf_Shdr){ .sh_type = SHT_PROGBITS,
							 .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
							 .sh_addralign = PADDING_ALIGNMENT },
					    (Elf_Data){ .d_buf = zeros, .d_size = sizes[i] });
		GElf_Sym symbol = { .st_name = add_name(object, symbol_names->items[i]),
				    .st_info = GELF_ST_INFO(STB_GLOBAL, STT_NOTYPE),
				    .st_other = STV_HIDDEN,
				    .st_shndx = (GElf_Section)elf_ndxscn(code) };
		gelf_update_sym(elf_getdata(table, NULL), i + 1, &symbol);
	}
	add_notes(object, model);
	Elf_Data *strings = elf_getdata(names, NULL);
	if (!strings)
		return false;
	strings->d_buf = object->names.data;
	strings->d_size = object->names.length;
	header.e_ident[EI_DATA] = like.e_ident[EI_DATA];
	header.e_type = ET_REL;
	header.e_machine = like.e_machine;
	header.e_flags = like.e_flags;
	header.e_version = EV_CURRENT;
	header.e_shstrndx = (GElf_Half)elf_ndxscn(names);
	return gelf_update_ehdr(object->elf, &header) && elf_update(object->elf, ELF_C_WRITE) >= 0;
}

bool padding_write(const char *path, const char *model, const size_t sizes[PADDING_PARTS],
		   struct strlist *argv, struct error *error)
{
	AUTO_STRLIST struct strlist symbols = { 0 };
	for (int i = 0; i < PADDING_PARTS; i++) {
		strlist_add_owned(&symbols, xasprintf("profrun.%s.%d", path_base(path), i));
		strlist_add_all(argv, (const char *[]){ "-u", symbols.items[i], NULL });
	}
	strlist_add(argv, path);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd < 0)
		return error_errno(error, "cannot write %s", path);
	CLEANUP(elf_file_close) struct elf_file program = { 0 };
	if (!elf_file_open(&program, model))
		return error_set(error, "cannot read %s", model);
	struct object object = { elf_begin(fd, ELF_C_WRITE, NULL) };
	bool written = object.elf && write_object(&object, &program, sizes, &symbols);
	elf_end(object.elf);
	text_free(&object.names);
	return written || error_set(error, "cannot write %s: %s", path, elf_errmsg(-1));
}
