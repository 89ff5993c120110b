#include "plugins/wait/supervisor/descriptors.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"

static enum descriptor_type type_of(const char *target)
{
	static const struct {
		const char *prefix;
		enum descriptor_type type;
	} types[] = {
		{ "/", DESCRIPTOR_FILE },
		{ "pipe:[", DESCRIPTOR_PIPE },
		{ "socket:[", DESCRIPTOR_SOCKET },
		{ "anon_inode:[eventfd]", DESCRIPTOR_EVENT },
		{ "anon_inode:[pidfd]", DESCRIPTOR_CHILD },
		{ "anon_inode:[signalfd]", DESCRIPTOR_CHILD },
		{ "anon_inode:[timerfd]", DESCRIPTOR_TIMER },
	};
	for (size_t i = 0; i < COUNT_OF(types); i++)
		if (str_starts(target, types[i].prefix))
			return types[i].type;
	return DESCRIPTOR_OTHER;
}

bool descriptor_read(int tid, int fd, struct descriptor *descriptor, char *path, size_t size)
{
	char link[64];
	snprintf(link, sizeof link, "/proc/%d/fd/%d", tid, fd);
	ssize_t length = readlink(link, path, size - 1);
	if (length < 0)
		return false;
	path[length] = '\0';
	*descriptor = (struct descriptor){ fd, type_of(path), 0, true, true };
	struct stat status;
	if (descriptor->type == DESCRIPTOR_PIPE || descriptor->type == DESCRIPTOR_SOCKET) {
		descriptor->inode = strtoull(strchr(path, '[') + 1, NULL, 10);
	} else if (descriptor->type == DESCRIPTOR_FILE && stat(link, &status) == 0 &&
		   S_ISFIFO(status.st_mode)) {
		descriptor->type = DESCRIPTOR_PIPE;
		descriptor->inode = status.st_ino;
	}
	/* The link's own mode says how it was opened. */
	if (descriptor->type == DESCRIPTOR_PIPE && lstat(link, &status) == 0) {
		descriptor->reads = status.st_mode & S_IRUSR;
		descriptor->writes = status.st_mode & S_IWUSR;
	}
	return true;
}

void descriptors_read(struct descriptors *descriptors, int tid)
{
	int64_t start = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	char path[64];
	snprintf(path, sizeof path, "/proc/%d/fd", tid);
	DIR *folder = opendir(path);
	struct descriptors found = { .read_at = clock_monotonic_ns() };
	bool has_any = false;
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		struct descriptor descriptor;
		if (entry->d_name[0] == '.' ||
		    !descriptor_read(tid, strtol(entry->d_name, NULL, 10), &descriptor, path,
				     sizeof path))
			continue;
		has_any = true;
		if (descriptor.type != DESCRIPTOR_FILE)
			*ARRAY_ADD(found.items, found.count) = descriptor;
	}
	if (folder)
		closedir(folder);
	descriptors->read_at = found.read_at;
	if (!has_any)
		return;
	found.cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start;
	descriptors_free(descriptors);
	*descriptors = found;
}

void descriptors_inherit(struct descriptors *descriptors, const struct descriptors *parent)
{
	for (size_t i = 0; i < parent->count; i++)
		*ARRAY_ADD(descriptors->items, descriptors->count) = parent->items[i];
}

void descriptors_free(struct descriptors *descriptors)
{
	free(descriptors->items);
	*descriptors = (struct descriptors){ 0 };
}

static int compare_fd(const void *key, const void *item)
{
	return *(const int *)key - ((const struct descriptor *)item)->fd;
}

const struct descriptor *descriptors_find(const struct descriptors *descriptors, int fd)
{
	return descriptors->count ? bsearch(&fd, descriptors->items, descriptors->count,
					    sizeof *descriptors->items, compare_fd)
				  : NULL;
}

bool descriptors_hold(const struct descriptors *descriptors, const struct channel_end *end)
{
	for (size_t i = 0; i < descriptors->count; i++) {
		const struct descriptor *item = &descriptors->items[i];
		if (item->inode == end->inode &&
		    (end->role == END_READS ? item->reads : item->writes))
			return end->role != END_CONNECTS;
	}
	return end->role == END_CONNECTS;
}
