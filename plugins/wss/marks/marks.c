/* wss-marks.so: preloaded, it receives the region marks of <profrun/mark.h>. All that it touches
 * after a region has begun counts in it, so it prepares at load time and is bound at once. */
#include <profrun/mark.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#ifdef WSS_TOOL_PLATFORM
#include <valgrind/valgrind.h>
#endif

#include "lib/inject/inject.h"
#include "plugins/wss/marks/protocol.h"

static struct sockaddr_un sampler = { AF_UNIX };
static socklen_t sampler_length;
static const char *only_region;

__attribute__((constructor)) static void read_environment(void)
{
	const char *name = getenv(WSS_SOCKET_VARIABLE);
	size_t length = name ? strlen(name) : 0;
	if (length && length < sizeof sampler.sun_path - 1) {
		memcpy(sampler.sun_path + 1, name, length + 1);
		sampler_length = offsetof(struct sockaddr_un, sun_path) + 1 + length;
	}
	only_region = getenv(WSS_REGION_VARIABLE);
}

/* No descriptor is kept, so a program may close or reuse any. Raw calls are no cancellation
 * points. */
static void tell_sampler(char mark)
{
	int saved = errno;
	long fd = syscall(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd >= 0) {
		if (TEMP_FAILURE_RETRY(syscall(SYS_connect, fd, &sampler, sampler_length)) == 0 &&
		    syscall(SYS_sendto, fd, &mark, 1, MSG_NOSIGNAL, NULL, 0) == 1)
			TEMP_FAILURE_RETRY(syscall(SYS_read, fd, &mark, 1));
		syscall(SYS_close, fd);
	}
	errno = saved;
}

INJECT_EXPORT profrun_mark_hook profrun_mark_v1;

void profrun_mark_v1(unsigned kind, const char *name, const void *heap, const void *block,
		     size_t size)
{
	if (kind != PROFRUN_MARK_REGION_BEGIN && kind != PROFRUN_MARK_REGION_END)
		return;
	if (only_region && (!name || strcmp(name, only_region) != 0))
		return;
	char mark = kind == PROFRUN_MARK_REGION_BEGIN ? WSS_MARK_BEGIN : WSS_MARK_END;
#ifdef WSS_TOOL_PLATFORM
	VALGRIND_DO_CLIENT_REQUEST_STMT(VG_USERREQ_TOOL_BASE('W', 'S'), mark, 0, 0, 0, 0);
#endif
	if (sampler_length)
		tell_sampler(mark);
}
