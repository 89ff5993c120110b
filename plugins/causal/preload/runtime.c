#include "plugins/causal/preload/runtime.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "lib/stats/random.h"
#include "plugins/causal/preload/mappings.h"
#include "plugins/causal/preload/peers.h"
#include "plugins/causal/preload/sampler.h"
#include "plugins/causal/preload/time_account.h"
#include "plugins/causal/preload/walk.h"
#include "plugins/causal/preload/wrap.h"

#define USUAL_OVERSLEEP_NS (100 * NS_PER_US)
#define DITHER_EVERY_NS (12 * NS_PER_MS)
#define LONGEST_DITHER_NS (4 * NS_PER_MS)
#define ACCOUNT_EVERY_NS (20 * NS_PER_MS)
#define SHORTEST_WAIT_NS (2 * NS_PER_US) /* a call that is quicker did not wait */
enum { WAITS_PER_LOOK = 15 }; /* finding who ended a wait can take system calls */

struct thread {
	struct sampler sampler;
	struct stack_bounds stack;
	struct time_account account;
	struct sample last_sample;
	int64_t last_sample_cpu_ns;
	long blocks; /* voluntary context switches, when last looked at */
	uint64_t waits;
	int64_t wait_started_ns;
	int64_t overtime_ns; /* the part of this wait that has been credited as a pause */
	volatile sig_atomic_t is_in_wait; /* a sample clears it, as a wait can be jumped out of */
};

struct signal_sample {
	uint32_t periods;
	const void *context;
};

struct board *runtime_board;
INJECT_THREAD_LOCAL struct pacer runtime_pacer;
static INJECT_THREAD_LOCAL struct thread self;
static pthread_key_t exit_key;

static bool has_blocked(void)
{
	struct rusage usage = { 0 };
	getrusage(RUSAGE_THREAD, &usage);
	bool changed = usage.ru_nvcsw != self.blocks;
	self.blocks = usage.ru_nvcsw;
	return changed;
}

/* An exact pause spins through its end. One that a sample started must not: it would always eat the
 * start of the next period, which still counts in full. */
static int64_t pause_thread(int64_t ns, bool exactly)
{
	int64_t started = clock_monotonic_ns();
	int64_t asleep = exactly ? ns - USUAL_OVERSLEEP_NS : ns;
	if (asleep > 0) {
		struct timespec length = clock_timespec(asleep);
		syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &length, NULL);
		has_blocked();
		account_advance(&self.account, account_read_mark());
	}
	int64_t taken = clock_monotonic_ns() - started;
	self.account.explained_ns += taken;
	while (exactly && taken < ns && taken >= asleep)
		taken = clock_monotonic_ns() - started;
	return taken;
}

/* The time after the last sample goes where that one went, to the nearest period. */
static struct sample collect_remainder(struct board *board)
{
	int64_t left = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - self.last_sample_cpu_ns;
	int64_t periods = (left + board->period_ns / 2) / board->period_ns;
	struct sample sample = self.last_sample;
	if (periods < sample.periods)
		sample.periods = (uint32_t)periods;
	board->tally.samples += sample.periods;
	return sample;
}

/* A timer samples at the kernel's tick, and would see only one part of work that repeats at the
 * same pace. Pauses of random length move the program against the tick. */
static int64_t dither(struct board *board, int64_t now)
{
	int64_t due = board->dither_due_ns;
	if (!self.sampler.has_timer || board->selected == NO_LOCATION || now < due ||
	    !atomic_compare_exchange_strong(&board->dither_due_ns, &due, now + DITHER_EVERY_NS))
		return 0;
	return (int64_t)random_below(&(struct random){ (uint64_t)now }, LONGEST_DITHER_NS);
}

static struct sample collect(const void *signal)
{
	struct board *board = runtime_board;
	const struct signal_sample *taken = signal;
	if (!taken)
		return collect_remainder(board);
	if (board->closed)
		sampler_stop(&self.sampler);

