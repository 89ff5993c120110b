/* Preloaded beside heaptrack, to note what its recording does not show: whether the process ran its
 * exit handlers, without which the last events are lost; whether it had children, which
 * heaptrack does not follow; and whether it made calls that heaptrack gets wrong. It comes after
 * heaptrack in the search order, and allocates nothing. */
#include "plugins/heaptrack/preload/witness.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static char path[PATH_MAX];
static pid_t witnessed;
static atomic_bool called_memalign, freed_by_realloc;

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

#define EXPORTED __attribute__((visibility("default")))
#define NEXT(function) ((__typeof__(&(function)))next_function(#function, &next))

static void *next_function(const char *name, void *_Atomic *known)
{
	if (!*known)
		*known = dlsym(RTLD_NEXT, name);
	return *known;
}

EXPORTED void *memalign(size_t alignment, size_t size)
{
	static void *_Atomic next;
	called_memalign = true;
	return NEXT(memalign)(alignment, size);
}

EXPORTED void *pvalloc(size_t size)
{
	static void *_Atomic next;
	called_memalign = true;
	return NEXT(pvalloc)(size);
}

EXPORTED void *realloc(void *block, size_t size)
{
	static void *_Atomic next;
	void *moved = NEXT(realloc)(block, size);
	if (block && !size && !moved)
		freed_by_realloc = true;
	return moved;
}

/* jemalloc, tcmalloc and mimalloc define it, and do not call malloc from it. */
static bool allocator_has_own_new(void)
{
	Dl_info of_new, of_malloc;
	return dladdr(dlsym(RTLD_DEFAULT, sizeof(size_t) == 8 ? "_Znwm" : "_Znwj"), &of_new) &&
	       dladdr(dlsym(RTLD_NEXT, "malloc"), &of_malloc) &&
	       of_new.dli_fbase == of_malloc.dli_fbase;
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
	if (allocator_has_own_new())
		note(WITNESS_OWN_NEW);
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
	if (called_memalign)
		note(WITNESS_MEMALIGN);
	if (freed_by_realloc)
		note(WITNESS_REALLOC_FREES);
	note(WITNESS_EXITED);
}
