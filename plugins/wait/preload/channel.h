/* The memory through which wrapped calls tell the supervisor who waits on a lock or a condition,
 * and who releases it. The kernel tells that only to a privileged user.
 *
 * It is a ring that any thread of any process writes without waiting. A message is valid once its
 * `sequence` is its position plus 1. A reader that falls a whole ring behind loses messages, and
 * knows it. */
#ifndef PLUGINS_WAIT_PRELOAD_CHANNEL_H
#define PLUGINS_WAIT_PRELOAD_CHANNEL_H

#include <stdatomic.h>
#include <stdint.h>

#define CALLS_LIBRARY "libprofrun-wait.so"
#define CALLS_VARIABLE "PROFRUN_WAIT_CHANNEL"

enum { CALLS_RING_SIZE = 1 << 14, CALLS_WAITER_BITS = 12 };
enum call_step { CALL_BEGINS, CALL_ENDS, CALL_RELEASES, CALL_CREATES };

struct call_message {
	int64_t time;
	uint64_t object;
	uint64_t mutex; /* that a wait on a condition takes again */
	uint64_t caller; /* a return address */
	int32_t tid;
	uint8_t step, kind; /* an enum call_step and an enum wait_kind */
};

struct call_channel {
	/* By a hash of the object's address. A release is reported only if this is not 0. */
	_Atomic uint32_t waiters[1 << CALLS_WAITER_BITS];
	_Atomic uint64_t head;
	struct {
		_Alignas(64) _Atomic uint64_t sequence;
		struct call_message message;
	} ring[CALLS_RING_SIZE];
};

static inline uint32_t call_hash(uint64_t address)
{
	return address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CALLS_WAITER_BITS);
}

#endif
