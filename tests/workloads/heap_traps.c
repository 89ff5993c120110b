/* Programs that mislead a heap profiler. The first argument chooses one:
 *
 *   claim SEEN OWN   mallocs SEEN bytes in one block (none for 0), and reports OWN as its own count
 *   arena            touches 128 MiB from mmap, beside one block of 1,000 bytes
 *   idle_child       site_parent 1/1000000, then a forked site_child 1/10
 *   busy_child       site_parent 1/1000, then a forked site_child 1/1000000
 *   padded           100,000 blocks of one byte, and between two such crowds one of argv[2] bytes
 *   waste            a site for each table of wasted blocks, and site_well_used for none
 *   avx512           runs an instruction that valgrind lacks (x86-64)
 *   exec_in_root P   changes to the root folder, and becomes the program P
 *   random           draws a random number
 *   seed_by_time     seeds rand from the time; seed_by_pid and seed_by_constant are like it
 *   poll_clock       reads the clock 1,000 times
 *   wait             allocates 1/1000 and waits for a signal
 */
#include "awkward/awkward.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <time.h>

static void *volatile kept;

SITE void site_parent(size_t size)
{
	kept = malloc(size);
}

SITE void site_child(size_t size)
{
	kept = malloc(size);
}

static void fork_after(size_t parent, size_t child)
{
	site_parent(parent);
	if (fork() == 0)
		site_child(child);
	else
		wait(NULL);
}

static void touch(volatile char *block, size_t count)
{
	for (size_t i = 0; i < count; i++)
		block[i] = (char)(block[i] + 1);
}

SITE void site_short_lived(void)
{
	for (int i = 0; i < 50; i++) {
		char *block = calloc(1, 8);
		touch(block, 8);
		free(block);
	}
}

SITE void site_never_read(void)
{
	volatile char *block = kept = malloc(3000);
	block[0] = 1;
}

SITE void site_barely_used(void)
{
	touch(kept = malloc(10000), 1000);
}

SITE void site_well_used(void)
{
	touch(kept = malloc(2000), 2000);
}

/* Without stdio, which would allocate. */
static void claim(const char *seen, const char *own)
{
	if (atol(seen))
		site_parent((size_t)atol(seen));
	char row[128];
	int length = snprintf(row, sizeof row, "{\"name\":\"own\",\"allocated_bytes\":%s}\n", own);
	const char *path = getenv("PROFRUN_BENCH_JSONL");
	CHECK(path);
	int fd = open(path, O_WRONLY | O_APPEND | O_CREAT, 0666);
	CHECK(write(fd, row, (size_t)length) == length);
}

static void crowd(size_t size)
{
	static void *blocks[100000];
	for (size_t i = 0; i < 100000; i++)
		blocks[i] = malloc(1);
	for (size_t i = 0; i < 100000; i++)
		free(blocks[i]);
	free(kept = malloc(size));
}

static void arena(void)
{
	size_t size = 128 << 20;
	site_parent(1000);
	CHECK(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
		   -1, 0) != MAP_FAILED);
}

int main(int argc, char **argv)
{
	CHECK(argc > 1);
	if (strcmp(argv[1], "claim") == 0 && argc == 4) {
		claim(argv[2], argv[3]);
	} else if (strcmp(argv[1], "arena") == 0) {
		arena();
	} else if (strcmp(argv[1], "idle_child") == 0) {
		fork_after(1000000, 10);
	} else if (strcmp(argv[1], "busy_child") == 0) {
		fork_after(1000, 1000000);
	} else if (strcmp(argv[1], "padded") == 0 && argc == 3) {
		crowd((size_t)atol(argv[2]));
		crowd(1);
	} else if (strcmp(argv[1], "waste") == 0) {
		site_short_lived();
		site_never_read();
		site_barely_used();
		site_well_used();
	} else if (strcmp(argv[1], "exec_in_root") == 0 && argc == 3) {
		CHECK(chdir("/") == 0 && execv(argv[2], argv + 2) == 0);
	} else if (strcmp(argv[1], "random") == 0) {
		CHECK(getrandom(&argc, sizeof argc, 0) == sizeof argc);
	} else if (strcmp(argv[1], "seed_by_time") == 0) {
		srand((unsigned)time(NULL));
	} else if (strcmp(argv[1], "seed_by_pid") == 0) {
		srand48(getpid());
	} else if (strcmp(argv[1], "seed_by_constant") == 0) {
		srand(42);
		clock_gettime(CLOCK_MONOTONIC, &(struct timespec){ 0 });
	} else if (strcmp(argv[1], "poll_clock") == 0) {
		for (int i = 0; i < 1000; i++)
			clock_gettime(CLOCK_MONOTONIC, &(struct timespec){ 0 });
	} else if (strcmp(argv[1], "wait") == 0) {
		site_parent(1000);
		pause();
#ifdef __x86_64__
	} else if (strcmp(argv[1], "avx512") == 0) {
		__asm__ volatile("vpxord %zmm0, %zmm0, %zmm0");
#endif
	} else {
		CHECK(!"a known argument");
	}
	return 0;
}
