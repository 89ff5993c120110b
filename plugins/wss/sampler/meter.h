/* One window over all of the workload's processes.
 *
 * A page takes its accessed bit with it when it is unmapped. So a process is also read just before
 * it gives memory back or ends, and counts with the largest of its readings. */
#ifndef PLUGINS_WSS_SAMPLER_METER_H
#define PLUGINS_WSS_SAMPLER_METER_H

#include "plugins/wss/sampler/process.h"

struct meter {
	int root;
	/* A process that keeps giving memory back is read again once it has grown by this share,
	 * or has run for this many times as long as its last reading took. */
	double reread_growth, reread_pause;

	bool is_open;
	struct metered *processes;
	int64_t cpu_ns; /* spent on this window */
	bool was_refused; /* ever, for some process */
};

/* `clear` may be false for a program that has only just started. */
void meter_open(struct meter *meter, bool clear);
/* Gives the sum over the processes, and how many they were. */
struct usage meter_close(struct meter *meter, size_t *count);
void meter_poll(struct meter *meter);

/* Each takes a thread that is stopped just before it does that. */
void meter_before_release(struct meter *meter, int task);
void meter_before_brk(struct meter *meter, int task, uint64_t end);
void meter_before_exec(struct meter *meter, int task);
void meter_before_exit(struct meter *meter, int task);

#endif
