#include "lib/supervise/load_window.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/mman.h>

#include "lib/base/clock.h"

enum { BEGIN, END, TIME_COUNT };

bool load_window_open(struct load_window *window, const char *path, struct error *error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	void *times = mmap(NULL, TIME_COUNT * sizeof(int64_t), PROT_READ, MAP_SHARED, fd, 0);
	if (times == MAP_FAILED) {
		error_format_errno(error, "cannot read %s", path);
		cleanup_close(&fd);
		return false;
	}
	*window = (struct load_window){ times, inotify_init1(IN_CLOEXEC | IN_NONBLOCK), fd };
	if (window->change_fd >= 0 && inotify_add_watch(window->change_fd, path, IN_MODIFY) < 0) {
		close(window->change_fd);
		window->change_fd = -1;
	}
	return true;
}

void load_window_hold(const struct load_window *window)
{
	struct flock lock = { .l_type = F_RDLCK, .l_len = LOAD_OVER + 1 };
	if (window->times)
		fcntl(window->fd, F_OFD_SETLK, &lock);
}

void load_window_acknowledge(const struct load_window *window, enum load_phase phase)
{
	struct flock lock = { .l_type = F_UNLCK, .l_len = phase + 1 };
	if (window->times)
		fcntl(window->fd, F_OFD_SETLK, &lock);
}

void load_window_await_acknowledgement(int fd, enum load_phase phase)
{
	for (int64_t deadline = clock_monotonic_ns() + 5 * NS_PER_S;
	     clock_monotonic_ns() < deadline;
	     nanosleep(&(struct timespec){ .tv_nsec = 100 * NS_PER_US }, NULL)) {
		struct flock lock = { .l_type = F_WRLCK, .l_start = phase, .l_len = 1 };
		if (fcntl(fd, F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK)
			return;
	}
}

enum load_phase load_window_phase(const struct load_window *window, int64_t time)
{
	if (!window->times)
		return LOAD_RUNNING;
	if (!window->times[BEGIN] || time < window->times[BEGIN])
		return LOAD_AWAITED;
	return window->times[END] && time >= window->times[END] ? LOAD_OVER : LOAD_RUNNING;
}

int64_t load_window_overlap(const struct load_window *window, int64_t from, int64_t to)
{
	if (load_window_phase(window, from) == LOAD_AWAITED)
		from = window->times[BEGIN] ? window->times[BEGIN] : to;
	if (load_window_phase(window, to) == LOAD_OVER)
		to = window->times[END];
	return to > from ? to - from : 0;
}

/* A user may have only so many inotify instances. */
void load_window_wait(const struct load_window *window, int wake_fd)
{
	struct pollfd watched[] = { { window->change_fd, POLLIN }, { wake_fd, POLLIN } };
	struct inotify_event change;
	poll(watched, COUNT_OF(watched), window->change_fd < 0 ? 1 : 100);
	while (read(window->change_fd, &change, sizeof change) > 0)
		continue;
}
