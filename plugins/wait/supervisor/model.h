/* What the supervisor believes about the workload's threads.
 *
 * Evidence comes from several sources with their own delays: the sampler, switch records, polling,
 * probes and wrapped calls. Each only adds timed events to one queue. Once a tick, the events up
 * to a moment that every source has reached are applied in order of time, and each interval that
 * ends is written to the log. So the model is always a little behind the workload, and whatever
 * is read from a live thread goes through the queue too, to meet the wait that it belongs to. */
#ifndef PLUGINS_WAIT_SUPERVISOR_MODEL_H
#define PLUGINS_WAIT_SUPERVISOR_MODEL_H

#include "plugins/wait/preload/channel.h"
#include "plugins/wait/supervisor/descriptors.h"
#include "plugins/wait/supervisor/recorder.h"
#include "plugins/wait/supervisor/task_files.h"

enum { OBJECT_BYTES = 56 }; /* no lock or condition is larger */

/* Who can end a wait. */
struct wakers {
	bool own_threads; /* other threads of the same process */
	bool any_thread; /* of the whole workload */
	bool children; /* by ending */
	bool outside;
	int tid; /* just this thread or child, by ending; or 0 */
	struct channel_end *ends; /* whoever holds one of these */
	size_t end_count;
};

/* What was read from a blocked thread. */
struct probe {
	enum wait_kind kind;
	char *name;
	uint64_t futex;
	bool is_vfork;
	int64_t timeout_ns, deadline; /* from the start of the wait, or absolute; 0 if none */
	struct wakers wakers;
	uint32_t stack;
	struct schedule_counts counts;
	int64_t time, gap_ns; /* when it was read, and how long after the tick before */
};

/* A wrapped call that a thread is in. */
struct wrapped_call {
	int64_t start; /* 0 outside one */
	enum wait_kind kind;
	uint64_t object, mutex;
	uint32_t cause, stack;
};

/* The kernel's word that a thread was woken. */
struct waking {
	int64_t time;
	struct task *by; /* the thread that was on the CPU, if it is the workload's */
	enum { FROM_THREAD, FROM_SOFT_INTERRUPT, FROM_INTERRUPT } context;
};

struct release {
	uint64_t object;
	int64_t time;
	struct task *by;
	uint32_t stack;
};

struct program {
	int pid;
	uint32_t number;
	struct program *parent;
	struct task *main, *last; /* `last` ended it */
	struct program *ended_child; /* the latest, until a wait for a child is charged to it */
	const struct task *woke; /* a thread whose wait has been charged to its end */
	int64_t ended; /* 0 while it lives */
	size_t live_tasks;
	bool has_execed, wants_command;
	struct space *space; /* the sampler's, or own_space */
	struct space own_space;
	int64_t maps_read, last_ran, last_searched;
	uint64_t image; /* changes with an exec */
	struct descriptors descriptors;
	struct object_name *names;
};

struct polled {
	int64_t time;
	struct schedule_counts counts, added; /* at the latest look, and since the one before */
	enum sighting sighting;
	bool was_blocked, has_moved;
	struct probe *probe; /* until its event is added */
	int64_t ahead_ns; /* counted as awake, but not yet in the kernel's counts */
	int64_t delay_ns; /* in the kernel's counts, but not yet counted as waiting for a CPU */
	int64_t voluntary; /* switches, or -1 */
	int64_t awake_at; /* by its first message in this gap */
	int64_t last_message;
	bool has_begun_wait; /* with that message */
	int64_t created_at; /* a thread, by its own message */
	uint64_t polls;
};

struct task {
	int tid;
	uint32_t number;
	struct program *program;
	enum thread_state state;
	int64_t since;
	int64_t last_ran; /* INT64_MAX while it runs */
	int64_t got_cpu,
		ran_before; /* when its latest time on a CPU began, and the one before ended */
	const struct task *woken_by; /* the latest time, or NULL */
	int64_t woken;
	struct {
		int64_t count, changed;
	} transfers[2]; /* its reads and its writes, when they were last looked at */
	struct task *prev, *next; /* in the model's `running` or `idle` */
	struct task *child; /* the latest process that it started */

	/* Of the wait that it is in. */
	struct probe *probe;
	bool was_probed;
	const struct probe *new_probe; /* in the queue */
	int64_t seen_blocked, seen_runnable;
	uint32_t held;
	struct waking waking;
	struct wrapped_call call;

	struct probe *last_probe; /* of an earlier wait */
	uint32_t last_expired; /* the stack of the latest wait that ran out its time */
	uint32_t last_sample; /* the stack, since the thread last woke */
	uint32_t holding;
	int64_t holding_until;
	uint32_t whole_stack, stack_bytes; /* of its latest probe */
	struct task_files files;
	struct polled polled;
	UT_hash_handle hh;
};

enum change {
	CHANGE_START,
	CHANGE_EXEC,
	CHANGE_RENAME,
	CHANGE_EXIT,
	CHANGE_STATE,
	CHANGE_WAKING,
	CHANGE_SAMPLE,
	CHANGE_CALL,
	CHANGE_PROBE, /* without a probe: the thread was found runnable */
	CHANGE_HOLDING,
};

struct timed_event {
	int64_t time;
	uint64_t order;
	enum change change;
	int tid;
	union {
		struct {
			int pid, creator;
			struct space *space;
			char name[16];
		} task;
		enum thread_state state;
		struct {
			int by, context;
		} waking;
		struct {
			uint32_t stack, weight;
		} sample;
		struct call_message call;
		struct probe *probe;
		struct {
			uint32_t lock;
			bool is_in_wait; /* still the one in which it was last probed */
		} holding;
	};
};

struct model {
	struct recorder recorder;
	struct modules *modules;
	struct task *live; /* by tid */
	struct task *running, *idle; /* `idle` is in order of last_ran, the latest first */
	struct task **tasks;
	struct program **programs, *root;
	struct timed_event *queue;
	size_t task_count, program_count, queued, queue_capacity;
	uint64_t order;
	int64_t now; /* events up to here have been applied */
	int64_t gap_ns; /* between the last two ticks */
	bool is_polled; /* so times are known only to within a tick */
	bool has_wakings; /* all of them, from the kernel */
	struct task *last_exit; /* that has been applied */
	int64_t latest_exit; /* that has been queued */
	struct release releases[1 << CALLS_WAITER_BITS];
};

/* Gives the event, whose remaining members the caller fills in at once. */
struct timed_event *model_add(struct model *model, enum change change, int tid, int64_t time);
void model_advance(struct model *model, int64_t time);
/* Ends every interval. */
void model_finish(struct model *model, int64_t time);
void model_free(struct model *model);

/* Without perf events nothing reports mappings, so they are read when they may have changed, and
 * sooner if an address was not found in them. */
void model_refresh_maps(struct task *task, bool is_suspect);

/* The live one, or NULL. */
static inline struct task *model_task(const struct model *model, int tid)
{
	struct task *task;
	HASH_FIND_INT(model->live, &tid, task);
	return task;
}

static inline struct release *model_release(struct model *model, const struct task *task,
					    uint64_t object)
{
	return &model->releases[call_hash(object + task->program->pid)];
}

#endif
