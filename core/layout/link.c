#include "core/layout/link.h"

#include <dirent.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "lib/base/file.h"

enum { LINK_BYTE_LIMIT = 64 << 20 };

/* A saved link is a series of strings. Each begins with one of these, and ends in a NUL. */
enum {
	TAG_CWD = 'd',
	TAG_OUTPUT = 'o',
	TAG_VARIABLE = 'e',
	TAG_WORD = 'w',
	TAG_INPUT = 'i',
	TAG_TIME = 't'
};

void link_free(struct link *link)
{
	free(link->cwd);
	free(link->output);
	strlist_free(&link->environment);
	strlist_free(&link->argv);
	strlist_free(&link->inputs);
	*link = (struct link){ 0 };
}

static char *fingerprint_sections(Elf *elf)
{
	uLong checksum = 0;
	size_t size = 0;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		bool is_loaded = gelf_getshdr(section, &header) && header.sh_type == SHT_PROGBITS &&
				 (header.sh_flags & SHF_ALLOC);
		const Elf_Data *data = is_loaded ? elf_rawdata(section, NULL) : NULL;
		if (data && data->d_buf) {
			checksum = crc32_z(checksum, data->d_buf, data->d_size);
			size += data->d_size;
		}
	}
	return size ? xasprintf("%08lx-%zx", checksum, size) : NULL;
}

char *link_fingerprint(const char *path)
{
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return NULL;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	elf_version(EV_CURRENT);
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);
	GElf_Ehdr header;
	bool is_linked = elf && gelf_getehdr(elf, &header) &&
			 (header.e_type == ET_EXEC || header.e_type == ET_DYN);
	char *fingerprint = is_linked ? fingerprint_sections(elf) : NULL;
	elf_end(elf);
	return fingerprint;
}

static char *path_of(const char *folder, const char *fingerprint)
{
	return xasprintf("%s/%s.link", folder, fingerprint);
}

/* Two links can give the same code and yet load other libraries, so each is also filed by its
 * output. */
static char *path_for_output(const char *folder, const char *fingerprint, const char *output)
{
	return xasprintf("%s/%s-%08lx.link", folder, fingerprint,
			 crc32_z(0, (const Bytef *)output, strlen(output)));
}

static bool write_whole(const char *path, const struct text *text)
{
	AUTO_FREE char *draft = xasprintf("%s.%d", path, (int)getpid());
	return file_write(draft, text->data, text->length, NULL) && rename(draft, path) == 0;
}

static void add_tagged(struct text *text, char tag, const char *const *strings)
{
	for (; *strings; strings++) {
		text_add_bytes(text, &tag, 1);
		text_add_bytes(text, *strings, strlen(*strings) + 1);
	}
}

bool link_save(const struct link *link, const char *folder, const char *fingerprint)
{
	AUTO_TEXT struct text text = { 0 };
	add_tagged(&text, TAG_CWD, (const char *[]){ link->cwd, NULL });
	add_tagged(&text, TAG_OUTPUT, (const char *[]){ link->output, NULL });
	add_tagged(&text, TAG_VARIABLE, strlist_words(&link->environment));
	add_tagged(&text, TAG_WORD, strlist_words(&link->argv));
	add_tagged(&text, TAG_INPUT, strlist_words(&link->inputs));
	AUTO_FREE char *time = xasprintf("%" PRId64, link->took_ns);
	add_tagged(&text, TAG_TIME, (const char *[]){ time, NULL });
	AUTO_FREE char *path = path_of(folder, fingerprint);
	AUTO_FREE char *own = path_for_output(folder, fingerprint, link->output);
	return write_whole(own, &text) && write_whole(path, &text);
}

bool link_is_saved(const char *folder, const char *fingerprint)
{
	AUTO_FREE char *path = path_of(folder, fingerprint);
	return file_exists(path);
}

static bool read_link(struct link *link, const char *path)
{
	AUTO_TEXT struct text text = { 0 };
	if (!file_read(path, LINK_BYTE_LIMIT, &text, NULL))
		return false;
	for (size_t at = 0; at < text.length; at += strlen(text.data + at) + 1) {
		const char tag = text.data[at], *string = text.data + at + 1;
		if (tag == TAG_CWD && !link->cwd)
			link->cwd = xstrdup(string);
		else if (tag == TAG_OUTPUT && !link->output)
			link->output = xstrdup(string);
		else if (tag == TAG_VARIABLE)
			strlist_add(&link->environment, string);
		else if (tag == TAG_WORD)
			strlist_add(&link->argv, string);
		else if (tag == TAG_INPUT)
			strlist_add(&link->inputs, string);
		else if (tag == TAG_TIME)
			link->took_ns = strtoll(string, NULL, 10);
	}
	return link->cwd && link->output && link->argv.count;
}

bool link_load(struct link *link, const char *folder, const char *fingerprint, const char *file)
{
	AUTO_FREE char *own = path_for_output(folder, fingerprint, file);
	AUTO_FREE char *any = path_of(folder, fingerprint);
	return read_link(link, file_exists(own) ? own : any);
}

void link_list_outputs(const char *folder, struct strlist *outputs)
{
	DIR *listing = opendir(folder);
	if (!listing)
		return;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		AUTO_FREE char *path = path_join(folder, entry->d_name);
		AUTO_LINK struct link link = { 0 };
		if (str_ends(path, ".link") && read_link(&link, path) && file_exists(link.output) &&
		    !strlist_contains(outputs, link.output))
			strlist_add(outputs, link.output);
	}
	closedir(listing);
}

bool link_is_system_path(const char *real_path)
{
	static const char *const roots[] = { "/usr/bin/",      "/usr/sbin/", "/usr/lib",
					     "/usr/local/lib", "/bin/",	     "/sbin/",
					     "/lib/",	       "/lib64/" };
	for (size_t i = 0; i < COUNT_OF(roots); i++)
		if (str_starts(real_path, roots[i]))
			return true;
	return false;
}
