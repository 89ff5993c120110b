#include "plugins/zones/analysis/findings.h"

#include <fcntl.h>

#include "lib/base/file.h"

#define EACH_LIST(DO, findings) \
	(DO((findings)->texts) && DO((findings)->names) && DO((findings)->paths) && \
	 DO((findings)->slowest) && DO((findings)->tracks) && \
	 DO((findings)->events[TIMELINE_SPAN]) && DO((findings)->events[TIMELINE_INSTANT]) && \
	 DO((findings)->events[TIMELINE_COUNTER]))

#define SAVE(list) \
	(fd_write_all(fd, &(list).count, sizeof(size_t)) && \
	 fd_write_all(fd, (list).items, (list).count * sizeof *(list).items))
#define LOAD(list) \
	(fd_read_all(fd, &(list).count, sizeof(size_t)) && \
	 fd_read_all(fd, (list).items = xcalloc((list).count + 1, sizeof *(list).items), \
		     (list).count * sizeof *(list).items))
#define FREE(list) (free((list).items), true)

bool findings_save(struct findings *findings, const char *path, struct error *error)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	return (fd >= 0 && EACH_LIST(SAVE, findings) &&
		fd_write_all(fd, &findings->facts, sizeof findings->facts)) ||
	       error_errno(error, "cannot write %s", path);
}

bool findings_load(struct findings *findings, const char *path, struct error *error)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	return (fd >= 0 && EACH_LIST(LOAD, findings) &&
		fd_read_all(fd, &findings->facts, sizeof findings->facts)) ||
	       error_set(error, "%s is missing or cut short", path);
}

void findings_free(struct findings *findings)
{
	(void)EACH_LIST(FREE, findings);
}
