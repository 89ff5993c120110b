#include "plugins/wss/marks/client.h"

#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "lib/base/clock.h"
#include "lib/inject/inject.h"

/* Counting the page faults takes at most this share of a thread's time. */
enum { REST_PER_COUNT = 100 };

static struct sockaddr_un sampler = { AF_UNIX };
static socklen_t sampler_length;
static _Atomic int64_t quiet_until_ns, quiet_faults, faults_when_told, next_count_ns;

__attribute__((constructor)) static void find_sampler(void)
{
	const char *name = getenv(WSS_SOCKET_VARIABLE);
	size_t length = name ? strlen(name) : 0;
	if (length && length < sizeof sampler.sun_path - 1) {
		memcpy(sampler.sun_path + 1, name, length + 1);
		sampler_length = offsetof(struct sockaddr_un, sun_path) + 1 + length;
	}
}

static int64_t count_faults(void)
{
	struct rusage usage = { 0 };
	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_minflt + usage.ru_majflt;
}

/* Raw calls are no cancellation points. */
static bool exchange(long fd, char message, struct wss_reply *reply)
{
	long result;
	do
		result = syscall(SYS_connect, fd, &sampler, sampler_length);
	while (result < 0 && errno == EINTR);
	if (result < 0 || syscall(SYS_sendto, fd, &message, 1, MSG_NOSIGNAL, NULL, 0) != 1)
		return false;
	do
		result = syscall(SYS_read, fd, reply, sizeof *reply);
	while (result < 0 && errno == EINTR);
	return result == sizeof *reply;
}

/* No descriptor is kept, so a program may close or reuse any. */
void client_tell(char message)
{
	if (!sampler_length)
		return;
	int saved = errno;
	struct wss_reply reply;
	long fd = syscall(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || !exchange(fd, message, &reply))
		reply = (struct wss_reply){ clock_monotonic_ns() + NS_PER_S, INT64_MAX };
	if (fd >= 0)
		syscall(SYS_close, fd);
	quiet_until_ns = reply.quiet_until_ns;
	quiet_faults = reply.quiet_faults;
	next_count_ns = 0;
	if (message == WSS_BEFORE_RELEASE)
		faults_when_told = count_faults();
	errno = saved;
}

/* A forked child's count starts again from 0. */
static bool has_grown(int64_t now)
{
	if (quiet_faults == INT64_MAX || now < next_count_ns)
		return false;
	int64_t faults = count_faults() - faults_when_told;
	next_count_ns = now + (clock_monotonic_ns() - now) * REST_PER_COUNT;
	return faults < 0 || faults > quiet_faults;
}

void client_tell_of_release(void)
{
	int64_t now = clock_monotonic_ns();
	if (sampler_length && (now >= quiet_until_ns || has_grown(now)))
		client_tell(WSS_BEFORE_RELEASE);
}