	account_advance(&self.account, account_read_mark());
	int64_t started = self.account.mark.real_ns;
	struct sample sample = { .periods = taken->periods,
				 .dither_ns = dither(board, started),
				 .is_in_wait = self.is_in_wait };
	self.is_in_wait = false;
	if (!sample.is_in_wait && started - self.account.real_ns > ACCOUNT_EVERY_NS)
		account_report(&self.account, &board->tally);
	if (!walk_to_location(board, taken->context, self.stack, &sample.location))
		board->tally.unplaced_samples += sample.periods;
	self.account.explained_ns += clock_monotonic_ns() - started;
	self.last_sample = sample;
	self.last_sample_cpu_ns = self.account.mark.running_ns;
	return sample;
}

static void stop_sampler(void)
{
	sampler_stop(&self.sampler);
	if (!self.is_in_wait)
		account_report(&self.account, &runtime_board->tally);
}

static const struct pacer_calls calls = { collect, pause_thread, stop_sampler };

static bool take_signal(const siginfo_t *info, const void *context)
{
	struct signal_sample sample = { sampler_periods(info), context };
	if (!sample.periods)
		return false;
	int saved_errno = errno;
	runtime_board->tally.samples += sample.periods;
	pacer_process(&runtime_pacer, &sample);
	errno = saved_errno;
	return true;
}

static void pause_sampler(bool paused)
{
	sampler_stop(&self.sampler);
	if (!paused && runtime_pacer.board)
		sampler_start(&self.sampler, runtime_board);
}

static const struct sampling_calls signal_calls = { take_signal, pause_sampler };

static void excuse_unfinished_wait(void)
{
	pacer_excuse(&runtime_pacer,
		     clock_monotonic_ns() - self.wait_started_ns - self.overtime_ns);
}

/* A signal handler that interrupts a wait can call a wrapper before that wait has ended. */
static void excuse_if_interrupted(void)
{
	if (self.is_in_wait && runtime_was_signalled(self.wait_started_ns, EINTR))
		excuse_unfinished_wait();
}

void runtime_settle(void)
{
	excuse_if_interrupted();
	pacer_settle(&runtime_pacer);
}

static int64_t begin_wait(void (*prepare)(struct pacer *pacer))
{
	if (!pacer_is_ready(&runtime_pacer))
		return 0;
	excuse_if_interrupted();
	prepare(&runtime_pacer);
	self.wait_started_ns = clock_monotonic_ns();
	self.overtime_ns = 0;
	self.is_in_wait = true;
	return self.wait_started_ns;
}

int64_t runtime_before_block(void)
{
	return begin_wait(pacer_settle);
}

int64_t runtime_before_idling(void)
{
	return begin_wait(pacer_defer);
}

/* The last of the debt is left to an exact pause. */
bool runtime_wants_overtime(struct overtime *overtime, bool timed_out)
{
	if (!overtime->started_ns && !(timed_out && pacer_owes(&runtime_pacer)))
		return false;
	int64_t now = clock_monotonic_ns();
	int64_t served_ns = overtime->started_ns ? now - overtime->started_ns : 0;
	/* Beyond its length, a round that was cut short was only slow to wake. */
	if (!timed_out && served_ns > overtime->length_ns)
		served_ns = overtime->length_ns;
	int64_t owed_ns = pacer_credit(&runtime_pacer, served_ns);
	self.overtime_ns += served_ns;
	if (!overtime->started_ns)
		overtime->last_ns = now + PAYMENT_LIMIT * owed_ns;
	if (!timed_out || owed_ns < 2 * USUAL_OVERSLEEP_NS || now > overtime->last_ns)
		return false;
	self.is_in_wait = true;
	overtime->started_ns = now;
	overtime->length_ns =
		owed_ns > LONGEST_PAUSE_NS ? LONGEST_PAUSE_NS : owed_ns - USUAL_OVERSLEEP_NS;
	overtime->length = clock_timespec(overtime->length_ns);
	return true;
}

