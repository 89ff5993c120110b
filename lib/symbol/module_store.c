#include "lib/symbol/module_store.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <uthash.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"

#define VDSO "[vdso]"
#define DELETED " (deleted)"
#define NO_ID "00"

/* A file without a build id is copied into memory at once, up to this size. Nothing would show
 * that it had been written over while it was only mapped. */
enum { COPY_LIMIT = 256 << 20 };

struct entry {
	struct stored_module module;
	char *key;
	struct stat status; /* of the file, when it was opened */
	UT_hash_handle hh;
};

struct module_store {
	char *folder;
	struct entry *entries;
};

struct search {
	struct module_store *store;
	const struct mapped_module *mapped;
	const char *path; /* without DELETED */
};

struct module_store *module_store_new(const char *folder)
{
	struct module_store *store = xcalloc(1, sizeof *store);
	store->folder = xstrdup(folder);
	return store;
}

static struct entry *find_entry(const struct module_store *store, const char *key)
{
	struct entry *entry;
	HASH_FIND_STR(store->entries, key, entry);
	return entry;
}

/* Takes over the file, which may be unopened. */
static struct entry *add_entry(const struct search *search, const char *key, struct elf_file file)
{
	struct entry *entry = xcalloc(1, sizeof *entry);
	entry->key = xstrdup(key);
	const char *known_id = search->mapped->build_id ? search->mapped->build_id : NO_ID;
	free(file.path);
	file.path = xstrdup(search->path);
	entry->module =
		(struct stored_module){ file.path,
					file.elf ? elf_file_id(&file) : xstrdup(known_id), file };
	HASH_ADD_STR(search->store->entries, key, entry);
	return entry;
}

static int64_t to_ns(struct timespec time)
{
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

/* Deleting a file changes its time too. A time in the future is from a file server's clock. */
static bool changed_since(const struct stat *status, int64_t mapped_ns)
{
	int64_t changed_ns = to_ns(status->st_nlink ? status->st_ctim : status->st_mtim);
	return mapped_ns && changed_ns > mapped_ns && changed_ns <= clock_read_ns(CLOCK_REALTIME);
}

static void copy_into_memory(struct elf_file *file, const char *way, const struct stat *status)
{
	AUTO_TEXT struct text bytes = { 0 };
	struct elf_file copy;
	if (status->st_size > COPY_LIMIT || !file_read(way, COPY_LIMIT, &bytes, NULL))
		return;
	size_t size = bytes.length;
	if (elf_file_open_memory(&copy, way, text_take(&bytes), size)) {
		elf_file_close(file);
		*file = copy;
	}
}

/* Takes over `owned_way`, a path that may lead to the mapped file. */
static struct entry *try_way(const struct search *search, char *owned_way)
{
	AUTO_FREE char *way = owned_way;
	const struct mapped_module *mapped = search->mapped;
	struct stat status;
	if (stat(way, &status) != 0)
		return NULL;
	/* An overlay file system puts the number of the layer into the upper bits. */
	bool is_other_inode = mapped->inode && (uint32_t)mapped->inode != (uint32_t)status.st_ino;
	if (!mapped->build_id && (is_other_inode || changed_since(&status, mapped->mapped_ns)))
		return NULL;
	AUTO_FREE char *key =
		mapped->build_id ? xasprintf("%s %s", mapped->build_id, search->path)
				 : xasprintf("%ju:%ju:%jd:%" PRId64 " %s", (uintmax_t)status.st_dev,
					     (uintmax_t)status.st_ino, (intmax_t)status.st_size,
					     to_ns(status.st_mtim), search->path);
	struct entry *entry = find_entry(search->store, key);
	struct elf_file file = { 0 };
	if (entry || !elf_file_open(&file, way))
		return entry;
	if (mapped->build_id && !str_equal(mapped->build_id, file.build_id)) {
		elf_file_close(&file);
		return NULL;
	}
	if (!file.build_id)
		copy_into_memory(&file, way, &status);
	entry = add_entry(search, key, file);
	entry->status = status;
	return entry;
}

static struct entry *try_descriptors(const struct search *search)
{
	AUTO_FREE char *folder = xasprintf("/proc/%d/fd", search->mapped->pid);
	DIR *directory = opendir(folder);
	if (!directory)
		return NULL;
	struct entry *entry = NULL;
	for (const struct dirent *item; !entry && (item = readdir(directory));) {
		char target[PATH_MAX];
		ssize_t length =
			readlinkat(dirfd(directory), item->d_name, target, sizeof target - 1);
		target[length > 0 ? length : 0] = '\0';
		if (str_starts(target, search->path))
			entry = try_way(search, path_join(folder, item->d_name));
	}
	closedir(directory);
	return entry;
}

/* Only a privileged user may open map_files. */
static struct entry *try_every_way(const struct search *search)
{
	const struct mapped_module *mapped = search->mapped;
	struct entry *entry =
		try_way(search, xasprintf("/proc/%d/root%s", mapped->pid, search->path));
	if (!entry)
		entry = try_way(search, xstrdup(search->path));
	if (entry || (!mapped->build_id && !mapped->inode))
		return entry;
	entry = try_way(search, xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mapped->pid,
					  mapped->start, mapped->end));
	if (!entry)
		entry = try_way(search, xasprintf("/proc/%d/exe", mapped->pid));
	return entry ? entry : try_descriptors(search);
}

