/* For a server under a `load`: when the load began and ended, as the core tells a live supervisor.
 * A window that was never opened holds all of time. */
#ifndef LIB_SUPERVISE_LOAD_WINDOW_H
#define LIB_SUPERVISE_LOAD_WINDOW_H

#include <stdint.h>

#include "lib/base/error.h"

/* Starts zeroed. It lasts until the process ends. */
struct load_window {
	const _Atomic int64_t *times; /* the begin and the end on CLOCK_MONOTONIC; 0 until then */
	int change_fd, fd;
};

enum load_phase { LOAD_AWAITED, LOAD_RUNNING, LOAD_OVER };

/* `path` is the fact "load_window_path". */
bool load_window_open(struct load_window *window, const char *path, struct error *error);
/* For a supervisor that must act at each end of the window, since on a busy machine it may wake
 * late. The core then starts the load, and stops the server, only once it has acknowledged that
 * phase. It holds a lock on the byte of the file that has the phase's number. */
void load_window_hold(const struct load_window *window);
void load_window_acknowledge(const struct load_window *window, enum load_phase phase);
/* The core's side. It gives up after a few seconds. */
void load_window_await_acknowledgement(int fd, enum load_phase phase);

enum load_phase load_window_phase(const struct load_window *window, int64_t time);
/* How much of a span that has ended lies within the window. */
int64_t load_window_overlap(const struct load_window *window, int64_t from, int64_t to);
/* Until the window changes, `wake_fd` is readable, or some time has passed. */
void load_window_wait(const struct load_window *window, int wake_fd);

#endif
