#include "core/record/store.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "core/record/codec.h"
#include "core/record/stored_run.h"
#include "lib/base/file.h"

#define PARKED_FOLDER "parked"
enum { SLUG_LIMIT = 60 };

bool store_make_default_parent(struct error *error)
{
	bool is_new = !file_exists(DEFAULT_PARENT);
	if (!directory_make(DEFAULT_PARENT, error))
		return false;
	if (is_new) /* keeps runs out of `git status` */
		file_write(DEFAULT_PARENT "/.gitignore", "*\n", 2, NULL);
	return true;
}

static char *make_default_folder(struct error *error)
{
	char stamp[32];
	struct tm utc;
	strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", gmtime_r(&(time_t){ time(NULL) }, &utc));
	if (!store_make_default_parent(error))
		return NULL;
	for (int attempt = 1;; attempt++) {
		AUTO_FREE char *path = attempt == 1
					       ? xasprintf(DEFAULT_PARENT "/%s", stamp)
					       : xasprintf(DEFAULT_PARENT "/%s-%d", stamp, attempt);
		if (mkdir(path, 0777) == 0)
			return STEAL(path);
		if (errno != EEXIST) {
			error_format_errno(error, "cannot make the folder %s", path);
			return NULL;
		}
	}
}

/* A file system without links only loses the convenience. */
static void link_latest(const char *path)
{
	AUTO_FREE char *draft = xasprintf("%s.latest", path);
	if (symlink(path_base(path), draft) == 0 && rename(draft, DEFAULT_PARENT "/latest") != 0)
		unlink(draft);
}

/* Before run.json is in place nothing has run, so the remains of such a start count as empty. */
static bool is_unused(const char *directory)
{
	DIR *folder = opendir(directory);
	bool unused = folder != NULL;
	for (const struct dirent *entry; unused && (entry = readdir(folder));) {
		const char *name = entry->d_name;
		struct stat status;
		unused = str_equal(name, ".") || str_equal(name, "..") ||
			 str_equal(name, ".lock") || str_equal(name, "run.json.tmp") ||
			 (str_equal(name, "results.jsonl") &&
			  fstatat(dirfd(folder), name, &status, 0) == 0 && status.st_size == 0);
	}
	if (folder)
		closedir(folder);
	return unused;
}

/* A record lock, because it works over NFS and a forked worker does not inherit it. It is taken on
 * a file of its own, because closing any descriptor of the locked file would release it. */
static enum store_outcome take_lock(struct store *store, struct error *error)
{
	AUTO_FREE char *path = path_join(store->directory, ".lock");
	store->lock = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
	if (store->lock < 0) {
		error_format_errno(error, "cannot write in %s", store->shown);
		return STORE_FAILED;
	}
	struct flock whole = { .l_type = F_WRLCK, .l_whence = SEEK_SET };
	if (fcntl(store->lock, F_SETLK, &whole) == 0 || (errno != EAGAIN && errno != EACCES))
		return STORE_OK;
	error_format(error,
		     "%s is in use by another profrun; wait for it, or choose another folder",
		     store->shown);
	return STORE_REFUSED;
}

