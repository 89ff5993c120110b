#include "core/shard/copy_tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "lib/base/file.h"

static bool copy_file(const char *from, const char *to, struct error *error)
{
	if (link(from, to) == 0 || (errno == EEXIST && unlink(to) == 0 && link(from, to) == 0))
		return true;
	AUTO_CLOSE int source = open(from, O_RDONLY | O_CLOEXEC);
	if (source < 0)
		return error_errno(error, "%s", from);
	AUTO_CLOSE int target = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	ssize_t moved = target < 0 ? -1 : 1;
	while (moved > 0)
		moved = sendfile(target, source, NULL, 1 << 30);
	return moved == 0 || error_errno(error, "cannot write %s", to);
}

static bool copy_folder(const char *from, const char *to, struct error *error)
{
	DIR *folder = opendir(from);
	bool ok = folder ? directory_make(to, error) : error_errno(error, "%s", from);
	for (const struct dirent *entry; ok && (entry = readdir(folder));) {
		if (str_equal(entry->d_name, ".") || str_equal(entry->d_name, ".."))
			continue;
		AUTO_FREE char *source = path_join(from, entry->d_name);
		AUTO_FREE char *target = path_join(to, entry->d_name);
		ok = entry->d_type == DT_REG ? copy_file(source, target, error)
					     : copy_tree(source, target, error);
	}
	if (folder)
		closedir(folder);
	return ok;
}

bool copy_tree(const char *from, const char *to, struct error *error)
{
	struct stat status;
	if (lstat(from, &status) != 0)
		return errno == ENOENT || error_errno(error, "%s", from);
	if (S_ISDIR(status.st_mode))
		return copy_folder(from, to, error);
	return !S_ISREG(status.st_mode) || copy_file(from, to, error);
}
