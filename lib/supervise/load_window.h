/* For a server under a `load`: when the load began and ended, as the core tells a live supervisor.
 * A window that was never opened holds all of time. */
#ifndef LIB_SUPERVISE_LOAD_WINDOW_H
#define LIB_SUPERVISE_LOAD_WINDOW_H

#include <stdint.h>

#include "lib/base/error.h"

/* Starts zeroed. It lasts until the process ends. */
struct load_window {
	const _Atomic int64_t *times; /* the begin and the end on CLOCK_MONOTONIC; 0 until then */
	int change_fd;
};

enum load_phase { LOAD_AWAITED, LOAD_RUNNING, LOAD_OVER };

/* `path` is the fact "load_window_path". */
bool load_window_open(struct load_window *window, const char *path, struct error *error);
enum load_phase load_window_phase(const struct load_window *window, int64_t time);
/* How much of a span that has ended lies within the window. */
int64_t load_window_overlap(const struct load_window *window, int64_t from, int64_t to);
/* Until the window changes, `wake_fd` is readable, or some time has passed. */
void load_window_wait(const struct load_window *window, int wake_fd);

#endif
