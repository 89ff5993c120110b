#include "core/layout/copy.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "core/layout/relink.h"
#include "lib/base/file.h"
#include "lib/base/shell.h"

/* A file's folder and this many above it have their neighbours, which serves ../../share/NAME. */
enum { LEVELS_ABOVE = 3 };

#define ROOT_NAME "profrun-layout-"

void layout_copy_add(struct layout_copy *copy, const struct code_file *file, const char *links)
{
	struct copied_file *added = ARRAY_ADD(copy->items, copy->count);
	added->original = file;
	if (!link_load(&added->link, links, file->fingerprint, file->path))
		link_free(&added->link);
}

/* The lock shows that a folder's profrun is alive. -1 if it cannot be had. */
static int lock_root(const char *root, int flags)
{
	int fd = open(root, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;
	if (fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
	    flock(fd, LOCK_EX | flags) == 0)
		return fd;
	cleanup_close(&fd);
	return -1;
}

/* What a killed profrun has left. A folder gets its `tree` only once it is locked. */
static void remove_abandoned(const char *parent)
{
	DIR *listing = opendir(parent);
	if (!listing)
		return;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		if (!str_starts(entry->d_name, ROOT_NAME) ||
		    strlen(entry->d_name) != strlen(ROOT_NAME "XXXXXX"))
			continue;
		AUTO_FREE char *root = path_join(parent, entry->d_name);
		AUTO_FREE char *tree = path_join(root, "tree");
		AUTO_CLOSE int lock = file_is_directory(tree) ? lock_root(root, LOCK_NB) : -1;
		if (lock >= 0)
			tree_remove(root, NULL);
	}
	closedir(listing);
}

static bool make_root(struct layout_copy *copy, struct error *error)
{
	const char *parent = getenv("TMPDIR");
	AUTO_TEXT struct text quoted = { 0 };
	shell_quote(&quoted, parent ? parent : "");
	if (!parent || parent[0] != '/' || strpbrk(parent, PATH_SEPARATORS) ||
	    !str_equal(quoted.data, parent))
		parent = "/tmp";
	remove_abandoned(parent);
	AUTO_FREE char *root = path_join(parent, ROOT_NAME "XXXXXX");
	if (!mkdtemp(root))
		return error_errno(error, "cannot write in %s", parent);
	copy->lock = lock_root(root, 0);
	copy->root = STEAL(root);
	return true;
}

static char *mirror_of(const struct layout_copy *copy, const char *folder)
{
	return xasprintf("%s/tree%s", copy->root, folder);
}

/* A symbolic link is copied as it is, so that libx.so.1 leads to the new libx.so.1.2. */
static bool link_neighbours(const struct layout_copy *copy, const char *folder, struct error *error)
{
	AUTO_FREE char *mirror = mirror_of(copy, folder);
	DIR *listing = opendir(folder);
	bool linked = true;
	for (const struct dirent *entry; linked && listing && (entry = readdir(listing));) {
		AUTO_FREE char *from = path_join(folder, entry->d_name);
		AUTO_FREE char *to = path_join(mirror, entry->d_name);
		char target[PATH_MAX] = "";
		bool is_link = readlink(from, target, sizeof target - 1) > 0;
		linked = symlink(is_link ? target : from, to) == 0 || errno == EEXIST ||
			 error_errno(error, "cannot write %s", to);
	}
	if (listing)
		closedir(listing);
	return linked;
}

/* The real folders come first, so that no later path leads through a link into the user's. */
static bool make_mirror(struct layout_copy *copy, struct error *error)
{
	AUTO_STRLIST struct strlist folders = { 0 };
	EACH(file, *copy) {
		AUTO_FREE char *folder = path_directory(file->original->path);
		AUTO_FREE char *mirror = mirror_of(copy, folder);
		AUTO_FREE char *alias = xasprintf("%s/%td", copy->root, file - copy->items);
		if (!directory_make(mirror, error))
			return false;
		if (symlink(mirror, alias) != 0)
			return error_errno(error, "cannot write %s", alias);
		file->path = path_join(alias, path_base(file->original->path));
		for (int level = 0; level <= LEVELS_ABOVE; level++) {
			if (!strlist_contains(&folders, folder))
				strlist_add(&folders, folder);
			char *parent = path_directory(folder);
			free(folder);
			folder = parent;
		}
	}
	EACH(folder, folders)
		if (!link_neighbours(copy, *folder, error))
			return false;
	return true;
}

