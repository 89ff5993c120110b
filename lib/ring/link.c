/* A process's link to the ring and to its supervisor. */
#include "lib/ring/link.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	MAX_WINDOWS = (RING_MAX_WRITERS + RING_SPARE_CHUNKS) / RING_WINDOW_CHUNKS,
	HUGE_PAGE = 2 << 20
};

struct ring_link ring_link;

/* Each window of the second segment is mapped with the first page of the next, from which that one
 * can be mapped in turn. Unlike shmat, this works after the process has given up its privileges. */
static _Atomic(char *) windows[MAX_WINDOWS];
static char *overflow_first_page; /* NULL if the second segment is out of reach */

extern void *__libc_stack_end __attribute__((weak));
extern char __libc_single_threaded __attribute__((weak));

/* The calls are raw because a lane may have hooks in libc's. */
void ring_unmap_private(void *pages, size_t size)
{
	syscall(SYS_munmap, pages, size);
}

void *ring_map_private(size_t size)
{
	void *pages = (void *)syscall(SYS_mmap, NULL, size, (long)(PROT_READ | PROT_WRITE),
				      (long)(MAP_PRIVATE | MAP_ANONYMOUS), -1L, 0L);
	if (pages == MAP_FAILED)
		return NULL;
	if (madvise(pages, size, MADV_WIPEONFORK) != 0) {
		ring_unmap_private(pages, size);
		return NULL;
	}
	if (size >= HUGE_PAGE)
		madvise(pages, size, MADV_HUGEPAGE);
	return pages;
}

size_t ring_program_path(char *path, size_t capacity)
{
	ssize_t length = readlink("/proc/self/exe", path, capacity - 1);
	if (length <= 0) {
		const char *started_as = (const char *)getauxval(AT_EXECFN) ?: "";
		length = (ssize_t)strnlen(started_as, capacity - 1);
		memcpy(path, started_as, (size_t)length);
	}
	path[length] = '\0';
	return (size_t)length;
}

/* glibc sets `environ` only after .preinit_array has run, and a shell has a getenv of its own. */
static const char *find_variable(const char *name)
{
	char *const *variables = environ;
	if (!variables && &__libc_stack_end) {
		const long *argc = __libc_stack_end;
		variables = (char *const *)(argc + 1 + *argc + 1);
	}
	for (size_t length = strlen(name); variables && *variables; variables++) {
		if (strncmp(*variables, name, length) == 0 && (*variables)[length] == '=')
			return *variables + length + 1;
	}
	return NULL;
}

static void attach_overflow(const struct ring *ring)
{
	char *overflow = shmat(ring->overflow_id, NULL, 0);
	if (overflow == (void *)-1)
		return;
	syscall(SYS_munmap, overflow + getpagesize(),
		(ring_window_count(&ring->settings) - 1) * RING_WINDOW_BYTES);
	overflow_first_page = overflow;
}

bool ring_connect(const char *variable)
{
	const char *digits = find_variable(variable);
	if (!digits)
		return false;
	unsigned number = 0;
	for (; *digits; digits++)
		number = number * 10 + (unsigned)(*digits - '0');
	struct ring *ring = shmat((int)number, NULL, 0);
	if (ring == (void *)-1)
		return false;
	if (ring->magic != RING_MAGIC ||
	    !(ring_link.process = ring_map_private(sizeof *ring_link.process))) {
		shmdt(ring);
		return false;
	}
	ring_link.settings = ring->settings;
	windows[0] = (char *)ring_first_window(ring, &ring_link.settings);
	attach_overflow(ring);
	ring_note_fork();
	ring_link.ring = ring;
	return true;
}

/* By the time that the child writes, it may be doing so from a vfork child with another pid. */
void ring_note_fork(void)
{
	ring_link.process->pid = (uint32_t)getpid();
}

bool ring_is_own_image(void)
{
	return ring_link.ring && ring_link.process->writers &&
	       ring_link.process->pid == (uint32_t)getpid();
}

static void set_leaving(uint64_t value)
{
	if (ring_is_own_image())
		ring_link.ring->slots[ring_link.process->founder].leaving = value;
}

void ring_note_leaving(bool by_exec)
{
	bool threaded = &__libc_single_threaded && !__libc_single_threaded;
	set_leaving(ring_now(&ring_link.settings) << RING_LEAVING_BITS |
		    (by_exec ? RING_LEAVING_BY_EXEC : 0) | (threaded ? RING_LEAVING_THREADED : 0));
}

void ring_note_failed_exec(void)
{
	set_leaving(0);
}

bool ring_is_open(void)
{
	return ring_link.ring && !ring_link.ring->closed &&
	       !ring_holder_died(&ring_link.ring->supervisor);
}

static bool await_change(_Atomic uint32_t *word, uint32_t value)
{
	if (ring_is_open())
		syscall(SYS_futex, word, FUTEX_WAIT, value,
			&(struct timespec){ .tv_nsec = 50000000 }, NULL, 0);
	return ring_is_open();
}

static void wake_supervisor(void)
{
	if (!atomic_exchange(&ring_link.ring->wanted, true))
		syscall(SYS_futex, &ring_link.ring->wanted, FUTEX_WAKE, 1, NULL, NULL, 0);
}

bool ring_await_round(uint32_t round)
{
	ring_link.ring->waiting = true;
	return await_change(&ring_link.ring->round, round);
}

bool ring_wait(void)
{
	uint32_t round = ring_link.ring->round;
	wake_supervisor();
	return ring_await_round(round);
}

bool ring_wait_while(_Atomic uint32_t *word, uint32_t value)
{
	wake_supervisor();
	return await_change(word, value) && *word == value;
}

struct ring_chunk *ring_window(uint32_t number)
{
	return (struct ring_chunk *)windows[number];
}

bool ring_map_window(uint32_t number)
{
	char *first_page =
		number == 1 ? overflow_first_page : windows[number - 1] + RING_WINDOW_BYTES;
	size_t size = RING_WINDOW_BYTES + (size_t)getpagesize();
	char *window =
		first_page ? (char *)syscall(SYS_mremap, first_page, 0L, size, (long)MREMAP_MAYMOVE)
			   : MAP_FAILED;
	if (window == MAP_FAILED)
		return false;
	if (!atomic_compare_exchange_strong(&windows[number], &(char *){ NULL }, window))
		syscall(SYS_munmap, window, size);
	return true;
}
