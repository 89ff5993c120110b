/* raw_release KEPT BRIEF: touches KEPT KiB, and forks a child that ends at once. Then it touches
 * BRIEF KiB and gives them back, past any preloaded library. With BRIEF 0 it writes the kept pages
 * again after each of three forks. */
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void touch(volatile char *block, size_t size)
{
	for (size_t at = 0; at < size; at += 4096)
		block[at] = 1;
}

static char *map(size_t size)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void run_child(void)
{
	if (fork() == 0)
		_exit(0);
	wait(NULL);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	int (*unmap)(void *, size_t) =
		(int (*)(void *, size_t))dlsym(dlopen("libc.so.6", RTLD_NOW), "munmap");
	size_t kept_size = strtoul(argv[1], NULL, 10) << 10;
	size_t brief_size = strtoul(argv[2], NULL, 10) << 10;
	char *kept = map(kept_size);
	touch(kept, kept_size);
	for (int i = 0; i < 3 && !brief_size; i++) {
		run_child();
		touch(kept, kept_size);
	}
	if (!brief_size)
		return 0;
	run_child();
	char *brief = map(brief_size);
	touch(brief, brief_size);
	return unmap(brief, brief_size);
}