static enum store_outcome take_folder(struct store *store, const char *path, bool fresh,
				      struct error *error)
{
	*store = (struct store){ realpath(path, NULL), xstrdup(path), -1, -1 };
	if (!store->directory) {
		error_format_errno(error, "%s", path);
		return STORE_REFUSED;
	}
	/* Somebody's own folder gets no lock file; a run's is checked again once it is locked. */
	AUTO_FREE char *lock_path = path_join(store->directory, ".lock");
	bool ours = !fresh || file_exists(lock_path) || is_unused(store->directory);
	enum store_outcome outcome = ours ? take_lock(store, error) : STORE_OK;
	if (outcome != STORE_OK)
		return outcome;
	if (fresh && !is_unused(store->directory)) {
		error_format(error, "%s is not empty; choose a new folder%s", path,
			     ours ? ", or continue its run with --resume" : "");
		return STORE_REFUSED;
	}
	AUTO_FREE char *results_path = path_join(store->directory, "results.jsonl");
	store->results = open(results_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
	if (store->results >= 0)
		return STORE_OK;
	error_format_errno(error, "cannot write %s", results_path);
	return STORE_FAILED;
}

enum store_outcome store_create(struct store *store, const char *path, struct error *error)
{
	if (path && !*path) {
		error_format(error, "--output is empty; name a new or empty folder");
		return STORE_REFUSED;
	}
	if (path && file_exists(path) && !file_is_directory(path)) {
		error_format(error, "%s is a file; --output takes a new or empty folder", path);
		return STORE_REFUSED;
	}
	AUTO_FREE char *made = path ? NULL : make_default_folder(error);
	if (path ? !directory_make(path, error) : !made)
		return STORE_FAILED;
	if (made)
		link_latest(made);
	return take_folder(store, path ? path : made, true, error);
}

enum store_outcome store_reopen(struct store *store, const char *path, struct error *error)
{
	/* A link such as profrun-out/latest may be another run's by the time that this one ends. */
	AUTO_FREE char *real = realpath(path, NULL), *absolute = path_absolute(path);
	return take_folder(store, real && !str_equal(real, absolute) ? real : path, false, error);
}

void store_close(struct store *store)
{
	if (store->shown) {
		cleanup_close(&store->results);
		cleanup_close(&store->lock);
	}
	run_info_clear(&store->run_info);
	free(store->directory);
	free(store->shown);
	*store = (struct store){ 0 };
}

static void sync_path(int base, const char *path)
{
	AUTO_CLOSE int fd = openat(base, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd >= 0)
		fsync(fd);
}

static void print_info(FILE *file, const struct run_info *run_info, store_planned_line *next,
		       void *context)
{
	AUTO_JSON json_object *info = codec_write(&run_info_codec, run_info);
	fputs("{\n", file);
	JSON_EACH_MEMBER(member, info) {
		AUTO_JSON json_object *key = json_string(JSON_KEY(member));
		fprintf(file, "  %s: %s,\n", json_line(key), json_line(JSON_VALUE(member)));
	}
	fputs("  \"catalog\": {\"workloads\": [", file);
	for (size_t position = 0;; position++) {
		AUTO_FREE char *workload = next(position, context);
		if (!workload)
			break;
		fprintf(file, "%s\n    %s", position ? "," : "", workload);
	}
	fputs("\n  ]}\n}\n", file);
}

bool store_write_run(struct store *store, store_planned_line *next, void *context,
		     struct error *error)
{
	AUTO_FREE char *path = path_join(store->directory, "run.json");
	AUTO_FREE char *draft = xasprintf("%s.tmp", path);
	FILE *file = fopen(draft, "we");
	if (!file)
		return error_errno(error, "cannot write %s", path);
	print_info(file, &store->run_info, next, context);
	bool synced = fflush(file) == 0 && fdatasync(fileno(file)) == 0;
	if (file_close(file, path, NULL) && synced && rename(draft, path) == 0) {
		sync_path(AT_FDCWD, store->directory);
		return true;
	}
	error_format_errno(error, "cannot write %s", path);
	unlink(draft);
	return false;
}

static void sync_artifacts(const struct store *store, const struct record *record)
{
	if (!record->artifact_root || !record->captures.count)
		return;
	AUTO_FREE char *path = path_join(store->directory, record->artifact_root);
	DIR *folder = opendir(path);
	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		sync_path(dirfd(folder), entry->d_name);
	if (folder)
		closedir(folder);
}

/* A record must not reach the disk before the files that it names. */
static void prepare_lines(const struct store *store, const struct record_list *records,
			  struct text *lines)
{
	EACH(record, *records) {
		AUTO_FREE char *line = record_to_line(*record);
		sync_artifacts(store, *record);
		text_add(lines, line);
		text_add(lines, "\n");
	}
}

bool store_append_records(struct store *store, const struct record_list *records,
			  struct error *error)
{
	AUTO_TEXT struct text lines = { 0 };
	prepare_lines(store, records, &lines);
	off_t size = lseek(store->results, 0, SEEK_END);
	if (fd_write_all(store->results, lines.data, lines.length) &&
	    fdatasync(store->results) == 0)
		return true;
	error_format_errno(error, "cannot write %s/results.jsonl", store->directory);
	store_truncate(store, (uint64_t)size, NULL);
	return false;
}

bool store_truncate(struct store *store, uint64_t size, struct error *error)
{
	return ftruncate(store->results, (off_t)size) == 0 ||
	       error_errno(error, "cannot write %s/results.jsonl", store->directory);
}

static char *parked_path(const struct store *store, size_t index)
{
	return xasprintf("%s/" PARKED_FOLDER "/%zu.jsonl", store->directory, index);
}

bool store_park_records(struct store *store, const struct record_list *records, struct error *error)
{
	AUTO_TEXT struct text lines = { 0 };
	prepare_lines(store, records, &lines);
	AUTO_FREE char *path = parked_path(store, (size_t)records->items[0]->index);
	AUTO_FREE char *folder = path_directory(path);
	if (!directory_make(folder, error) || !file_replace(path, lines.data, lines.length, error))
		return false;
	sync_path(AT_FDCWD, folder);
	sync_path(AT_FDCWD, store->directory);
	return true;
}

bool store_has_parked(const struct store *store, size_t index)
{
	AUTO_FREE char *path = parked_path(store, index);
	return file_exists(path);
}

bool store_unpark_records(struct store *store, size_t index, size_t count,
			  struct record_list *records, struct error *error)
{
	AUTO_FREE char *path = parked_path(store, index);
	if (stored_records_load(path, records, error) && records->count != count)
		error_format(error,
			     "%s: it has %zu records where %zu belong; delete it, and resume", path,
			     records->count, count);
	if (error->message || !store_append_records(store, records, error)) {
		record_list_free(records);
		return false;
	}
	unlink(path);
	return true;
}

void store_drop_parked(struct store *store)
{
	AUTO_FREE char *folder = path_join(store->directory, PARKED_FOLDER);
	tree_remove(folder, NULL);
}

char *store_artifact_root(size_t index, const char *label)
{
	struct text root = { 0 };
	text_addf(&root, "workloads/%04zu", index);
	bool gap = true;
	for (size_t limit = root.length + SLUG_LIMIT; *label && root.length < limit; label++) {
		bool plain = (*label & 0x80) == 0 && (isalnum(*label) || *label == '_');
		if (plain)
			text_addf(&root, "%s%c", gap ? "-" : "", *label);
		gap = !plain;
	}
	return text_take(&root);
}
