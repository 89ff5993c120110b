/* One window over all of the workload's processes.
 *
 * A page takes its accessed bit with it when it is unmapped. So a process is also read just before
 * it gives memory back or ends, and counts with the largest of its readings. It tells of those
 * moments through the preloaded library, or under ptrace is stopped at them. One that does neither
 * is polled. What may still have gone unread is estimated, so that the lane can say so. */
#ifndef PLUGINS_WSS_SAMPLER_METER_H
#define PLUGINS_WSS_SAMPLER_METER_H

#include "plugins/wss/marks/protocol.h"
#include "plugins/wss/sampler/overlap.h"

struct meter {
	int root;
	bool is_attached; /* so the root is no child of the sampler */
	bool is_traced; /* no release escapes */
	bool clearing_causes_faults;
	int64_t launch_faults; /* the root's, before it became the workload */
	/* A process that keeps giving memory back is read again once it has grown by this share,
	 * or has run for this many times as long as its last reading took. */
	double reread_growth, reread_pause;

	bool is_open, was_cleared;
	struct metered *processes;
	int64_t cpu_ns; /* spent on this window */
	int64_t next_search_ns; /* for unwritten memory */
	/* The latest to tell of their exit, which may still be there when the next window opens. */
	int exiting[64];
	size_t exit_count;
	bool was_refused; /* ever, for some process */
};

/* The sizes are in bytes. */
struct window {
	size_t processes;
	struct touched touched;
	int64_t transparent_huge, hugetlb;
	int64_t unseen; /* an estimate of what was released before it could be read */
	int64_t possibly_unseen; /* the most that the page faults leave room for */
	int64_t unwritten; /* the most that any process had read without writing it */
};

/* `clear` may be false for a program that has only just started. */
void meter_open(struct meter *meter, bool clear);
/* `is_last` says that the workload has ended. */
struct window meter_close(struct meter *meter, bool is_last);
/* Reads the processes that tell of nothing; or all, since any of them may be killed. */
void meter_poll(struct meter *meter, bool all);

/* Each takes a thread that waits just before it does that. The first gives the time and the growth
 * before which the meter has no use for another release. */
struct wss_reply meter_before_release(struct meter *meter, int task);
void meter_before_fork(struct meter *meter, int task);
void meter_before_exec(struct meter *meter, int task);
void meter_before_exit(struct meter *meter, int task, bool of_whole_process);

#endif
