/* Gives each new thread its timer. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <threads.h>

#include "lib/sampler/timer/timer.h"

/* Carries a thread's function to it, without malloc. */
struct launch {
	atomic_bool taken;
	union {
		void *(*posix)(void *);
		thrd_start_t iso;
	};
	void *argument;
};

enum { LAUNCH_COUNT = 1024 };
static struct launch launches[LAUNCH_COUNT];

static struct launch *take_launch(void *argument)
{
	for (size_t i = 0;; i = (i + 1) % LAUNCH_COUNT) {
		if (!atomic_exchange(&launches[i].taken, true)) {
			launches[i].argument = argument;
			return &launches[i];
		}
		if (i == LAUNCH_COUNT - 1)
			sched_yield();
	}
}

/* Gives the argument, and the launch back. */
static void *begin(struct launch *launch)
{
	void *argument = launch->argument;
	launch->taken = false;
	timer_start_thread();
	return argument;
}

static void *run_posix(void *launch)
{
	void *(*function)(void *) = ((struct launch *)launch)->posix;
	return function(begin(launch));
}

static int run_iso(void *launch)
{
	thrd_start_t function = ((struct launch *)launch)->iso;
	return function(begin(launch));
}

WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*function)(void *),
      void *argument))
{
	__typeof__(pthread_create) *create = NEXT(pthread_create);
	if (!timer_start_process())
		return create(thread, attributes, function, argument);
	struct launch *launch = take_launch(argument);
	launch->posix = function;
	int failure = create(thread, attributes, run_posix, launch);
	if (failure)
		launch->taken = false;
	return failure;
}

WRAP(int, thrd_create, (thrd_t * thread, thrd_start_t function, void *argument))
{
	__typeof__(thrd_create) *create = NEXT(thrd_create);
	if (!timer_start_process())
		return create(thread, function, argument);
	struct launch *launch = take_launch(argument);
	launch->iso = function;
	int result = create(thread, run_iso, launch);
	if (result != thrd_success)
		launch->taken = false;
	return result;
}
