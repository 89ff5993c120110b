/* Programs that the tracer could break by its own needs.        confined SCENE */
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "scene_table.h"

STEP void site_work(int count)
{
	for (int i = 0; i < count; i++) {
		void *block = malloc(100);
		if (!block)
			exit(1);
		KEEP(block);
		free(block);
	}
}

static void address_limit(void)
{
	setrlimit(RLIMIT_AS, &(struct rlimit){ 16 << 20, 16 << 20 });
	site_work(500000);
	void *rest = malloc(8 << 20);
	KEEP(rest);
	exit(!rest);
}

static void lock_all(void)
{
	setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 8 << 20, 8 << 20 });
	if (mlockall(MCL_CURRENT) != 0)
		exit(1);
	site_work(1000);
}

#define ALLOW(name) \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), \
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

/* These are all the calls that the tracer may make at exit. */
static void own_filter(void)
{
	struct sock_filter rules[] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
				       ALLOW(exit_group),
				       ALLOW(futex),
				       ALLOW(getpid),
				       ALLOW(rt_sigprocmask),
				       ALLOW(clock_gettime),
				       ALLOW(mmap),
				       ALLOW(munmap),
				       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS) };
	site_work(1);
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		  &(struct sock_fprog){ sizeof rules / sizeof *rules, rules }) != 0)
		exit(1);
}

static sem_t loader_is_locked;

static int allocate_in_loader(struct dl_phdr_info *module, size_t size, void *unused)
{
	sem_post(&loader_is_locked);
	usleep(100000);
	site_work(1);
	return 1;
}

static void *list_modules(void *unused)
{
	dl_iterate_phdr(allocate_in_loader, NULL);
	return NULL;
}

/* One thread allocates inside the loader's lock while another, being unwound, waits for it. */
static void loader_lock(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, list_modules, NULL);
	sem_wait(&loader_is_locked);
	site_work(1);
	pthread_join(thread, NULL);
}

SCENES(SCENE(address_limit), SCENE(lock_all), SCENE(own_filter), SCENE(loader_lock))
