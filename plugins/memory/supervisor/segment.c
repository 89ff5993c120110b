#include "plugins/memory/supervisor/segment.h"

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
		int64_t ns = clock_read_ns(CLOCK_MONOTONIC_RAW);
		uint64_t gap = ring_now(settings) - before;
		if (gap < tightest) {
			tightest = gap;
			best = (struct clock_pair){ before + gap / 2, ns };
		}
	}
	return best;
}

bool segment_create(struct segment *segment, struct ring_settings settings, struct error *error)
{
	settings.use_tsc = !settings.portable && tsc_is_reliable();
	int id = shmget(IPC_PRIVATE, ring_size(&settings), IPC_CREAT | SHM_NORESERVE | 0600);
	struct ring *ring = id < 0 ? (void *)-1 : shmat(id, NULL, 0);
	if (ring == (void *)-1)
		error_format_errno(error,
				   "cannot get %zu bytes of System V shared memory (lower "
				   "max_threads, or see kernel.shmmax)",
				   ring_size(&settings));
	shmctl(id, IPC_RMID, NULL);
	if (ring == (void *)-1)
		return false;
	ring->magic = RING_MAGIC;
	ring->settings = settings;
	ring_hold(&ring->supervisor);
	*segment = (struct segment){ ring, settings, id, read_both_clocks(&settings) };
	return true;
}

struct trace_header segment_header(const struct segment *segment)
{
	const double one = 0x1p32;
	struct trace_header header = { .version = TRACE_VERSION,
				       .size = sizeof header,
				       .origin = segment->created.ticks,
				       .ns_per_tick_q32 = (uint64_t)one };
	memcpy(header.magic, TRACE_MAGIC, sizeof header.magic);
	if (!segment->settings.use_tsc)
		return header;

	int64_t left = segment->created.ns + CALIBRATION_NS - clock_read_ns(CLOCK_MONOTONIC_RAW);
	if (left > 0)
		nanosleep(&(struct timespec){ .tv_nsec = left }, NULL);
	struct clock_pair now = read_both_clocks(&segment->settings);
	header.ns_per_tick_q32 = (uint64_t)(one * (double)(now.ns - segment->created.ns) /
					    (double)(now.ticks - segment->created.ticks));
	return header;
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