bool runtime_needs_waker(int64_t since_ns)
{
	if (since_ns && (self.waits + 1) % WAITS_PER_LOOK == 0 &&
	    clock_monotonic_ns() - since_ns > SHORTEST_WAIT_NS)
		return true;
	return pacer_owes(&runtime_pacer) && has_blocked();
}

void runtime_before_signal(void)
{
	runtime_settle();
	if (runtime_board)
		runtime_board->signalled_ns = clock_monotonic_ns();
}

bool runtime_was_signalled(int64_t since_ns, int error_number)
{
	return error_number == EINTR && runtime_board->signalled_ns >= since_ns;
}

void runtime_after_block(int64_t since_ns, bool woken_from_inside)
{
	sampling_signal_resume();
	if (!since_ns)
		return;
	int64_t waited_ns = clock_monotonic_ns() - since_ns;
	self.account.explained_ns += waited_ns;
	if (waited_ns > SHORTEST_WAIT_NS && ++self.waits % WAITS_PER_LOOK == 0 && woken_from_inside)
		runtime_board->tally.handovers += WAITS_PER_LOOK;
	if (woken_from_inside)
		pacer_excuse(&runtime_pacer, waited_ns - self.overtime_ns);
	if (!woken_from_inside || runtime_pacer.deferred_ns)
		pacer_settle(&runtime_pacer);
	self.is_in_wait = false;
}

static void start_sampling(int64_t inherited_ns)
{
	sampler_start(&self.sampler, runtime_board);
	account_start(&self.account);
	pacer_open(&runtime_pacer, runtime_board, &calls, inherited_ns);
	sampling_signal_adopt_thread();
}

void runtime_adopt_thread(int64_t inherited_ns)
{
	pthread_attr_t attributes;
	if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
		void *low;
		size_t size;
		if (pthread_attr_getstack(&attributes, &low, &size) == 0)
			self.stack = (struct stack_bounds){ (uintptr_t)low, (uintptr_t)low + size };
		pthread_attr_destroy(&attributes);
	}
	pthread_setspecific(exit_key, &self);
	start_sampling(inherited_ns);
}

/* Its end wakes whoever joins the thread or waits for the process. */
static void end_thread(void *unused)
{
	if (self.is_in_wait) /* another thread cancelled it */
		excuse_unfinished_wait();
	runtime_settle();
	pacer_close(&runtime_pacer);
}

/* A child inherits neither the event's mapping nor the timer. */
static void restart_in_child(void)
{
	int saved_errno = errno;
	mappings_after_fork();
	peers_add_process();
	self = (struct thread){ .stack = self.stack };
	if (runtime_pacer.board)
		start_sampling(runtime_pacer.local_ns);
	errno = saved_errno;
}

static struct board *attach(const char *path)
{
	int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
	if (fd < 0)
		return NULL;
	struct stat status;
	struct board *board = MAP_FAILED;
	if (fstat(fd, &status) == 0 && status.st_size == sizeof *board)
		board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	syscall(SYS_close, fd);
	return board == MAP_FAILED ? NULL : board;
}

__attribute__((constructor)) void runtime_start(void)
{
	static atomic_flag started = ATOMIC_FLAG_INIT;
	if (atomic_flag_test_and_set(&started))
		return;
	int saved_errno = errno;
	wrap_find_all();
	struct board *board = attach(getenv(BOARD_VARIABLE));
	if (board && pthread_key_create(&exit_key, end_thread) == 0) {
		runtime_board = board;
		board->tally.processes++;
		peers_add_process();
		sampling_signal_install(&signal_calls);
		pthread_atfork(runtime_settle, NULL, restart_in_child);
		runtime_adopt_thread(board->delay_ns);
	}
	errno = saved_errno;
}

__attribute__((destructor)) static void end_process(void)
{
	end_thread(NULL);
	runtime_before_signal(); /* the parent's SIGCHLD */
}
