#include "lib/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <string.h>
#include <sys/stat.h>

bool file_read(const char *path, size_t limit, struct text *content, struct error *error)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_errno(error, "%s", path);
	char chunk[16384];
	for (size_t total = 0;;) {
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk));
		if (got < 0)
			return error_errno(error, "%s", path);
		total += (size_t)got;
		if (total > limit)
			return error_set(error, "%s: larger than the limit of %zu bytes", path,
					 limit);
		text_add_bytes(content, chunk, (size_t)got);
		if (got == 0)
			return true;
	}
}

bool fd_write_all(int fd, const void *bytes, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t wrote = write(fd, (const char *)bytes + done, length - done);
		if (wrote < 0 && errno != EINTR)
			return false;
		if (wrote > 0)
			done += (size_t)wrote;
	}
	return true;
}

bool fd_read_all(int fd, void *bytes, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, (char *)bytes + done, length - done));
		if (got <= 0)
			return false;
		done += (size_t)got;
	}
	return true;
}

static bool write_new(const char *path, const void *bytes, size_t length, bool sync)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	if (fd < 0)
		return false;
	if (fd_write_all(fd, bytes, length) && (!sync || fdatasync(fd) == 0))
		return close(fd) == 0;
	int cause = errno;
	close(fd);
	errno = cause;
	return false;
}

bool file_write(const char *path, const void *bytes, size_t length, struct error *error)
{
	return write_new(path, bytes, length, false) || error_errno(error, "cannot write %s", path);
}

bool file_replace(const char *path, const void *bytes, size_t length, struct error *error)
{
	AUTO_FREE char *draft = xasprintf("%s.tmp", path);
	if (write_new(draft, bytes, length, true) && rename(draft, path) == 0)
		return true;
	error_format_errno(error, "cannot write %s", path);
	unlink(draft);
	return false;
}

bool file_close(FILE *file, const char *path, struct error *error)
{
	bool failed = ferror(file);
	return (fclose(file) == 0 && !failed) || error_errno(error, "cannot write %s", path);
}

bool file_exists(const char *path)
{
	return access(path, F_OK) == 0;
}

bool file_is_stream(const char *path)
{
	struct stat status;
	return str_equal(path, "/dev/stdin") || str_starts(path, "/dev/fd/") ||
	       str_starts(path, "/proc/self/") ||
	       (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

bool file_is_directory(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool directory_make(const char *path, struct error *error)
{
	int failed = mkdir(path, 0777);
	if (failed && errno == ENOENT) {
		AUTO_FREE char *parent = path_directory(path);
		if (!str_equal(parent, path) && !directory_make(parent, error))
			return false;
		failed = mkdir(path, 0777);
	}
	if (!failed || (errno == EEXIST && file_is_directory(path)))
		return true;
	return error_errno(error, "cannot make the folder %s", path);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

/* A workload may leave read-only folders, whose entries cannot be removed as they are. */
static int unlock_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	if (kind == FTW_D || kind == FTW_DNR)
		chmod(path, status->st_mode | S_IRWXU);
	return 0;
}

bool tree_remove(const char *path, struct error *error)
{
	if (nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT)
		return true;
	nftw(path, unlock_entry, 16, FTW_PHYS);
	return nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0 ||
	       error_errno(error, "cannot remove %s", path);
}

char *path_join(const char *directory, const char *name)
{
	while (str_starts(name, "./"))
		name += 1 + strspn(name + 1, "/");
	if (name[0] == '/' || !directory[0])
		return xasprintf("%s", name);
	if (!name[0] || str_equal(name, "."))
		return xasprintf("%s", directory);
	return xasprintf("%s%s%s", directory, str_ends(directory, "/") ? "" : "/", name);
}

char *path_absolute(const char *path)
{
	AUTO_FREE char *cwd = getcwd(NULL, 0);
	return path_join(cwd ? cwd : "", path);
}

char *path_directory(const char *path)
{
	size_t end = strlen(path);
	while (end > 1 && path[end - 1] == '/')
		end--;
	while (end > 0 && path[end - 1] != '/')
		end--;
	while (end > 1 && path[end - 1] == '/')
		end--;
	return end ? xstrndup(path, end) : xstrndup(".", 1);
}

const char *path_base(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

static char *program_at(const char *cwd, const char *path)
{
	AUTO_FREE char *full = cwd ? path_join(cwd, path) : path_absolute(path);
	return access(full, X_OK) == 0 && !file_is_directory(full) ? STEAL(full) : NULL;
}

char *path_find_program(const char *name, const char *search_path, const char *cwd)
{
	if (strchr(name, '/'))
		return program_at(cwd, name);
	if (!search_path)
		search_path = getenv("PATH");
	if (!search_path)
		search_path = "/bin:/usr/bin";
	for (const char *at = search_path;; at++) {
		AUTO_FREE char *directory = xstrndup(at, strcspn(at, ":"));
		AUTO_FREE char *candidate = path_join(directory, name);
		char *found = program_at(cwd, candidate);
		at += strlen(directory);
		if (found || !*at)
			return found;
	}
}
