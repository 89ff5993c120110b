#include "core/lane/registry.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>

#include "core/install/paths.h"
#include "core/lane/descriptor.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"

/* A file that hangs while loading delays every search that passes it, so only the file that
 * bears the wanted name is waited for at length. */
#define NAMED_FILE_TIMEOUT_NS (10 * NS_PER_S)
#define OTHER_FILE_TIMEOUT_NS (3 * NS_PER_S)

enum { LANE_SEARCH_LIMIT = 256 << 20 };

struct folder {
	char *path;
	struct lane_file *files; /* by name; each is loaded when it is first needed */
	size_t file_count;
	struct lane_file **listed; /* once all are loaded, those that are no lane's helper */
	size_t listed_count;
};

struct lane_registry {
	struct folder *folders; /* the installed lanes are last */
	size_t folder_count;
};

static int is_library_name(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && str_ends(entry->d_name, ".so");
}

static struct folder folder_list(const char *path)
{
	struct folder folder = { .path = xstrdup(path) };
	struct dirent **entries = NULL;
	int count = scandir(path, &entries, is_library_name, alphasort);
	for (int i = 0; i < count; i++) {
		char *file = path_join(path, entries[i]->d_name);
		ARRAY_ADD(folder.files, folder.file_count)->path = file;
		free(entries[i]);
	}
	free(entries);
	return folder;
}

void lane_registry_add(struct lane_registry *registry, const char *directory)
{
	if (!directory[0])
		return;
	AUTO_FREE char *path = realpath(directory, NULL);
	if (!path)
		path = path_absolute(directory);
	for (size_t i = 0; i + 1 < registry->folder_count; i++)
		if (str_equal(registry->folders[i].path, path))
			return;
	struct folder *last = ARRAY_ADD(registry->folders, registry->folder_count);
	last[0] = last[-1];
	last[-1] = folder_list(path);
}

struct lane_registry *lane_registry_new(const char *const *directories)
{
	struct lane_registry *registry = xcalloc(1, sizeof *registry);
	*ARRAY_ADD(registry->folders, registry->folder_count) =
		folder_list(install_lane_directory());
	for (; directories && *directories; directories++)
		lane_registry_add(registry, *directories);
	AUTO_FREE char *variable = xstrdup(getenv("PROFRUN_LANE_PATH"));
	for (char *rest = variable, *item; (item = strsep(&rest, ":"));)
		lane_registry_add(registry, item);
	return registry;
}

void lane_registry_free(struct lane_registry *registry)
{
	if (!registry)
		return;
	for (size_t i = 0; i < registry->folder_count; i++) {
		struct folder *folder = &registry->folders[i];
		for (size_t k = 0; k < folder->file_count; k++) {
			free(folder->files[k].path);
			free(folder->files[k].problem);
			descriptor_free(folder->files[k].lane);
		}
		free(folder->files);
		free((void *)folder->listed);
		free(folder->path);
	}
	free(registry->folders);
	free(registry);
}

static const struct lane *load(struct lane_file *file, int64_t timeout_ns)
{
	if (!file->lane && !file->problem) {
		struct error error = { 0 };
		file->lane = descriptor_read(file->path, timeout_ns, &error);
		file->problem = error.message;
	}
	return file->lane;
}

/* The installed folder may also have been named earlier in the path. */
static size_t searched_count(const struct lane_registry *registry)
{
	size_t last = registry->folder_count - 1;
	for (size_t i = 0; i < last; i++)
		if (str_equal(registry->folders[i].path, registry->folders[last].path))
			return last;
	return registry->folder_count;
}

/* A lane that preloads a library from beside itself has that file's name in it, to find it by. */
static bool is_named_by(const struct lane_file *file, const struct lane *lane)
{
	const char *name = path_base(file->path);
	AUTO_TEXT struct text content = { 0 };
	return strstr(name, lane->name) ||
	       (file_read(lane->path, LANE_SEARCH_LIMIT, &content, NULL) &&
		memmem(content.data, content.length, name, strlen(name)));
}