/* rename replaces a symbolic link, where a linker might write through it. */
static bool link_file(const struct layout_copy *copy, const struct copied_file *file,
		      struct random *random, struct error *error)
{
	const char *name = path_base(file->original->path);
	AUTO_FREE char *work = path_join(copy->root, "work");
	if (!file->link.output)
		return error_set(error, "the saved link of %s cannot be read", name);
	if (!directory_make(work, error))
		return false;
	AUTO_FREE char *made = relink(&file->link, file->original->path, random, work, error);
	if (!made)
		return error_set(error, "%s could not be linked again (%s)", name, error->message);
	AUTO_FREE char *fingerprint = link_fingerprint(made);
	bool is_same = str_equal(fingerprint, file->original->fingerprint);
	if (random && is_same)
		return error_set(error, "padding does not move the code of %s", name);
	if (!random && !is_same)
		return error_set(error,
				 "linking %s again gives other code, as when a later build has "
				 "replaced one of its libraries",
				 name);
	return rename(made, file->path) == 0 || error_errno(error, "cannot write %s", file->path);
}

bool layout_copy_shuffle(struct layout_copy *copy, struct random *random, struct error *error)
{
	EACH(file, *copy)
		if (!link_file(copy, file, random, error))
			return false;
	return true;
}

bool layout_copy_begin(struct layout_copy *copy, struct error *error)
{
	return make_root(copy, error) && make_mirror(copy, error) &&
	       layout_copy_shuffle(copy, NULL, error);
}

/* The copy that stands for this path, under the name that the path has; or NULL. */
static char *find_copy(const struct layout_copy *copy, const char *cwd, const char *word)
{
	if (!word || !strchr(word, '/'))
		return NULL;
	AUTO_FREE char *path = path_join(cwd, word), *real = realpath(path, NULL);
	EACH(file, *copy) {
		if (!str_equal(real, file->original->path))
			continue;
		AUTO_FREE char *folder = path_directory(file->path);
		AUTO_FREE char *namesake = path_join(folder, path_base(word));
		AUTO_FREE char *first = realpath(namesake, NULL),
			       *second = realpath(file->path, NULL);
		return str_equal(first, second) ? STEAL(namesake) : xstrdup(file->path);
	}
	return NULL;
}

static void redirect_text(const struct layout_copy *copy, const char *cwd, char **text)
{
	if (!*text)
		return;
	char *whole = find_copy(copy, cwd, *text);
	struct text changed = { 0 };
	for (const char *at = *text; !whole && *at;) {
		size_t length = strcspn(at, PATH_SEPARATORS);
		AUTO_FREE char *word = xstrndup(at, length ? length : 1);
		AUTO_FREE char *other = find_copy(copy, cwd, word);
		text_add(&changed, other ? other : word);
		at += strlen(word);
	}
	free(*text);
	*text = whole ? whole : text_take(&changed);
}

static void search_first(struct launch *launch, const char *variable, const char *file)
{
	const char *rest = launch_getenv(launch, variable);
	AUTO_FREE char *folder = path_directory(file);
	AUTO_FREE char *value = rest && *rest ? xasprintf("%s:%s", folder, rest) : xstrdup(folder);
	pairs_set(&launch->env, variable, value);
}

void layout_copy_redirect(const struct layout_copy *copy, struct launch *launch, char **program)
{
	redirect_text(copy, launch->cwd, program);
	EACH(word, launch->argv)
		redirect_text(copy, launch->cwd, word);
	EACH(variable, launch->env)
		redirect_text(copy, launch->cwd, &variable->value);
	redirect_text(copy, launch->cwd, &launch->load);
	redirect_text(copy, launch->cwd, &launch->ready);
	EACH(file, *copy) {
		const char *name = path_base(file->path);
		AUTO_FREE char *found =
			path_find_program(name, launch_getenv(launch, "PATH"), launch->cwd);
		AUTO_FREE char *on_path = find_copy(copy, launch->cwd, found);
		if (on_path)
			search_first(launch, "PATH", file->path);
		if (strstr(name, ".so"))
			search_first(launch, "LD_LIBRARY_PATH", file->path);
	}
}

void layout_copy_free(struct layout_copy *copy)
{
	if (copy->root) {
		tree_remove(copy->root, NULL);
		cleanup_close(&copy->lock);
	}
	free(copy->root);
	EACH(file, *copy) {
		link_free(&file->link);
		free(file->path);
	}
	free(copy->items);
}
