/* The places where distributions and build systems put a file's debug information. */
#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <string.h>

#include "lib/base/file.h"
#include "lib/base/list.h"
#include "lib/symbol/elf_file.h"

enum { MINI_DEBUG_LIMIT = 256 << 20 };

static void list_roots(struct strlist *roots)
{
	const char *chosen = getenv("PROFRUN_DEBUG_PATH");
	strlist_add_split(roots, chosen ? chosen : "", ':');
	strlist_add(roots, SYSTEM_DEBUG_ROOT);
}

static char *path_for_build_id(const char *root, const char *build_id)
{
	return xasprintf("%s/.build-id/%.2s/%s.debug", root, build_id, build_id + 2);
}

static char *real_path(const struct elf_file *file)
{
	char *real = realpath(file->path, NULL);
	return real ? real : xstrdup(file->path);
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
						crc == elf_file_checksum(debug);
	if (matches && (elf_file_has_dwarf(debug) || elf_file_section(debug, ".symtab")))
		return true;
	elf_file_close(debug);
	return false;
}

static bool find_by_build_id(struct elf_file *debug, const struct elf_file *file,
			     const struct strlist *roots)
{
	for (size_t i = 0; file->build_id && i < roots->count; i++)
		if (try_debug_file(debug, file, path_for_build_id(roots->items[i], file->build_id)))
			return true;
	return false;
}

static bool find_by_link(struct elf_file *debug, const struct elf_file *file,
			 const struct strlist *roots)
{
	GElf_Word crc;
	const char *link = dwelf_elf_gnu_debuglink(file->elf, &crc);
	if (!link)
		return false;
	AUTO_FREE char *real = real_path(file);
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
	if (!build_id || !str_equal(getenv("PROFRUN_DEBUGINFOD"), "1"))
		return NULL;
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
	list_roots(&roots);
	return find_by_build_id(debug, file, &roots) || find_by_link(debug, file, &roots) ||
	       try_debug_file(debug, file, download(file->build_id));
}

/* `dwz --dwarf-5` puts this section in the common file and in those that use it: a version, a flag,
 * the common file's name, and its id behind a length. */
static char *supplement_id(const struct elf_file *file, const char **name)
{
	enum { NAME_AT = 3 };
	const Elf_Data *data = elf_getdata(elf_file_section(file, ".debug_sup"), NULL);
	if (!data || !data->d_buf || data->d_size <= NAME_AT)
		return NULL;
	*name = (const char *)data->d_buf + NAME_AT;
	size_t size = data->d_size - NAME_AT, id = strnlen(*name, size) + 2;
	return id < size ? elf_file_hex(*name + id, size - id) : NULL;
}

/* Takes over `path`. */
static bool try_common_file(struct elf_file *common, const char *id, char *path)
{
	AUTO_FREE char *owned = path;
	if (!owned || !elf_file_open(common, owned))
		return false;
	const char *user_of = "";
	AUTO_FREE char *own_id = supplement_id(common, &user_of);
	if (str_equal(id, own_id && !*user_of ? own_id : common->build_id))
		return true;
	elf_file_close(common);
	return false;
}

/* GNU's section is the name, and then the id. */
char *elf_file_common_link(const struct elf_file *debug, const char **name)
{
	const Elf_Data *data = elf_getdata(elf_file_section(debug, ".gnu_debugaltlink"), NULL);
	if (!data || !data->d_buf)
		return supplement_id(debug, name);
	*name = data->d_buf;
	size_t id = strnlen(*name, data->d_size) + 1;
	return id < data->d_size ? elf_file_hex(*name + id, data->d_size - id) : NULL;
}

bool elf_file_open_common(struct elf_file *common, const struct elf_file *debug, const char *name,
			  const char *id)
{
	AUTO_FREE char *real = real_path(debug), *folder = path_directory(real);
	if (try_common_file(common, id, path_join(folder, name)))
		return true;
	AUTO_STRLIST struct strlist roots = { 0 };
	list_roots(&roots);
	/* A debug package that was unpacked elsewhere still names the system's folder. */
	const char *below = str_starts(name, SYSTEM_DEBUG_ROOT) ? name + strlen(SYSTEM_DEBUG_ROOT)
								: path_base(name);
	for (size_t i = 0; i < roots.count; i++)
		if (try_common_file(common, id, path_for_build_id(roots.items[i], id)) ||
		    try_common_file(common, id, xasprintf("%s/%s", roots.items[i], below)))
			return true;
	return try_common_file(common, id, download(id));
}

bool elf_file_open_mini_debug(struct elf_file *mini, const struct elf_file *file)
{
	const Elf_Data *packed = elf_getdata(elf_file_section(file, ".gnu_debugdata"), NULL);
	if (!packed || !packed->d_size)
		return false;
	/* xz does not give the size in advance. */
	for (size_t room = 8 * packed->d_size; room <= MINI_DEBUG_LIMIT; room *= 4) {
		AUTO_FREE uint8_t *bytes = xmalloc(room);
		uint64_t memory_limit = MINI_DEBUG_LIMIT;
		size_t read = 0, size = 0;
		lzma_ret result =
			lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed->d_buf, &read,
						  packed->d_size, bytes, &size, room);
		if (result != LZMA_BUF_ERROR)
			return result == LZMA_OK &&
			       elf_file_open_memory(mini, file->path, STEAL(bytes), size);
	}
	return false;
}
