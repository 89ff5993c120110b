/* zones SHAPE [ARGUMENT...]: marked programs whose counts and times are known. */
#include <profrun/mark.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long count, extra;

static long now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static long spin(long ns)
{
	long begin = now_ns(), now;
	while ((now = now_ns()) < begin + ns)
		continue;
	return now - begin;
}

/* `count` requests, each with one parse and two steps. */
static void *serve(void *unused)
{
	for (long i = 0; i < count; i++) {
		PROFRUN_ZONE("request");
		PROFRUN_ZONE_BEGIN("parse");
		PROFRUN_ZONE_END("parse");
		for (int step = 0; step < 2; step++) {
			PROFRUN_ZONE("step");
		}
	}
	return unused;
}

static void in_threads(void *(*work)(void *), long threads)
{
	pthread_t started[64];
	for (long i = 0; i < threads; i++)
		pthread_create(&started[i], NULL, work, NULL);
	for (long i = 0; i < threads; i++)
		pthread_join(started[i], NULL);
}

/* Serves 14 times: in 3 rounds of 2 threads and on the main one, and the same in a child, which
 * leaves the zone that it was born in. */
static void tree(void)
{
	PROFRUN_ZONE("all");
	pid_t child = fork();
	for (int round = 0; round < 3; round++)
		in_threads(serve, 2);
	serve(NULL);
	if (child)
		waitpid(child, NULL, 0);
}

/* Prints a bound below and one above each duration, so that a busy machine changes nothing. */
static void spread(void)
{
	for (long i = 0; i < count; i++) {
		long before = now_ns();
		PROFRUN_ZONE_BEGIN("parse");
		long inside = spin(20000 + i * 7919 % count * 200);
		PROFRUN_ZONE_END("parse");
		long outside = now_ns() - before;
		printf("%ld %ld\n", inside, outside);
	}
}

/* One request in twenty takes `extra` percent longer. */
static void tail(void)
{
	for (long i = 0; i < count; i++) {
		PROFRUN_ZONE("parse");
		spin(i % 20 ? 2000 : 2000 + 20 * extra);
	}
}

static void killed(void)
{
	PROFRUN_ZONE("doomed");
	serve(NULL);
	raise(SIGKILL);
}

static void unpaired(void)
{
	for (long i = 0; i < count; i++) {
		PROFRUN_ZONE_BEGIN("leak");
		PROFRUN_ZONE("sound");
		PROFRUN_ZONE_END("stray");
	}
}

/* `count` zones under `extra` names, all in one buffer. */
static void names(void)
{
	char name[32];
	for (long i = 0; i < count; i++) {
		snprintf(name, sizeof name, "name %ld", i % extra);
		PROFRUN_ZONE(name);
		name[0] = '\0';
	}
}

static void descend(long levels)
{
	PROFRUN_ZONE("level");
	if (levels > 1)
		descend(levels - 1);
}

static void recursion(void)
{
	PROFRUN_ZONE("top");
	descend(count);
}

static void frames(void)
{
	for (long i = 0; i <= count; i++) {
		PROFRUN_FRAME("main loop");
		PROFRUN_COUNTER("queue", i == count ? 3 : i - 5);
		spin(i == count / 2 ? 2000000 : 0);
	}
}

static volatile long handled;

static void handle(int signal_number)
{
	PROFRUN_ZONE("handler");
	handled = handled + 1;
}

/* Prints how many zones it made outside the handler, and in it. */
static void signals(void)
{
	long made = 0;
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = handle }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 100 }, { 0, 100 } }, NULL);
	for (; handled < count; made++) {
		PROFRUN_ZONE("loop");
	}
	signal(SIGALRM, SIG_IGN);
	printf("%ld %ld\n", made, handled);
}

static void *mark_only(void *unused)
{
	for (long i = 0; i < count; i++) {
		PROFRUN_ZONE("empty");
	}
	return unused;
}

static void *mark_nested(void *unused)
{
	for (long i = 0; i < count; i += 4) {
		PROFRUN_ZONE("empty");
		PROFRUN_ZONE("second");
		PROFRUN_ZONE("third");
		PROFRUN_ZONE("fourth");
	}
	return unused;
}

/* The least that a zone can cost. */
static void *read_clock_twice(void *unused)
{
	for (long i = 0; i < 2 * count; i++) {
#ifdef __x86_64__
		__asm__ volatile("" : : "r"(__builtin_ia32_rdtsc()));
#else
		now_ns();
#endif
	}
	return unused;
}

static __attribute__((noinline)) void traced_call(void)
{
	__asm__ volatile("");
}

static void *call_only(void *unused)
{
	for (long i = 0; i < count; i++)
		traced_call();
	return unused;
}

/* Prints the nanoseconds that a turn took, on `extra` threads at once. */
static void time_turns(void *(*work)(void *))
{
	long begin = now_ns();
	in_threads(work, extra);
	printf("%.3f\n", (double)(now_ns() - begin) / (double)count);
}

static void time_marks(void)
{
	time_turns(mark_only);
}

static void time_nested(void)
{
	time_turns(mark_nested);
}

static void time_clock(void)
{
	time_turns(read_clock_twice);
}

static void time_calls(void)
{
	time_turns(call_only);
}

static void requests(void)
{
	serve(NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = { { "requests", requests },     { "tree", tree },
		       { "spread", spread },	     { "tail", tail },
		       { "killed", killed },	     { "unpaired", unpaired },
		       { "names", names },	     { "recursion", recursion },
		       { "frames", frames },	     { "signals", signals },
		       { "time_marks", time_marks }, { "time_clock", time_clock },
		       { "time_calls", time_calls }, { "time_nested", time_nested } };
	count = argc > 2 ? atol(argv[2]) : 1000;
	extra = argc > 3 ? atol(argv[3]) : 0;
	for (size_t i = 0; argc > 1 && i < sizeof shapes / sizeof *shapes; i++) {
		if (strcmp(argv[1], shapes[i].name) == 0) {
			shapes[i].run();
			return 0;
		}
	}
	return 2;
}
