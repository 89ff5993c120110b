#include "plugins/memory/preload/session.h"

#include <stdlib.h>

#include <ucontext.h>

#include "lib/inject/unwind.h"
#include "plugins/memory/preload/lifecycle.h"
#include "plugins/memory/preload/module.h"
#include "plugins/memory/preload/next.h"
#include "plugins/memory/preload/writer.h"

struct session session;

extern void __asan_init(void) __attribute__((weak)), __hwasan_init(void) __attribute__((weak)),
	__lsan_init(void) __attribute__((weak)), __msan_init(void) __attribute__((weak)),
	__tsan_init(void) __attribute__((weak));

static void find_loader(void)
{
	struct module loader;
	if (module_find(_r_debug.r_brk, &loader)) {
		session.loader = loader.map->l_addr;
		session.loader_size = module_end(&loader) - session.loader;
	}
}

static void find_context_return(void)
{
#ifdef __x86_64__
	static ucontext_t context;
	static uintptr_t stack[32];
	context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof stack };
	makecontext(&context, abort, 0);
	session.context_return = *(uintptr_t *)context.uc_mcontext.gregs[REG_RSP];
#endif
}

static bool is_sanitized(void)
{
	return __asan_init || __hwasan_init || __lsan_init || __msan_init || __tsan_init;
}

static void connect_to_supervisor(void)
{
	if (!(session.watched = ring_map_private(sizeof *session.watched)) ||
	    !ring_connect(RING_VARIABLE))
		return;
	struct tracer_shared *shared = ring_lane_bytes(ring_link.ring, &ring_link.settings);
	session.settings = shared->settings;
	ring_link.image_flags = is_sanitized()		     ? IMAGE_SANITIZED
				: next_is_replaced("malloc") ? IMAGE_OWN_ALLOCATOR
							     : 0;
	find_loader();
	find_context_return();
	session.shared = shared;
}

void session_start(void)
{
	if (session.started)
		return;
	session.started = true;
	int saved = errno;
	struct writer *before = writer_call_out();
	next_find();
	/* A sanitizer allocates while it starts, and until then its wrappers of libc crash. */
	if (!is_sanitized())
		connect_to_supervisor();
	writer_current = before;
	errno = saved;
}

/* A program that never allocates must still be seen to have been traced. */
__attribute__((constructor)) static void announce(void)
{
	session_start();
	if (is_sanitized()) {
		connect_to_supervisor();
		writer_set_state(WRITER_UNSET);
	}
	if (!session.shared)
		return;
	struct writer *before = writer_call_out();
	lifecycle_watch();
	if (!is_sanitized())
		unwind_load();
	writer_current = before;
	writer_enter(CALLER);
}
