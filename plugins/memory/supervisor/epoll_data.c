#include "plugins/memory/supervisor/epoll_data.h"

#include <dirent.h>

#include "lib/base/lines.h"
#include "lib/base/text.h"

enum { LINE_LIMIT = 4096 };

/* Its lines are "tfd: 5 events: 19 data: 55d0c0a4e2a0 ...". */
static void mark_instance(struct marker *marker, int tid, const char *fd)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/fdinfo/%s", tid, fd);
	AUTO_LINES struct lines lines = { 0 };
	if (!lines_open(&lines, path, LINE_LIMIT, NULL))
		return;
	while (lines_next(&lines, NULL)) {
		const char *data = strstr(lines.line, " data:");
		if (data)
			marker_add_pointers(
				marker, &(uint64_t){ strtoull(data + strlen(" data:"), NULL, 16) },
				1);
	}
}

void epoll_data_mark(struct marker *marker, int tid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/fd", tid);
	DIR *folder = opendir(path);
	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		char target[32] = "";
		if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0 &&
		    str_equal(target, "anon_inode:[eventpoll]"))
			mark_instance(marker, tid, entry->d_name);
	}
	closedir(folder);
}
