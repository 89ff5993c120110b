#include "plugins/causal/preload/condition_waits.h"

#include <errno.h>
#include <limits.h>

#include "plugins/causal/preload/wrap.h"

enum { SLOT_COUNT = 1021 }; /* a prime, since addresses come in steps */

static struct wait_slot {
	_Atomic uint32_t wakes, waiters;
} slots[SLOT_COUNT];

static struct wait_slot *slot_of(const void *condition)
{
	return &slots[(uintptr_t)condition % SLOT_COUNT];
}

struct condition_wait condition_wait_begin(const void *condition)
{
	struct wait_slot *slot = slot_of(condition);
	slot->waiters++;
	return (struct condition_wait){ slot, slot->wakes };
}

bool condition_wait_finish(struct condition_wait waiter)
{
	struct wait_slot *slot = waiter.slot;
	int saved_errno = errno;
	struct overtime overtime = { 0 };
	while (runtime_wants_overtime(&overtime, slot->wakes == waiter.wakes_before))
		wrap_bare_futex(&slot->wakes, FUTEX_WAIT_PRIVATE, waiter.wakes_before,
				&overtime.length);
	slot->waiters--;
	errno = saved_errno;
	return slot->wakes != waiter.wakes_before;
}

static void wake(struct wait_slot *slot)
{
	if (!slot->waiters)
		return;
	slot->wakes++;
	wrap_bare_futex(&slot->wakes, FUTEX_WAKE_PRIVATE, INT_MAX, NULL);
}

void condition_wake(const void *condition)
{
	wake(slot_of(condition));
}

void condition_wake_all(void)
{
	for (size_t i = 0; i < SLOT_COUNT; i++)
		wake(&slots[i]);
}
