#include "plugins/memory/preload/request.h"

#include <limits.h>
#include <string.h>

static INJECT_THREAD_LOCAL bool is_holding;

static struct posted_request *post(enum request_kind kind, uint64_t value,
				   struct thread_position position)
{
	for (bool open = session.shared && ring_link.process->writers && ring_is_open(); open;
	     open = ring_wait()) {
		for (size_t i = 0; i < TRACER_REQUESTS; i++) {
			struct posted_request *request = &session.shared->requests[i];
			if (!atomic_compare_exchange_strong(
				    &request->state, &(uint32_t){ REQUEST_FREE }, REQUEST_CLAIMED))
				continue;
			request->kind = kind;
			request->slot = ring_link.process->founder;
			request->value = value;
			request->position = position;
			request->context_return = session.context_return;
			request->state = REQUEST_POSTED;
			return request;
		}
	}
	return NULL;
}

bool request_stop(int number)
{
	int saved = errno;
	bool posted = post(REQUEST_STOP, (uint64_t)number, (struct thread_position){ 0 });
	if (posted) {
		session.image->holders++;
		ring_interrupt();
	}
	errno = saved;
	return posted;
}

static __attribute__((noinline)) struct thread_position position_of_caller(void)
{
	const uintptr_t *frame = __builtin_frame_address(0);
	return (struct thread_position){ (uintptr_t)__builtin_return_address(0),
					 (uintptr_t)__builtin_dwarf_cfa(), frame[0] };
}

void request_and_wait(enum request_kind kind, uint64_t value, char *module_id)
{
	int saved = errno;
	struct posted_request *request = post(kind, value, position_of_caller());
	while (request && ring_wait_while(&request->state, REQUEST_POSTED))
		continue;
	if (request && request->state == REQUEST_ANSWERED) {
		if (module_id)
			memcpy(module_id, request->module_id, TRACER_ID_TEXT - 1);
		request->state = REQUEST_FREE;
	}
	errno = saved;
}

void request_hold_threads(void)
{
	is_holding = true;
	session.image->holders++;
	ring_interrupt();
}

void request_release_threads(void)
{
	int saved = errno;
	session.image->holders--;
	is_holding = false;
	syscall(SYS_futex, &session.image->holders, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
	errno = saved;
}

void request_await_search(void)
{
	for (uint32_t holders;
	     session.shared && !is_holding && (holders = session.image->holders) && ring_is_open();)
		ring_wait_while(&session.image->holders, holders);
}
