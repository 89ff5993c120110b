#include "plugins/causal/preload/pacer.h"

#include <errno.h>

static bool take_guard(struct pacer *pacer)
{
	if (!pacer_is_ready(pacer))
		return false;
	pacer->in_use = true;
	atomic_signal_fence(memory_order_seq_cst);
	return true;
}

static void free_guard(struct pacer *pacer)
{
	atomic_signal_fence(memory_order_seq_cst);
	pacer->in_use = false;
}

static void catch_up(struct pacer *pacer, int64_t ns)
{
	if (pacer->local_ns < ns)
		pacer->local_ns = ns;
}

static void shorten_requests_in_flight(struct board *board, int64_t ns)
{
	for (size_t i = 0; i < BOARD_POINTS && board->points[i].key; i++)
		if (board->points[i].polled)
			board->points[i].delay_in_flight_ns +=
				ns * board_in_flight(&board->points[i]);
}

static void publish(struct board *board, int64_t ns)
{
	int64_t before = board->delay_ns;
	while (before < ns) {
		if (!atomic_compare_exchange_weak(&board->delay_ns, &before, ns))
			continue;
		if (board->has_polled_points)
			shorten_requests_in_flight(board, ns - before);
		return;
	}
}

static void count(struct pacer *pacer, struct sample sample)
{
	struct board *board = pacer->board;
	catch_up(pacer, board->forgiven_ns);
	board->tally.counted_samples += sample.periods;
	if (sample.location == NO_LOCATION || sample.location >= BOARD_LOCATIONS)
		return;
	board->samples[sample.location] += sample.periods;
	if (sample.location != board->selected)
		return;
	int64_t saved_ns = board->period_ns * sample.periods * board->speedup / WHOLE_SPEEDUP;
	publish(board, pacer->local_ns + saved_ns);
	if (!board->is_placebo)
		pacer->local_ns += saved_ns;
}

/* An oversleep stays as credit until the thread next matters to another. Published at once, it
 * would make the others oversleep in turn, without end. */
static void pay(struct pacer *pacer, bool exactly)
{
	const struct board *board = pacer->board;
	for (int payment = 0; payment < PAYMENT_LIMIT; payment++) {
		int64_t due = board->delay_ns;
		if (pacer->local_ns >= due)
			return;
		for (catch_up(pacer, board->forgiven_ns); pacer->local_ns < due;
		     catch_up(pacer, board->forgiven_ns)) {
			int64_t owed = due - pacer->local_ns;
			if (owed > LONGEST_PAUSE_NS)
				pacer->local_ns += pacer->calls->wait(LONGEST_PAUSE_NS, false);
			else
				pacer->local_ns += pacer->calls->wait(owed, exactly);
		}
	}
}

static void stamp_if_due(struct board *board)
{
	struct stamp *stamp = &board->stamp;
	uint32_t wanted = STAMP_WANTED;
	if (stamp->state != STAMP_WANTED ||
	    board->points[stamp->point % BOARD_POINTS].visits.count < stamp->visits ||
	    !atomic_compare_exchange_strong(&stamp->state, &wanted, STAMP_WRITING))
		return;
	board_note_moment(board, &stamp->moment);
	stamp->state = STAMP_WRITTEN;
}

void pacer_open(struct pacer *pacer, struct board *board, const struct pacer_calls *calls,
		int64_t inherited_ns)
{
	*pacer = (struct pacer){ .calls = calls, .local_ns = inherited_ns };
	atomic_signal_fence(memory_order_seq_cst);
	pacer->board = board;
}

void pacer_process(struct pacer *pacer, const void *signal)
{
	if (!take_guard(pacer))
		return;
	struct sample sample = pacer->calls->collect(signal);
	count(pacer, sample);
	stamp_if_due(pacer->board);
	if (sample.dither_ns)
		publish(pacer->board, pacer->board->delay_ns + sample.dither_ns);
	if (!sample.is_in_wait)
		pay(pacer, false);
	free_guard(pacer);
}

void pacer_settle(struct pacer *pacer)
{
	if (!take_guard(pacer))
		return;
	stamp_if_due(pacer->board);
	pacer->deferred_ns = 0;
	if (pacer->local_ns != pacer->board->delay_ns) {
		int saved_errno = errno;
		pay(pacer, true);
		publish(pacer->board, pacer->local_ns);
		errno = saved_errno;
	}
	free_guard(pacer);
}

void pacer_defer(struct pacer *pacer)
{
	if (!take_guard(pacer))
		return;
	stamp_if_due(pacer->board);
	catch_up(pacer, pacer->board->forgiven_ns);
	publish(pacer->board, pacer->local_ns);
	pacer->deferred_ns = pacer->board->delay_ns - pacer->local_ns;
	free_guard(pacer);
}

int64_t pacer_credit(struct pacer *pacer, int64_t ns)
{
	if (!take_guard(pacer))
		return 0;
	pacer->local_ns += ns;
	catch_up(pacer, pacer->board->forgiven_ns);
	int64_t owed = pacer->board->delay_ns - pacer->local_ns;
	free_guard(pacer);
	return owed;
}

/* Had the thread paid first, it would have paused through the wait, and perhaps beyond. */
void pacer_excuse(struct pacer *pacer, int64_t waited_ns)
{
	if (!take_guard(pacer))
		return;
	int64_t due = pacer->board->delay_ns;
	int64_t served = pacer->local_ns + waited_ns;
	catch_up(pacer, served < due ? served : due);
	catch_up(pacer, due - pacer->deferred_ns);
	free_guard(pacer);
}

void pacer_close(struct pacer *pacer)
{
	if (!pacer->board)
		return;
	/* A thread that was cancelled in a pause comes here with the guard taken. */
	bool guarded = take_guard(pacer);
	pacer->calls->stop_sampler();
	if (guarded)
		count(pacer, pacer->calls->collect(NULL));
	pacer->board = NULL;
	free_guard(pacer);
}
