/* What heaptrack gets wrong by itself. The first argument chooses one:
 *
 *   corners            frees 100 bytes by realloc, and keeps 200 from memalign and 400 from pvalloc
 *   main_exits         main calls pthread_exit, and then site_thread allocates 100 bytes
 *   unshare            fails unless the process has just one thread
 *   loader_lock        one thread allocates inside dl_iterate_phdr, while another allocates
 *   load LIB [OTHER]   runs the plugin LIB, and then renames OTHER to LIB
 *   deepbind LIB       runs the plugin with RTLD_DEEPBIND
 *   unwaited_child     has a child that has ended, and that nobody waits for
 *   ignored_child      the same, with SIGCHLD ignored
 *
 * With -DPLUGIN=NAME it is the plugin, whose function NAME holds 1,000 bytes until the exit. */
#include "awkward/awkward.h"
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

static void *volatile kept;

#ifdef PLUGIN
SITE __attribute__((constructor)) void PLUGIN(void)
{
	kept = malloc(1000);
}

__attribute__((destructor)) static void release(void)
{
	free(kept);
}
#else
SITE void *site_thread(void *main_thread)
{
	pthread_join(*(pthread_t *)main_thread, NULL);
	return kept = malloc(100);
}

static void *allocate(void *unused)
{
	return kept = malloc(1);
}

/* heaptrack has not seen the new thread's stack before, and asks the loader about it. */
static int hold_loader_lock(struct dl_phdr_info *module, size_t size, void *thread)
{
	CHECK(pthread_create(thread, NULL, allocate, NULL) == 0);
	usleep(50000);
	kept = malloc(1);
	return 1;
}

static void leave_child(void)
{
	siginfo_t child;
	if (fork() == 0)
		_exit(0);
	waitid(P_ALL, 0, &child, WEXITED | WNOWAIT);
}

int main(int argc, char **argv)
{
	static pthread_t main_thread, other;
	CHECK(argc > 1);
	if (strcmp(argv[1], "corners") == 0) {
		/* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): it frees the block */
		kept = realloc(malloc(100), 0);
		kept = memalign(64, 200);
		kept = pvalloc(400);
	} else if (strcmp(argv[1], "main_exits") == 0) {
		main_thread = pthread_self();
		CHECK(pthread_create(&other, NULL, site_thread, &main_thread) == 0);
		pthread_exit(NULL);
	} else if (strcmp(argv[1], "unshare") == 0) {
		/* A container may forbid the call, but only threads make it invalid. */
		CHECK(unshare(CLONE_THREAD) == 0 || errno != EINVAL);
	} else if (strcmp(argv[1], "loader_lock") == 0) {
		dl_iterate_phdr(hold_loader_lock, &other);
		pthread_join(other, NULL);
	} else if (strcmp(argv[1], "load") == 0) {
		CHECK(dlopen(argv[2], RTLD_NOW));
		CHECK(argc == 3 || rename(argv[3], argv[2]) == 0);
	} else if (strcmp(argv[1], "deepbind") == 0) {
		CHECK(dlopen(argv[2], RTLD_NOW | RTLD_DEEPBIND));
	} else {
		if (strcmp(argv[1], "ignored_child") == 0)
			signal(SIGCHLD, SIG_IGN);
		kept = malloc(1);
		leave_child();
	}
	return 0;
}
#endif
