/*
 * phases: a workload whose working set is known by construction.
 *
 * Set-up maps a buffer and touches every page of it once. The region of
 * interest then sweeps a known "hot" prefix of the buffer, once for each size
 * given. Tear-down sweeps the whole buffer again, so a tool that leaks
 * samples from either side of the region reports a wrong answer.
 *
 * The region lies between the marks of <profrun/mark.h>. With -DNOP_SYNC=1 it
 * also has a spin loop at each end, for a sample's call stack to land in.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <profrun/mark.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, HUGE_PAGE = 2 << 20, MAX_PHASES = 16, MAX_WORKERS = 64 };

static const char usage[] =
	"usage: phases [options] HOT_SIZE...   (sizes take K, M or G)\n"
	"  -T SIZE  buffer size [twice the largest hot size]\n"
	"  -n N     sweeps per hot size [100]\n"
	"  -d MS    sweep each hot size for this long instead\n"
	"  -s SIZE  distance between accesses, a multiple of 8 [4K]\n"
	"  -w       write instead of read\n"
	"  -c N     also run code on N separate pages in each sweep (x86-64)\n"
	"  -t N     split the hot set between N threads\n"
	"  -p N     run the region in N processes\n"
	"  -H       ask for transparent huge pages\n"
	"  -S       map the buffer shared\n"
	"  -F FILE  map this file, which must be as large as the buffer\n"
	"  -Z       skip set-up (reads of anonymous memory then see the zero page)\n";

static struct {
	size_t total, stride, hot[MAX_PHASES];
	long sweeps, millis, code_pages;
	int phases, threads, processes;
	int write, huge, shared, skip_setup;
	const char *file;
} opt = { .stride = PAGE, .sweeps = 100, .threads = 1, .processes = 1 };

struct job {
	pthread_t thread;
	char *start;
	size_t length;
	long sweeps_done;
};

static char *code;

static void die(const char *what)
{
	perror(what);
	exit(1);
}

static double now_ms(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * 1e3 + ts.tv_nsec / 1e6;
}

/* The sum is returned because valgrind drops loads whose value is unused. */
__attribute__((noinline)) static uint64_t sweep(char *start, size_t length, size_t stride,
						int writing)
{
	uint64_t sum = 0;

	for (size_t at = 0; at < length; at += stride) {
		/* With one access per page, vary the cache line to avoid set conflicts. */
		size_t skew = stride == PAGE ? at / PAGE % 64 * 64 : 0;
		volatile uint64_t *word = (uint64_t *)(start + at + skew);

		if (writing)
			*word = at;
		else
			sum += *word;
	}
	return sum;
}

static void *run_job(void *arg)
{
	struct job *job = arg;
	double deadline = opt.millis ? now_ms() + opt.millis : 0;
	long clock_every = 1 + 16384 / (1 + job->length / opt.stride);
	volatile uint64_t sink = 0;
	long done = 0;

	while (opt.millis ? done % clock_every || now_ms() < deadline : done < opt.sweeps) {
		sink += sweep(job->start, job->length, opt.stride, opt.write);
		for (long i = 0; i < opt.code_pages; i++)
			((void (*)(void))(code + i * PAGE))();
		done++;
	}
	(void)sink;
	job->sweeps_done = done;
	return NULL;
}

/* Returns the number of sweeps that the first thread completed. */
static long run_phase(char *buffer, size_t hot)
{
	struct job jobs[MAX_WORKERS] = { 0 };
	size_t pages = hot / PAGE;

	for (int i = 0; i < opt.threads; i++) {
		size_t first = pages * i / opt.threads, last = pages * (i + 1) / opt.threads;

		jobs[i].start = buffer + first * PAGE;
		jobs[i].length = (last - first) * PAGE;
		if (i > 0 && pthread_create(&jobs[i].thread, NULL, run_job, &jobs[i]))
			die("pthread_create");
	}
	run_job(&jobs[0]);
	for (int i = 1; i < opt.threads; i++)
		pthread_join(jobs[i].thread, NULL);
	return jobs[0].sweeps_done;
}

static long run_region(char *buffer)
{
	long sweeps = 0;
	int is_child = 0;

	for (int i = 1; i < opt.processes && !is_child; i++) {
		pid_t pid = fork();

		if (pid < 0)
			die("fork");
		is_child = pid == 0;
	}
	for (int i = 0; i < opt.phases; i++)
		sweeps += run_phase(buffer, opt.hot[i]);
	if (is_child)
		_exit(0);
	while (opt.processes > 1 && wait(NULL) > 0)
		continue;
	return sweeps;
}

