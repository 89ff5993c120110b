#include "lib/base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

/* Each piece may need much memory. */
enum { THREAD_LIMIT = 4 };

struct pieces {
	size_t count;
	void (*work)(size_t number, void *context);
	void *context;
	atomic_size_t next;
};

static void *take_pieces(void *argument)
{
	struct pieces *pieces = argument;
	for (size_t number; (number = pieces->next++) < pieces->count;)
		pieces->work(number, pieces->context);
	return NULL;
}

static size_t usable_threads(void)
{
	cpu_set_t cpus;
	int count = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : THREAD_LIMIT;
	return count < THREAD_LIMIT ? (size_t)count : THREAD_LIMIT;
}

void parallel_for(size_t count, void (*work)(size_t number, void *context), void *context)
{
	struct pieces pieces = { count, work, context };
	pthread_t others[THREAD_LIMIT];
	size_t started = 0, wanted = usable_threads();
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	while (started + 1 < wanted && started + 1 < count &&
	       pthread_create(&others[started], NULL, take_pieces, &pieces) == 0)
		started++;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	take_pieces(&pieces);
	while (started)
		pthread_join(others[--started], NULL);
}
