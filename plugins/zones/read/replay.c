#include "plugins/zones/read/replay.h"

enum { SIDE_ROWS = 16 };

/* A further row of a thread, for spans that do not nest in its own. */
struct side_row {
	struct thread *thread;
	uint64_t free_from;
};

struct player {
	struct analysis *analysis;
	struct thread *thread;
	struct side_row rows[SIDE_ROWS + 1]; /* the last is not drawn, and takes any number */
	size_t depth;
	uint64_t ends[DEPTH_LIMIT];
};

/* Of two spans with the same times, the one written later contains the other. */
static int in_order(const void *left, const void *right)
{
	const struct held_event *a = left, *b = right;
	int by_order = order_of(a->order, b->order);
	return order_of(a->thread, b->thread) ?: order_of(a->time, b->time) ?:
		       order_of(b->end, a->end)	 ?: order_of(a->kind, b->kind) ?:
	       a->kind == HELD_SPAN		 ? -by_order :
						   by_order;
}

static void end_zones(struct player *player, uint64_t until)
{
	while (player->depth && player->ends[player->depth - 1] <= until)
		thread_end_zone(player->analysis, player->thread, NULL,
				player->ends[--player->depth]);
}

static void play_aside(struct player *player, const struct held_event *span, struct name *name)
{
	size_t number = 0;
	while (number < SIDE_ROWS && player->rows[number].free_from > span->time)
		number++;
	struct side_row *row = &player->rows[number];
	if (!row->thread) {
		AUTO_FREE char *title = xasprintf("overlapping %zu", number + 1);
		struct track place = player->thread->place;
		place.name = analysis_text(player->analysis, title);
		row->thread = thread_new(player->analysis, place);
		if (number == SIDE_ROWS)
			row->thread->track = NO_NUMBER;
	}
	row->free_from = span->end;
	thread_whole_zone(player->analysis, row->thread, name, span->time, span->end);
}

static void play(struct player *player, const struct held_event *event)
{
	struct analysis *analysis = player->analysis;
	struct name *name = analysis->names.items[event->name];
	end_zones(player, event->time);
	player->thread->clock = event->time;
	if (event->kind == HELD_INSTANT) {
		thread_instant(analysis, player->thread, name);
	} else if (event->kind == HELD_COUNTER) {
		thread_counter(analysis, player->thread, name, event->value);
	} else if (event->kind == HELD_ASYNC) {
		play_aside(player, event, name);
	} else if (player->depth && event->end > player->ends[player->depth - 1]) {
		name->found.overlaps++;
		play_aside(player, event, name);
	} else if (player->depth == DEPTH_LIMIT) {
		name->found.faults[FAULT_TOO_DEEP]++;
	} else {
		player->ends[player->depth++] = event->end;
		thread_begin_zone(analysis, player->thread, name, event->time);
	}
}

static void end_thread(struct player *player)
{
	end_zones(player, UINT64_MAX);
	thread_end(player->analysis, STEAL(player->thread));
	for (size_t i = 0; i <= SIDE_ROWS; i++) {
		thread_end(player->analysis, player->rows[i].thread);
		player->rows[i] = (struct side_row){ 0 };
	}
}

void replay(struct analysis *analysis, struct held_event *events, size_t count,
	    const struct track *places)
{
	AUTO_FREE struct player *player = xcalloc(1, sizeof *player);
	player->analysis = analysis;
	if (count)
		qsort(events, count, sizeof *events, in_order);
	for (size_t i = 0; i < count; i++) {
		if (!player->thread)
			player->thread = thread_new(analysis, places[events[i].thread]);
		play(player, &events[i]);
		if (i + 1 == count || events[i + 1].thread != events[i].thread)
			end_thread(player);
	}
}
