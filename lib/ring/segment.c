#include "lib/ring/segment.h"

#include <limits.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/syscall.h>

#include "lib/base/clock.h"
#include "lib/base/text.h"

#define CALIBRATION_NS (2 * NS_PER_MS)

/* The kernel uses the counter only after finding it steady, and the same on every core. */
static bool tsc_is_reliable(void)
{
#ifdef __x86_64__
	char name[32];
	AUTO_FCLOSE FILE *file =
		fopen("/sys/devices/system/clocksource/clocksource0/current_clocksource", "re");
	return file && fgets(name, sizeof name, file) && str_equal(name, "tsc\n");
#else
	return false;
#endif
}

/* The tightest of several tries, since any one may be interrupted. */
static struct clock_pair read_both_clocks(const struct ring_settings *settings)
{
	struct clock_pair best = { 0 };
	uint64_t tightest = UINT64_MAX;
	for (int i = 0; i < 16; i++) {
		uint64_t before = ring_now(settings);
		int64_t ns = clock_read_ns(CLOCK_MONOTONIC);
		uint64_t gap = ring_now(settings) - before;
		if (gap < tightest) {
			tightest = gap;
			best = (struct clock_pair){ before + gap / 2, ns };
		}
	}
	return best;
}

static void *create_memory(size_t size, int *id, struct error *error)
{
	*id = shmget(IPC_PRIVATE, size, IPC_CREAT | SHM_NORESERVE | 0600);
	void *memory = *id < 0 ? (void *)-1 : shmat(*id, NULL, 0);
	if (memory == (void *)-1)
		error_format_errno(error,
				   "cannot get %zu bytes of System V shared memory (lower "
				   "max_threads, or see kernel.shmmax)",
				   size);
	shmctl(*id, IPC_RMID, NULL);
	return memory == (void *)-1 ? NULL : memory;
}

bool segment_create(struct segment *segment, struct ring_settings settings, struct error *error)
{
	settings.use_tsc = settings.use_tsc && tsc_is_reliable();
	*segment = (struct segment){ .settings = settings, .ns_per_tick_q32 = UINT64_C(1) << 32 };
	struct ring *ring = segment->ring =
		create_memory(ring_size(&settings), &segment->id, error);
	size_t overflow_bytes =
		(ring_window_count(&settings) - 1) * RING_WINDOW_BYTES + (size_t)getpagesize();
	if (!ring ||
	    !(segment->overflow = create_memory(overflow_bytes, &ring->overflow_id, error)))
		return false;
	ring->magic = RING_MAGIC;
	ring->settings = settings;
	ring_lock_for_life(&ring->supervisor);
	segment->created = read_both_clocks(&settings);
	return true;
}

void segment_calibrate(struct segment *segment)
{
	if (!segment->settings.use_tsc)
		return;
	int64_t left = segment->created.ns + CALIBRATION_NS - clock_monotonic_ns();
	if (left > 0)
		nanosleep(&(struct timespec){ .tv_nsec = left }, NULL);
	struct clock_pair now = read_both_clocks(&segment->settings);
	segment->ns_per_tick_q32 = (uint64_t)(0x1p32 * (double)(now.ns - segment->created.ns) /
					      (double)(now.ticks - segment->created.ticks));
}

uint64_t segment_ticks(const struct segment *segment, int64_t duration_ns)
{
	return (uint64_t)(0x1p32 * (double)duration_ns / (double)segment->ns_per_tick_q32);
}

void segment_sleep(const struct segment *segment, int64_t ns)
{
	struct timespec timeout = clock_timespec(ns);
	if (ns > 0)
		syscall(SYS_futex, &segment->ring->wanted, FUTEX_WAIT, false, &timeout, NULL, 0);
	segment->ring->wanted = false;
}

void segment_answer(_Atomic uint32_t *word, uint32_t value)
{
	*word = value;
	syscall(SYS_futex, word, FUTEX_WAKE, 1, NULL, NULL, 0);
}

void segment_wake_writers(const struct segment *segment)
{
	struct ring *ring = segment->ring;
	ring->round++;
	if (atomic_exchange(&ring->waiting, false))
		syscall(SYS_futex, &ring->round, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void segment_close(const struct segment *segment)
{
	segment->ring->closed = true;
	segment_wake_writers(segment);
}