/* While the store maps a file, no other can get its inode. */
static struct entry *find_held(const struct search *search)
{
	for (struct entry *entry = search->store->entries; entry; entry = entry->hh.next)
		if (entry->module.file.build_id && !search->mapped->build_id &&
		    entry->status.st_ino == search->mapped->inode &&
		    str_equal(entry->module.path, search->path))
			return entry;
	return NULL;
}

/* The kernel gives every process the same one, so ours will do. */
static void open_vdso(struct elf_file *file)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	if (!header)
		return;
	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	elf_file_open_memory(file, VDSO, memcpy(xmalloc(size), header, size), size);
}

const struct stored_module *module_store_get(struct module_store *store,
					     const struct mapped_module *mapped)
{
	size_t suffix = str_ends(mapped->path, DELETED) ? strlen(DELETED) : 0;
	AUTO_FREE char *path = xstrndup(mapped->path, strlen(mapped->path) - suffix);
	struct mapped_module known = *mapped;
	if (known.build_id && !known.build_id[0])
		known.build_id = NULL;
	struct search search = { store, &known, path };
	AUTO_FREE char *key = xasprintf("%s %s", known.build_id ? known.build_id : "", path);
	struct entry *entry = find_entry(store, key);
	/* With no more than its path to go by, what is now there is not a deleted file. */
	if (!entry && path[0] == '/' && (!suffix || known.build_id || known.inode))
		entry = try_every_way(&search);
	if (!entry)
		entry = find_held(&search);
	if (entry)
		return &entry->module;

	/* A later mapping may still lead to the file, so a failure is kept under another key. */
	struct elf_file file = { 0 };
	if (str_equal(path, VDSO))
		open_vdso(&file);
	AUTO_FREE char *other_key = xasprintf("%s%s", file.elf ? "" : "?", key);
	entry = find_entry(store, other_key);
	return &(entry ? entry : add_entry(&search, other_key, file))->module;
}

static bool needs_copy(const struct entry *entry)
{
	const struct elf_file *file = &entry->module.file;
	struct stat now;
	if (!file->elf || entry->module.path[0] != '/')
		return false;
	if (stat(entry->module.path, &now) != 0 || now.st_dev != entry->status.st_dev ||
	    now.st_ino != entry->status.st_ino)
		return true;
	/* A file that was written over has changed in our mapping too. */
	return file->bytes && to_ns(now.st_ctim) != to_ns(entry->status.st_ctim);
}

static void write_copy(const struct module_store *store, const struct stored_module *module)
{
	AUTO_FREE char *path = path_join(store->folder, module->id);
	size_t size = 0;
	const char *bytes = elf_rawfile(module->file.elf, &size);
	if (!file_exists(path) && directory_make(store->folder, NULL) &&
	    !file_write(path, bytes, size, NULL))
		unlink(path);
}

void module_store_finish(struct module_store *store)
{
	struct entry *entry = store->entries;
	HASH_CLEAR(hh, store->entries);
	for (struct entry *next; entry; entry = next) {
		next = entry->hh.next;
		if (store->folder && needs_copy(entry))
			write_copy(store, &entry->module);
		elf_file_close(&entry->module.file);
		free(entry->module.id);
		free(entry->key);
		free(entry);
	}
	if (store->folder)
		rmdir(store->folder); /* if it is empty */
	free(store->folder);
	free(store);
}
