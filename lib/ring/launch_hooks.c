/* These may run in a vfork child, and so change nothing but the ring. */
#include "lib/ring/launch_hooks.h"

#include <dlfcn.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/inject/inject.h"
#include "lib/ring/writer.h"

static struct {
	__typeof__(execve) *execve;
	__typeof__(execvpe) *execvpe;
	__typeof__(fexecve) *fexecve;
	__typeof__(system) *system;
	__typeof__(popen) *popen;
	__typeof__(posix_spawn) *posix_spawn, *posix_spawnp;
} real;

static const char *own_library;
static uid_t first_user;

#define FIND(name) (real.name = (__typeof__(real.name))dlsym(RTLD_NEXT, #name))

__attribute__((constructor)) static void find_real(void)
{
	if (real.posix_spawnp)
		return;
	lane_launch_board(); /* first, as dlsym may allocate */
	Dl_info library;
	own_library = dladdr(&real, &library) ? basename(library.dli_fname) : "";
	first_user = geteuid();
	FIND(execve);
	FIND(execvpe);
	FIND(fexecve);
	FIND(system);
	FIND(popen);
	FIND(posix_spawn);
	FIND(posix_spawnp);
}

static struct posted_launch *claim_launch(struct launch_board *board)
{
	while (board && ring_is_open()) {
		for (size_t i = 0; i < LAUNCH_BOARD_PLACES; i++) {
			struct posted_launch *launch = &board->places[i];
			if (atomic_compare_exchange_strong(&launch->state, &(uint32_t){ RING_FREE },
							   RING_CLAIMED))
				return launch;
		}
		ring_wait();
	}
	return NULL;
}

/* The path may be a bad pointer, for the kernel to refuse. */
static void post(struct launch_board *board, pid_t pid, uint64_t time, const char *program,
		 enum launch_news news)
{
	int saved = errno;
	struct posted_launch *launch = claim_launch(board);
	if (launch) {
		size_t length = inject_is_readable((uintptr_t)program & -(uintptr_t)8)
					? strnlen(program, RING_PATH - 1)
					: 0;
		memcpy(launch->program, length ? program : "", length);
		launch->program[length] = '\0';
		launch->pid = (struct ring_pid){ ring_pid_space(), (uint64_t)pid };
		launch->time = time;
		launch->news = news;
		launch->state = RING_READY;
		board->posted++;
	}
	errno = saved;
}

void launch_post_arrival(struct launch_board *board)
{
	post(board, getpid(), ring_now(&ring_link.settings), "", LAUNCH_ARRIVED);
}

static uint64_t before_exec(const char *program)
{
	find_real();
	uint64_t time = ring_now(&ring_link.settings);
	post(lane_launch_board(), getpid(), time, program, LAUNCH_BEGUN);
	lane_before_exec();
	return time;
}

static int after_exec(uint64_t time, int result)
{
	ring_note_failed_exec();
	post(lane_launch_board(), getpid(), time, "", LAUNCH_FAILED);
	return result;
}

INJECT_EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
	uint64_t time = before_exec(path);
	return after_exec(time, real.execve(path, argv, envp));
}

INJECT_EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
	uint64_t time = before_exec(file);
	return after_exec(time, real.execvpe(file, argv, envp));
}

INJECT_EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
	uint64_t time = before_exec(argv[0]);
	return after_exec(time, real.fexecve(fd, argv, envp));
}

INJECT_EXPORT int execv(const char *path, char *const argv[])
{
	return execve(path, argv, environ);
}

INJECT_EXPORT int execvp(const char *file, char *const argv[])
{
	return execvpe(file, argv, environ);
}

static int exec_list(__typeof__(execve) *exec, bool has_environment, const char *program,
		     const char *first, va_list rest)
{
	size_t count = 0;
	va_list counted;
	va_copy(counted, rest);
	for (const char *word = first; word; word = va_arg(counted, const char *))
		count++;
	va_end(counted);

	char *argv[count + 1];
	argv[0] = (char *)first;
	for (size_t i = 1; i <= count; i++)
		argv[i] = va_arg(rest, char *);
	return exec(program, argv, has_environment ? va_arg(rest, char *const *) : environ);
}

#define DEFINE_EXEC_LIST(name, exec, has_environment) \
	INJECT_EXPORT int name(const char *program, const char *first, ...) \
	{ \
		va_list rest; \
		va_start(rest, first); \
		int result = exec_list(exec, has_environment, program, first, rest); \
		va_end(rest); \
		return result; \
	}

DEFINE_EXEC_LIST(execl, execve, false)
DEFINE_EXEC_LIST(execle, execve, true)
DEFINE_EXEC_LIST(execlp, execvpe, false)

#define DEFINE_SPAWN(name) \
	INJECT_EXPORT int name( \
		pid_t *pid, const char *program, const posix_spawn_file_actions_t *actions, \
		const posix_spawnattr_t *attributes, char *const argv[], char *const envp[]) \
	{ \
		find_real(); \
		pid_t unwanted, *child = pid ? pid : &unwanted; \
		uint64_t time = ring_now(&ring_link.settings); \
		int error = real.name(child, program, actions, attributes, argv, envp); \
		if (!error) \
			post(lane_launch_board(), *child, time, program, LAUNCH_BEGUN); \
		return error; \
	}

DEFINE_SPAWN(posix_spawn)
DEFINE_SPAWN(posix_spawnp)

/* libc starts these shells by itself and keeps the pid, so only what they inherit can tell. */
static void before_shell(const char *command)
{
	find_real();
	const char *preloaded = getenv("LD_PRELOAD");
	bool will_connect = getenv(lane_ring_variable) && preloaded &&
			    strstr(preloaded, own_library) &&
			    (geteuid() == first_user || geteuid() == 0);
	if (command && !will_connect)
		post(lane_launch_board(), 0, ring_now(&ring_link.settings), "/bin/sh",
		     LAUNCH_BEGUN);
}

INJECT_EXPORT int system(const char *command)
{
	before_shell(command);
	return real.system(command);
}

INJECT_EXPORT FILE *popen(const char *command, const char *mode)
{
	before_shell(command);
	return real.popen(command, mode);
}
