/* Finds out that an image has ended, and how, and until when it lived. */
#include <errno.h>
#include <signal.h>

#include "lib/proc/tree.h"
#include "lib/ring/drain_state.h"

static void set_ending(struct image_reader *image, enum drain_ending ending)
{
	uint64_t leaving = image->founder->leaving;
	image->end.ending =
		ending == DRAIN_EXITED && leaving & RING_LEAVING_BY_EXEC ? DRAIN_REPLACED : ending;
	image->end.threaded = leaving & RING_LEAVING_THREADED;
	raise_to(&image->end.time, leaving >> RING_LEAVING_BITS);
}

/* An image that was not forked replaces the one before it under the same pid. */
void endings_note_exec(struct image_reader *earlier, struct image_reader *later)
{
	if (earlier->began > later->began)
		endings_note_exec(later, earlier);
	else if (!later->forked)
		set_ending(earlier, DRAIN_REPLACED);
}

static bool is_gone(const struct drain *drain, const struct image_reader *image)
{
	return image->pid.space == drain->pid_space && kill((pid_t)image->pid.number, 0) != 0 &&
	       errno == ESRCH;
}

static bool is_zombie(const struct drain *drain, const struct image_reader *image)
{
	struct process_stat process;
	return image->pid.space == drain->pid_space &&
	       process_read((int)image->pid.number, &process) && process.state == 'Z' &&
	       process.thread_count == 1;
}

static bool has_lost_its_writers(const struct drain *drain, const struct image_reader *image)
{
	for (const struct slot_reader *reader = image->readers; reader; reader = reader->next) {
		if (!ring_holder_died(&slot_of(drain, reader)->thread))
			return false;
	}
	return true;
}

/* The kernel marks a thread's mutex before its parent can learn of its end. But a thread that has
 * never written may live on, and one made by a raw clone has no mutex that the kernel knows. */
static bool has_ended(const struct drain *drain, const struct image_reader *image, bool thorough)
{
	if (!has_lost_its_writers(drain, image))
		return thorough && is_gone(drain, image);
	return image->founder->leaving || drain->segment->ring->closed || is_gone(drain, image) ||
	       is_zombie(drain, image);
}

void endings_find(struct drain *drain, bool last)
{
	bool thorough = last || drain->now - drain->liveness_checked > drain->liveness_period;
	if (thorough)
		drain->liveness_checked = drain->now;
	for (struct image_reader *image = drain->images; image; image = image->next) {
		if (image->end.ending)
			continue;
		if (has_ended(drain, image, thorough))
			set_ending(image, DRAIN_EXITED);
		else
			raise_to(&image->end.time, drain->now);
		if (last && !image->end.ending)
			set_ending(image, DRAIN_LEFT_RUNNING);
	}
}
