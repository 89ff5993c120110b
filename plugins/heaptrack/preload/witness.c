/* Preloaded beside heaptrack, to note what its recording does not show: whether the process ran its
 * exit handlers, without which the last events are lost, and whether it had children, which
 * heaptrack does not follow. It allocates nothing. */
#include "plugins/heaptrack/preload/witness.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static char path[PATH_MAX];
static pid_t witnessed;

static void note(const char *line)
{
	int saved = errno;
	int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
	if (fd >= 0) {
		TEMP_FAILURE_RETRY(write(fd, line, strlen(line)));
		close(fd);
	}
	errno = saved;
}

__attribute__((constructor)) static void start(void)
{
	const char *given = getenv(WITNESS_VARIABLE);
	if (!given || strlen(given) >= sizeof path)
		return;
	memcpy(path, given, strlen(given) + 1);
	unsetenv(WITNESS_VARIABLE);
	witnessed = getpid();
	note(WITNESS_STARTED);
}

__attribute__((destructor)) static void finish(void)
{
	if (getpid() != witnessed)
		return;
	/* Any child that was waited for shows here, however it was made. The core reports the rest.
	 */
	struct rusage children;
	if (getrusage(RUSAGE_CHILDREN, &children) == 0 && children.ru_maxrss > 0)
		note(WITNESS_CHILDREN);
	note(WITNESS_EXITED);
}
