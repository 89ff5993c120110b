#include "plugins/memory/preload/session.h"

#include <gnu/libc-version.h>
#include <stdlib.h>

#include <sys/mman.h>
#include <ucontext.h>

#include "lib/inject/unwind.h"
#include "plugins/memory/preload/lifecycle.h"
#include "plugins/memory/preload/module.h"
#include "plugins/memory/preload/next.h"
#include "plugins/memory/preload/redirect.h"
#include "plugins/memory/preload/sampling.h"
#include "plugins/memory/preload/writer.h"

struct session session;

extern void __asan_init(void) __attribute__((weak)), __hwasan_init(void) __attribute__((weak)),
	__lsan_init(void) __attribute__((weak)), __msan_init(void) __attribute__((weak)),
	__tsan_init(void) __attribute__((weak));

static struct address_range module_range(uintptr_t address)
{
	struct module module;
	if (!module_find(address, &module))
		return (struct address_range){ 0 };
	return (struct address_range){ module.map->l_addr,
				       module_end(&module) - module.map->l_addr };
}

static void find_modules(void)
{
	session.loader = module_range(_r_debug.r_brk);
	session.libc = module_range((uintptr_t)gnu_get_libc_version());
	if (!range_holds(session.libc, (uintptr_t)next.malloc))
		session.allocator = module_range((uintptr_t)next.malloc);
	session.watches_sizes =
		session.settings.inspects && range_holds(session.libc, (uintptr_t)next.free);
}

static void find_context_return(void)
{
#if defined(__x86_64__) || defined(__aarch64__)
	static ucontext_t context;
	static uintptr_t stack[32];
	context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof stack };
	makecontext(&context, abort, 0);
#endif
#ifdef __x86_64__
	session.context_return = *(uintptr_t *)context.uc_mcontext.gregs[REG_RSP];
#elif defined(__aarch64__)
	session.context_return = context.uc_mcontext.regs[30];
#endif
}

static bool is_sanitized(void)
{
	return __asan_init || __hwasan_init || __lsan_init || __msan_init || __tsan_init;
}

static void connect_to_supervisor(void)
{
	if (!(session.image = ring_map_private(sizeof *session.image)) ||
	    !ring_connect(RING_VARIABLE))
		return;
	struct tracer_shared *shared = ring_lane_bytes(ring_link.ring, &ring_link.settings);
	session.settings = shared->settings;
	ring_link.image_flags = is_sanitized()		     ? IMAGE_SANITIZED
				: next_is_replaced("malloc") ? IMAGE_OWN_ALLOCATOR
							     : 0;
	find_modules();
	if (session.allocator.size)
		ring_link.image_flags |= IMAGE_OTHER_ALLOCATOR;
	if (session.settings.sample_bytes && !sampling_start())
		return;
	if (!ring_link.image_flags)
		redirect_libc();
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

void session_mark_as_own(uintptr_t start, size_t size)
{
	madvise((void *)start, size, MADV_DONTDUMP);
	madvise((void *)start, size, MADV_RANDOM);
}

static void load_unwinder(void)
{
	const struct link_map *last = _r_debug.r_map;
	while (last->l_next)
		last = last->l_next;
	unwind_load();
	unwind_take_no_lock();
	for (const struct link_map *added = last->l_next; added; added = added->l_next) {
		struct address_range range = module_range((uintptr_t)added->l_ld);
		session_mark_as_own(range.start, range.size);
	}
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
	stop_signal_watch();
	if (ring_link.image_flags & IMAGE_OTHER_ALLOCATOR)
		redirect_other_allocator();
	if (!is_sanitized()) {
		load_unwinder();
		redirect_watch_deep_binding();
	}
	writer_current = before;
	writer_enter(CALLER);
}
