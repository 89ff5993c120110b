#include "core/run/oom.h"

#include <string.h>

#include "lib/base/file.h"

enum { FILE_LIMIT = 1 << 20 };

/* What follows `prefix` on the line that starts with it. */
static char *read_field(const char *path, const char *prefix)
{
	AUTO_TEXT struct text content = { 0 };
	text_add(&content, "\n");
	if (!file_read(path, FILE_LIMIT, &content, NULL))
		return NULL;
	AUTO_FREE char *wanted = xasprintf("\n%s", prefix);
	const char *found = strstr(content.data, wanted);
	if (!found)
		return NULL;
	found += strlen(wanted);
	return xstrndup(found, strcspn(found, "\n"));
}

int64_t oom_kill_count(const char *root)
{
	AUTO_FREE char *membership = xasprintf("%s/proc/self/cgroup", root);
	AUTO_FREE char *group = read_field(membership, "0::");
	AUTO_FREE char *events =
		xasprintf("%s/sys/fs/cgroup%s/memory.events", root, group ? group : "");
	AUTO_FREE char *host = xasprintf("%s/proc/vmstat", root);
	AUTO_FREE char *count = read_field(events, "oom_kill ");
	if (!count)
		count = read_field(host, "oom_kill ");
	return count ? strtoll(count, NULL, 10) : -1;
}