/* Inaccessible neighbours keep the buffer a mapping of its own in smaps. */
static char *map_buffer(void)
{
	int fd = opt.file ? open(opt.file, O_RDONLY) : -1;
	int flags = MAP_FIXED | (opt.file ? 0 : MAP_ANONYMOUS) |
		    (opt.shared && !opt.file ? MAP_SHARED : MAP_PRIVATE);
	char *base = mmap(NULL, opt.total + 2 * HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);

	if (opt.file && fd < 0)
		die(opt.file);
	if (base == MAP_FAILED)
		die("mmap");
	base += HUGE_PAGE - (uintptr_t)base % HUGE_PAGE;
	if (mmap(base, opt.total, PROT_READ | PROT_WRITE, flags, fd, 0) == MAP_FAILED)
		die("mmap");
	madvise(base, opt.total, opt.huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	return base;
}

static void map_code(void)
{
	size_t length = opt.code_pages * PAGE;

	code = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (code == MAP_FAILED)
		die("mmap");
	memset(code, 0xc3, length); /* x86 "ret" */
	if (mprotect(code, length, PROT_READ | PROT_EXEC))
		die("mprotect");
}

static size_t parse_size(const char *text)
{
	char *unit;
	size_t value = strtoull(text, &unit, 10);

	return value << (*unit == 'K' ? 10 : *unit == 'M' ? 20 : *unit == 'G' ? 30 : 0);
}

static int parse_options(int argc, char **argv)
{
	size_t largest = 0;

	for (int c; (c = getopt(argc, argv, "T:n:d:s:wc:t:p:HSF:Z")) != -1;) {
		switch (c) {
		case 'T':
			opt.total = parse_size(optarg);
			break;
		case 'n':
			opt.sweeps = atol(optarg);
			break;
		case 'd':
			opt.millis = atol(optarg);
			break;
		case 's':
			opt.stride = parse_size(optarg);
			break;
		case 'w':
			opt.write = 1;
			break;
		case 'c':
			opt.code_pages = atol(optarg);
			break;
		case 't':
			opt.threads = atoi(optarg);
			break;
		case 'p':
			opt.processes = atoi(optarg);
			break;
		case 'H':
			opt.huge = 1;
			break;
		case 'S':
			opt.shared = 1;
			break;
		case 'F':
			opt.file = optarg;
			break;
		case 'Z':
			opt.skip_setup = 1;
			break;
		default:
			return 0;
		}
	}
	for (; optind < argc; optind++) {
		size_t hot = parse_size(argv[optind]);

		if (hot == 0 || hot % PAGE || opt.phases == MAX_PHASES)
			return 0;
		opt.hot[opt.phases++] = hot;
		largest = hot > largest ? hot : largest;
	}
	if (opt.total == 0)
		opt.total = 2 * largest;
	return opt.phases > 0 && largest <= opt.total && opt.total % PAGE == 0 && opt.stride > 0 &&
	       opt.stride % 8 == 0 && opt.code_pages >= 0 && opt.threads >= 1 &&
	       opt.threads <= MAX_WORKERS && opt.processes >= 1 && opt.processes <= MAX_WORKERS;
}

int main(int argc, char **argv)
{
	if (!parse_options(argc, argv)) {
		fputs(usage, stderr);
		return 2;
	}

	char *buffer = map_buffer();

	if (opt.code_pages)
		map_code();
	if (!opt.skip_setup)
		sweep(buffer, opt.total, PAGE, !opt.file);

	double began = now_ms();

	PROFRUN_REGION_BEGIN("sweeps");

#if NOP_SYNC
	for (long spin = 0; spin < 200000; spin++)
		__asm__ volatile("nop");
#endif

	long sweeps = run_region(buffer);

#if NOP_SYNC
	for (long spin = 0; spin < 200000; spin++)
		__asm__ volatile("nop");
#endif

	PROFRUN_REGION_END("sweeps");

	double elapsed = now_ms() - began;

	sweep(buffer, opt.total, PAGE, !opt.file);
	printf("sweeps=%ld region_ms=%.1f\n", sweeps, elapsed);
	return 0;
}
