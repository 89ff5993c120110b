/* A page takes its accessed bit with it when it goes. These wrappers let the sampler read the
 * process first. Calls that bypass libc are not seen here; the sampler finds out what they lost. */
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "lib/inject/wrap.h"
#include "plugins/wss/marks/client.h"

/* Once a program has confined itself, any call of ours may be one that kills it. */
static _Atomic bool is_confined;
static INJECT_THREAD_LOCAL size_t released_bytes;

/* Small releases add up: malloc gives a whole heap back after the last of many small frees. */
static void before_release(size_t bytes)
{
	released_bytes += bytes;
	if (released_bytes < WSS_SMALLEST_RELEASE)
		return;
	released_bytes = 0;
	if (!is_confined)
		client_tell_of_release();
}

static void tell(char message)
{
	if (!is_confined)
		client_tell(message);
}

static void before_fork(void)
{
	tell(WSS_BEFORE_FORK);
}

__attribute__((constructor)) static void start(void)
{
	wrap_find_all();
	pthread_atfork(before_fork, NULL, NULL);
}

__attribute__((destructor)) static void finish(void)
{
	tell(WSS_BEFORE_EXIT);
}

WRAP(void, _exit, (int status))
{
	tell(WSS_BEFORE_EXIT);
	NEXT(_exit)(status);
}

WRAP(void, _Exit, (int status))
{
	wrapper__exit(status);
}

WRAP(int, munmap, (void *start, size_t length))
{
	before_release(length);
	return NEXT(munmap)(start, length);
}

static bool drops_pages(long advice)
{
	return advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_REMOVE;
}

WRAP(int, madvise, (void *start, size_t length, int advice))
{
	if (drops_pages(advice))
		before_release(length);
	return NEXT(madvise)(start, length, advice);
}

WRAP(void *, mremap, (void *start, size_t length, size_t new_length, int flags, void *new_start))
{
	before_release(length > new_length ? length - new_length : 0);
	return NEXT(mremap)(start, length, new_length, flags, new_start);
}

/* Runtimes give memory back by mapping empty pages over it. */
WRAP(void *, mmap, (void *start, size_t length, int access, int flags, int fd, long offset))
{
	before_release(flags & MAP_FIXED ? length : 0);
	return NEXT(mmap)(start, length, access, flags, fd, offset);
}

WRAP(void *, mmap64, (void *start, size_t length, int access, int flags, int fd, int64_t offset))
{
	before_release(flags & MAP_FIXED ? length : 0);
	return NEXT(mmap64)(start, length, access, flags, fd, offset);
}

WRAP(void *, sbrk, (intptr_t change))
{
	before_release(change < 0 ? -(size_t)change : 0);
	return NEXT(sbrk)(change);
}

WRAP(int, shmdt, (const void *start))
{
	before_release(WSS_SMALLEST_RELEASE);
	return NEXT(shmdt)(start);
}

/* libc's malloc makes its system calls directly. Other allocators come through the wrappers above,
 * and might not know the size of a block in the same way. */
static bool is_libc_malloc;

static size_t size_of(void *block)
{
	if (!is_libc_malloc || !block)
		return 0;
#if defined(__GLIBC__) && defined(__x86_64__)
	return ((const size_t *)block)[-1]; /* the call below would slow each free by a third */
#else
	return malloc_usable_size(block);
#endif
}

__attribute__((noinline)) static void free_slowly(void *block);

/* Nearly every call ends in a plain jump to the next. */
WRAP(void, free, (void *block))
{
	void (*next)(void *) = wrapped_free.next;
	size_t released = released_bytes + size_of(block);
	if (released >= WSS_SMALLEST_RELEASE || !next) {
		free_slowly(block);
		return;
	}
	released_bytes = released;
	next(block);
}

static void free_slowly(void *block)
{
	before_release(size_of(block));
	if (wrapped_free.next || !wrap_is_finding)
		NEXT(free)(block);
}

WRAP(void *, realloc, (void *block, size_t size))
{
	size_t old_size = size_of(block);
	before_release(old_size > size ? old_size - size : 0);
	return NEXT(realloc)(block, size);
}

static bool is_in_libc(void *function)
{
	Dl_info found, libc;
	return dladdr(function, &found) && dladdr(wrap_next(&wrapped__exit), &libc) &&
	       found.dli_fbase == libc.dli_fbase;
}

__attribute__((constructor)) static void find_allocator(void)
{
	is_libc_malloc = is_in_libc(wrap_next(&wrapped_free)) &&
			 is_in_libc(dlsym(RTLD_DEFAULT, "malloc_usable_size"));
}

WRAP(int, execve, (const char *path, char *const *argv, char *const *environment))
{
	tell(WSS_BEFORE_EXEC);
	return NEXT(execve)(path, argv, environment);
}

WRAP(int, execv, (const char *path, char *const *argv))
{
	tell(WSS_BEFORE_EXEC);
	return NEXT(execv)(path, argv);
}

WRAP(int, execvp, (const char *file, char *const *argv))
{
	tell(WSS_BEFORE_EXEC);
	return NEXT(execvp)(file, argv);
}

static int exec_list(int (*exec)(const char *, char *const *), const char *file, char *first,
		     va_list rest)
{
	va_list counted;
	va_copy(counted, rest);
	size_t count = 1;
	for (const char *word = first; word; word = va_arg(counted, char *))
		count++;
	va_end(counted);
	char *argv[count];
	argv[0] = first;
	for (size_t i = 1; i < count; i++)
		argv[i] = va_arg(rest, char *);
	return exec(file, argv);
}

WRAP(int, execl, (const char *path, char *first, ...))
{
	va_list rest;
	va_start(rest, first);
	int result = exec_list(wrapper_execv, path, first, rest);
	va_end(rest);
	return result;
}

WRAP(int, execlp, (const char *file, char *first, ...))
{
	va_list rest;
	va_start(rest, first);
	int result = exec_list(wrapper_execvp, file, first, rest);
	va_end(rest);
	return result;
}

WRAP(int, prctl, (int option, long a, long b, long c, long d))
{
	if (option == PR_SET_SECCOMP)
		is_confined = true;
	return NEXT(prctl)(option, a, b, c, d);
}

WRAP(long, syscall, (long number, long a, long b, long c, long d, long e, long f))
{
	if (number == SYS_seccomp || (number == SYS_prctl && a == PR_SET_SECCOMP))
		is_confined = true;
	else if (number == SYS_munmap || (number == SYS_madvise && drops_pages(c)))
		before_release((size_t)b);
	else if (number == SYS_mremap && b > c)
		before_release((size_t)(b - c));
	else if (number == SYS_exit_group)
		tell(WSS_BEFORE_EXIT);
	return NEXT(syscall)(number, a, b, c, d, e, f);
}
