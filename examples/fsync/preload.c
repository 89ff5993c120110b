/* Loaded into every process of the workload. It appends a line to one file for each call of fsync:
 *
 *     PID TID BEGIN_NS END_NS MAPS_FILE RETURN_ADDRESS...
 *
 * It runs inside a stranger's program, so it keeps errno, and holds no descriptor between calls. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { DEPTH = 64, PATH_BYTES = 4096 };

static char calls_path[PATH_BYTES], maps_name[64];

static long long now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* One write, so that the lines of threads and processes do not mix. */
static void append(const char *path, const char *bytes, size_t length)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
	if (fd < 0 || write(fd, bytes, length) != (ssize_t)length)
		perror(path);
	if (fd >= 0)
		close(fd);
}

/* Addresses mean nothing without the mappings, so each program saves its own as it starts. */
__attribute__((constructor)) static void start(void)
{
	const char *folder = getenv("FSYNC_LANE_FOLDER");
	if (!folder)
		return;
	char path[PATH_BYTES], chunk[4096];
	snprintf(maps_name, sizeof maps_name, "%d-%lld.maps", (int)getpid(), now_ns());
	snprintf(path, sizeof path, "%s/%s", folder, maps_name);
	int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
	for (ssize_t got; maps >= 0 && (got = read(maps, chunk, sizeof chunk)) > 0;)
		append(path, chunk, (size_t)got);
	if (maps >= 0)
		close(maps);
	snprintf(calls_path, sizeof calls_path, "%s/calls", folder);
	append(calls_path, "start\n", 6);
}

int fsync(int fd)
{
	long long begin_ns = now_ns();
	int result = (int)syscall(SYS_fsync, fd), saved_errno = errno;
	long long end_ns = now_ns();
	if (!calls_path[0])
		return result;

	void *addresses[DEPTH + 1];
	char line[256 + 20 * DEPTH];
	int depth = backtrace(addresses, DEPTH + 1);
	int length = sprintf(line, "%d %ld %lld %lld %s", (int)getpid(), syscall(SYS_gettid),
			     begin_ns, end_ns, maps_name);
	for (int i = 1; i < depth; i++) /* the first is this function */
		length += sprintf(line + length, " %p", addresses[i]);
	line[length++] = '\n';
	append(calls_path, line, (size_t)length);
	errno = saved_errno;
	return result;
}
