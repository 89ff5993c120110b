#include "plugins/causal/preload/bells.h"

#include <errno.h>
#include <limits.h>

#include "plugins/causal/preload/wrap.h"

enum { BELL_COUNT = 1021 }; /* a prime, since addresses come in steps */

static struct bell {
	_Atomic uint32_t rings, listeners;
} bells[BELL_COUNT];

static struct bell *bell_of(const void *condition)
{
	return &bells[(uintptr_t)condition % BELL_COUNT];
}

struct listener bells_listen(const void *condition)
{
	struct bell *bell = bell_of(condition);
	bell->listeners++;
	return (struct listener){ bell, bell->rings };
}

bool bells_await(struct listener listener)
{
	struct bell *bell = listener.bell;
	int saved_errno = errno;
	struct overtime overtime = { 0 };
	while (runtime_wants_overtime(&overtime, bell->rings == listener.rings_before))
		wrap_bare_futex(&bell->rings, FUTEX_WAIT_PRIVATE, listener.rings_before,
				&overtime.length);
	bell->listeners--;
	errno = saved_errno;
	return bell->rings != listener.rings_before;
}

static void ring(struct bell *bell)
{
	if (!bell->listeners)
		return;
	bell->rings++;
	wrap_bare_futex(&bell->rings, FUTEX_WAKE_PRIVATE, INT_MAX, NULL);
}

void bells_ring(const void *condition)
{
	ring(bell_of(condition));
}

void bells_ring_all(void)
{
	for (size_t i = 0; i < BELL_COUNT; i++)
		ring(&bells[i]);
}
