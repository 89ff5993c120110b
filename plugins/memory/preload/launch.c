/* Tells the supervisor of each program that is started, so that one which the tracer never enters
 * does not go unnoticed. These may run in a vfork child, and so change nothing but the ring. */
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "plugins/memory/preload/lifecycle.h"
#include "plugins/memory/preload/module.h"
#include "plugins/memory/preload/next.h"
#include "plugins/memory/preload/writer.h"

static struct {
	__typeof__(execve) *execve;
	__typeof__(execvpe) *execvpe;
	__typeof__(fexecve) *fexecve;
	__typeof__(system) *system;
	__typeof__(popen) *popen;
	__typeof__(posix_spawn) *posix_spawn, *posix_spawnp;
} real;

#define FIND(name) (real.name = (__typeof__(real.name))next_symbol(#name))

__attribute__((constructor)) static void find_real(void)
{
	if (real.posix_spawnp)
		return;
	session_start();
	FIND(execve);
	FIND(execvpe);
	FIND(fexecve);
	FIND(system);
	FIND(popen);
	FIND(posix_spawn);
	FIND(posix_spawnp);
}

static struct posted_launch *claim_launch(void)
{
	while (ring_is_open()) {
		for (size_t i = 0; i < TRACER_LAUNCHES; i++) {
			struct posted_launch *launch = &session.shared->launches[i];
			if (atomic_compare_exchange_strong(&launch->state, &(uint32_t){ RING_FREE },
							   RING_CLAIMED))
				return launch;
		}
		ring_wait();
	}
	return NULL;
}

/* The path may be a bad pointer, for the kernel to refuse. */
static void post(pid_t pid, uint64_t time, const char *program, bool failed)
{
	int saved = errno;
	struct posted_launch *launch = claim_launch();
	if (launch) {
		size_t length = inject_is_readable((uintptr_t)program & -(uintptr_t)8)
					? strnlen(program, RING_PATH - 1)
					: 0;
		memcpy(launch->program, length ? program : "", length);
		launch->program[length] = '\0';
		launch->pid = (struct ring_pid){ ring_pid_space(), (uint64_t)pid };
		launch->time = time;
		launch->failed = failed;
		launch->state = RING_READY;
		session.shared->launches_posted++;
	}
	errno = saved;
}

static uint64_t before_exec(const char *program)
{
	find_real();
	uint64_t time = ring_now(&ring_link.settings);
	post(getpid(), time, program, false);
	lifecycle_before_exec();
	return time;
}

static int after_exec(uint64_t time, int result)
{
	ring_note_failed_exec();
	post(getpid(), time, "", true);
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
			post(*child, time, program, false); \
		return error; \
	}

DEFINE_SPAWN(posix_spawn)
DEFINE_SPAWN(posix_spawnp)

/* libc starts these shells by itself and keeps the pid, so only their environment can tell. */
static void before_shell(const char *command)
{
	find_real();
	const struct link_map *tracer = module_map_at((uintptr_t)&real);
	const char *preloaded = getenv("LD_PRELOAD");
	if (command && tracer &&
	    !(getenv(RING_VARIABLE) && preloaded && strstr(preloaded, basename(tracer->l_name))))
		post(0, ring_now(&ring_link.settings), "/bin/sh", false);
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
