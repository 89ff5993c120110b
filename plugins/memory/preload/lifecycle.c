#include "plugins/memory/preload/lifecycle.h"

#include <stdlib.h>

#include "plugins/memory/preload/next.h"
#include "plugins/memory/preload/writer.h"

static INJECT_THREAD_LOCAL uint32_t fork_number;

static bool record_fork(enum trace_long_kind kind, struct caller caller)
{
	struct writer *writer = writer_enter(caller);
	if (!writer)
		return false;
	writer_set_state(WRITER_RECORDING);
	writer_put_timed(writer, ring_begin(&writer->ring), kind, fork_number, 0);
	writer_end(writer);
	return true;
}

static void before_fork(void)
{
	fork_number = ++session.shared->forks;
	if (!record_fork(TRACE_FORK, CALLER))
		fork_number = 0;
}

/* The child holds its parent's blocks even if it never allocates, so it makes itself known now. */
static void in_forked_child(void)
{
	ring_note_fork();
	ring_link.fork_number = fork_number;
	writer_enter(CALLER);
}

INJECT_EXPORT pid_t fork(void)
{
	session_start();
	pid_t child = next.fork();
	if (child < 0 && fork_number)
		record_fork(TRACE_FORK_FAILED, CALLER);
	return child;
}

void lifecycle_before_exec(void)
{
	ring_note_leaving(true);
}

static void before_exit(void)
{
	ring_note_leaving(false);
}

static void after_destructors(int status, void *unused)
{
	before_exit();
}

INJECT_EXPORT void _exit(int status)
{
	session_start();
	before_exit();
	next._exit(status);
	__builtin_unreachable();
}

INJECT_EXPORT void _Exit(int status)
{
	_exit(status);
}

/* Handlers that are registered this early are the last to run before a fork or an exit, and the
 * first after a fork. One from atexit would run among the libraries' destructors. */
void lifecycle_watch(void)
{
	pthread_atfork(before_fork, NULL, in_forked_child);
	on_exit(after_destructors, NULL);
	at_quick_exit(before_exit);
}
