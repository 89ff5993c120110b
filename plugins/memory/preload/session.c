#include "plugins/memory/preload/session.h"

#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <ucontext.h>

#include "lib/inject/unwind.h"
#include "plugins/memory/preload/module.h"
#include "plugins/memory/preload/next.h"
#include "plugins/memory/preload/writer.h"

struct session session;

extern void *__libc_stack_end;
extern void __asan_init(void) __attribute__((weak)), __hwasan_init(void) __attribute__((weak)),
	__lsan_init(void) __attribute__((weak)), __msan_init(void) __attribute__((weak)),
	__tsan_init(void) __attribute__((weak));

/* libc sets `environ` only after .preinit_array has run, and a shell has a getenv of its own. */
static const char *find_ring_number(void)
{
	const long *argc = __libc_stack_end;
	char *const *variables = environ ? environ : (char *const *)(argc + 1 + *argc + 1);
	for (; *variables; variables++) {
		if (strncmp(*variables, RING_VARIABLE "=", sizeof RING_VARIABLE) == 0)
			return *variables + sizeof RING_VARIABLE;
	}
	return NULL;
}

static struct ring *attach_ring(void)
{
	const char *digits = find_ring_number();
	if (!digits)
		return NULL;
	unsigned number = 0;
	for (; *digits; digits++)
		number = number * 10 + (unsigned)(*digits - '0');
	struct ring *ring = shmat((int)number, NULL, 0);
	if (ring == (void *)-1)
		return NULL;
	if (ring->magic == RING_MAGIC)
		return ring;
	shmdt(ring);
	return NULL;
}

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
	struct ring *ring = attach_ring();
	if (!ring || !(session.image = pages_map(sizeof *session.image)))
		return;
	session.settings = ring->settings;
	session.image->pid = (uint32_t)getpid();
	session.image_flags = is_sanitized()		   ? RING_SANITIZED
			      : next_is_replaced("malloc") ? RING_OWN_ALLOCATOR
							   : 0;
	find_loader();
	find_context_return();
	session.ring = ring;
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

bool session_is_open(void)
{
	return session.ring && !session.ring->closed &&
	       !ring_holder_died(&session.ring->supervisor);
}

bool session_wait(void)
{
	struct ring *ring = session.ring;
	uint32_t round = ring->round;
	ring->waiting = true;
	if (session_is_open())
		syscall(SYS_futex, &ring->round, FUTEX_WAIT, round,
			&(struct timespec){ .tv_nsec = 50000000 }, NULL, 0);
	return session_is_open();
}

/* By the time that the child allocates, it may be doing so from a vfork child with another pid. */
static void note_fork(void)
{
	session.image->pid = (uint32_t)getpid();
}

/* A program that never allocates must still be seen to have been traced. */
__attribute__((constructor)) static void announce(void)
{
	session_start();
	if (is_sanitized()) {
		connect_to_supervisor();
		writer_set_state(WRITER_UNSET);
	}
	if (!session.ring)
		return;
	struct writer *before = writer_call_out();
	pthread_atfork(NULL, NULL, note_fork);
	if (!is_sanitized())
		unwind_load();
	writer_current = before;
	writer_enter(CALLER);
}
