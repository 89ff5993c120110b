/* Watches a tree of processes from outside, and hands timed samples, context switches and task
 * events to a sink.
 *
 * There are two sources. Perf events need nothing of the program. Where they are denied, a library
 * that the lane preloads (TIMER_LIBRARY) samples on CPU timers; it reports no switches or exits,
 * and a thread becomes known with its first sample. Both deliver registers and a copy of the stack,
 * which is unwound here at once, against the process's mappings of that moment. No sample is kept:
 * sums are the sink's business. The sink is called on the caller's thread.
 *
 *     struct sampler *sampler = sampler_new(&settings, &sink);
 *     supervise_start(&target, ...);                      or supervise_attach
 *     sampler_watch(sampler, &target);
 *     supervise_release(&target);
 *     while (!sampler_poll(sampler, &target, timeout_ns))
 *             ...;
 *     sampler_stop(sampler);
 */
#ifndef LIB_SAMPLER_SAMPLER_H
#define LIB_SAMPLER_SAMPLER_H

#include "lib/perfevent/names.h"
#include "lib/sampler/tasks.h"
#include "lib/supervise/load_window.h"
#include "lib/supervise/supervise.h"

struct sampler_settings {
	struct event event;
	int64_t frequency;
	int64_t period; /* in the event's unit, or 0 to aim at `frequency` */
	int64_t stack_bytes; /* a multiple of 8, up to STACK_BYTES_LIMIT */
	bool kernel; /* sample time in the kernel too, if that is allowed */
	bool switches; /* report each thread's changes of state */
	bool timers; /* use the preloaded library, and not perf events */
	bool adapts; /* change a clock's rate as rate.h says; `switches` may then end early */
	bool expects_short_tasks; /* as an earlier execution had */
	bool kernel_stacks; /* give the kernel's frames, where they can be named */
	const struct load_window *window; /* samples and times outside it are left out; or NULL */
	const char *copies_folder; /* see lib/symbol/module_store.h; or NULL */
	const char *kernel_map_path; /* see lib/unwind/kernel_map.h; or NULL */
};

/* Complete after sampler_stop. */
struct sampler_outcome {
	char *failure; /* why nothing was sampled, in whole sentences; or NULL */
	bool kernel; /* time in the kernel was sampled */
	int64_t buffer_bytes, lost_samples, throttles;
	int64_t lost_records; /* of mappings, tasks and switches */
	bool switched_often; /* so the rate was lowered, and switches were no longer reported */
	/* The threads and processes that ended, but for the first, and the sum of their first
	 * periods, in which no sample could fall. Only for a clock. */
	int64_t ended_tasks, first_periods_ns;
};

struct sampler {
	struct sampler_settings settings;
	struct sink sink;
	struct sampler_outcome outcome;
	struct tasks tasks;
	struct modules modules;

	const struct source_type *type;
	void *source; /* NULL after a failure */
	struct module *kernel, *unknown;
	struct call_stack stack;
};

/* Call it before the workload is started, which for timers must inherit a variable. */
struct sampler *sampler_new(const struct sampler_settings *settings, const struct sink *sink);
/* If sampling cannot start, this sets the outcome's `failure`, and the workload can still run. */
void sampler_watch(struct sampler *sampler, const struct supervised *target);
/* Waits for up to that long, and less if buffers fill, and then gives the sink what has happened.
 * True once the target has ended. */
bool sampler_poll(struct sampler *sampler, struct supervised *target, int64_t timeout_ns);
/* Gives the sink the rest, and names generated and kernel code. */
void sampler_stop(struct sampler *sampler);
/* It first copies the modules that their paths no longer give. */
void sampler_free(struct sampler *sampler);

#endif