static void survey(struct folder *folder)
{
	struct lane_file *end = folder->files + folder->file_count;
	for (struct lane_file *file = folder->files; file < end; file++)
		load(file, OTHER_FILE_TIMEOUT_NS);
	for (struct lane_file *file = folder->files; file < end; file++) {
		bool is_helper = false;
		for (const struct lane_file *other = folder->files;
		     other < end && !is_helper && str_equal(file->problem, DESCRIPTOR_ABSENT);
		     other++)
			is_helper = other->lane && is_named_by(file, other->lane);
		if (!is_helper)
			*ARRAY_ADD(folder->listed, folder->listed_count) = file;
	}
}

const struct lane_file *lane_registry_file(struct lane_registry *registry, size_t index)
{
	for (size_t i = 0; i < searched_count(registry); i++) {
		struct folder *folder = &registry->folders[i];
		if (folder->file_count && !folder->listed_count)
			survey(folder);
		if (index < folder->listed_count)
			return folder->listed[index];
		index -= folder->listed_count;
	}
	return NULL;
}

static bool bears_name(const struct lane_file *file, const char *name)
{
	AUTO_FREE char *wanted = xasprintf("%s.so", name);
	return key_equal(path_base(file->path), wanted);
}

/* A broken NAME.so is given too: using a later lane in its place would hide the fault. */
static const struct lane_file *folder_find(struct folder *folder, const char *name)
{
	for (size_t i = 0; i < folder->file_count; i++) {
		struct lane_file *file = &folder->files[i];
		if (bears_name(file, name) &&
		    (!load(file, NAMED_FILE_TIMEOUT_NS) || key_equal(file->lane->name, name)))
			return file;
	}
	for (size_t i = 0; i < folder->file_count; i++) {
		struct lane_file *file = &folder->files[i];
		if (load(file, OTHER_FILE_TIMEOUT_NS) && key_equal(file->lane->name, name))
			return file;
	}
	return NULL;
}

static void explain_unknown(struct lane_registry *registry, const char *name, struct error *error)
{
	AUTO_STRLIST struct strlist names = { 0 };
	AUTO_TEXT struct text hints = { 0 };
	const char *nearest = NULL;
	const struct lane_file *file;
	size_t unloadable = 0;
	for (size_t i = 0; (file = lane_registry_file(registry, i)); i++) {
		if (!file->lane)
			unloadable++;
		else if (bears_name(file, name))
			nearest = file->lane->name;
		else if (!strlist_contains(&names, file->lane->name))
			strlist_add(&names, file->lane->name);
	}
	for (size_t i = 0; i < registry->folder_count; i++)
		if (!file_is_directory(registry->folders[i].path))
			text_addf(&hints, " (%s is not a folder)", registry->folders[i].path);
	AUTO_FREE char *file_meant = xasprintf("%s%s", name, str_ends(name, ".so") ? "" : ".so");
	AUTO_FREE char *its_folder = path_directory(file_meant);
	if (!nearest && file_exists(file_meant))
		text_addf(&hints, " (for %s, give the lane's name and --lane-path %s)", file_meant,
			  its_folder);
	if (unloadable)
		text_add(&hints, " (`profrun lanes` shows the files that could not be loaded)");
	if (!nearest)
		nearest = str_nearest(name, strlist_words(&names));
	AUTO_FREE char *listed = strlist_join(&names, ", ");
	if (nearest)
		error_format(error, "unknown lane '%s'; did you mean '%s'?%s", name, nearest,
			     text_string(&hints));
	else
		error_format(error, "unknown lane '%s'; %s%s%s", name,
			     names.count ? "the lanes are " : "no lane was found", listed,
			     text_string(&hints));
}

const struct lane *lane_registry_find(struct lane_registry *registry, const char *name,
				      struct error *error)
{
	for (size_t i = 0; i < searched_count(registry); i++) {
		const struct lane_file *file = folder_find(&registry->folders[i], name);
		if (file && !file->lane)
			error_format(error, "cannot load the lane %s: %s", file->path,
				     file->problem);
		if (file)
			return file->lane;
	}
	explain_unknown(registry, name, error);
	return NULL;
}

const struct lane_metric *lane_find_metric(const struct lane *lane, const char *name)
{
	for (size_t i = 0; i < lane->metric_count; i++)
		if (str_equal(lane->metrics[i].name, name))
			return &lane->metrics[i];
	for (size_t i = 0; i < lane->metric_count; i++)
		if (fnmatch(lane->metrics[i].name, name, FNM_NOESCAPE) == 0)
			return &lane->metrics[i];
	return NULL;
}
