#include "core/host/oom.h"

#include <string.h>

#include "lib/base/file.h"

enum { FILE_LIMIT = 1 << 20 };

/* The rest of the line on which `marker` first stands. */
static char *read_field(const char *root, const char *path, const char *marker)
{
	AUTO_FREE char *full_path = xasprintf("%s%s", root, path);
	AUTO_TEXT struct text content = { 0 };
	text_add(&content, "\n");
	const char *found = file_read(full_path, FILE_LIMIT, &content, NULL)
				    ? strstr(content.data, marker)
				    : NULL;
	if (!found)
		return NULL;
	found += strlen(marker);
	return xstrndup(found, strcspn(found, "\n"));
}

static char *read_group_count(const char *root, const char *marker, const char *mount,
			      const char *file)
{
	AUTO_FREE char *group = read_field(root, "/proc/self/cgroup", marker);
	AUTO_FREE char *path = group ? xasprintf("%s%s/%s", mount, group, file) : NULL;
	return path ? read_field(root, path, "\noom_kill ") : NULL;
}

int64_t oom_kill_count(const char *root)
{
	AUTO_FREE char *count = read_group_count(root, "\n0::", "/sys/fs/cgroup", "memory.events");
	if (!count)
		count = read_group_count(root, ":memory:", "/sys/fs/cgroup/memory",
					 "memory.oom_control");
	if (!count)
		count = read_field(root, "/proc/vmstat", "\noom_kill ");
	return count ? strtoll(count, NULL, 10) : -1;
}
