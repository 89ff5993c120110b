/* Things that programs do to a tracer. The command line names one; each gives its right answer. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <profrun/mark.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "../awkward/awkward.h"

static char **arguments;

static SITE void site_work(int count)
{
	CHURN(count, 100);
}

static void wait_for(pid_t child)
{
	int status;
	CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static pthread_t start(void *(*function)(void *), void *argument)
{
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, function, argument) == 0);
	return thread;
}

/* site_work 20 2000. The tracer holds no descriptor, and uses none of those that follow. */
static void descriptors(void)
{
	site_work(10);
	for (int fd = 3; fd < 64; fd++)
		CHECK(fcntl(fd, F_GETFD) < 0);
	for (int fd = 0; fd < 1024; fd++)
		close(fd);
	for (int fd = 0; fd < 16; fd++)
		CHECK(open("file", O_RDWR | O_CREAT, 0600) == fd);
	site_work(10);
	for (int fd = 0; fd < 16; fd++)
		CHECK(lseek(fd, 0, SEEK_END) == 0);
}

static pthread_key_t key;

/* It asks to be called again, up to the last round that libc makes. */
static SITE void site_key_destructor(void *block)
{
	CHURN(1, 50);
	if (--*(int *)block)
		pthread_setspecific(key, block);
	else
		free(block);
}

static SITE void *site_short_thread(void *unused)
{
	int *rounds = malloc(20);
	*rounds = 4;
	pthread_setspecific(key, rounds);
	return unused;
}

/* site_short_thread 300 6000, site_key_destructor 1200 60000; never more than 4 threads. */
static void short_threads(void)
{
	pthread_key_create(&key, site_key_destructor);
	for (int i = 0; i < 100; i++) {
		pthread_t threads[3];
		for (int t = 0; t < 3; t++)
			threads[t] = start(site_short_thread, NULL);
		for (int t = 0; t < 3; t++)
			pthread_join(threads[t], NULL);
	}
}

static void *meet(void *barrier)
{
	site_work(10);
	pthread_barrier_wait(barrier);
	return NULL;
}

/* site_work 3000 300000, from 300 threads that are all alive at once. */
static void crowd(void)
{
	pthread_t threads[300];
	pthread_barrier_t barrier;
	pthread_barrier_init(&barrier, NULL, 300);
	for (int i = 0; i < 300; i++)
		threads[i] = start(meet, &barrier);
	for (int i = 0; i < 300; i++)
		pthread_join(threads[i], NULL);
}

static void *idle(void *unused)
{
	CHURN(1, 1);
	pause();
	return unused;
}

static void *brief(void *unused)
{
	CHURN(1, 1);
	return unused;
}

static long supervisor_peak_kib(void)
{
	char text[128];
	long peak = -1;
	snprintf(text, sizeof text, "/proc/%d/status", (int)getppid());
	FILE *status = fopen(text, "r");
	while (fgets(text, sizeof text, status))
		sscanf(text, "VmHWM: %ld", &peak);
	fclose(status);
	return peak;
}

/* site_work 4000000, beside an idle thread and a dead one. Prints how much the supervisor grew, in
 * KiB, while the last 72 MB of records were written. */
static void bystanders(void)
{
	start(idle, NULL);
	pthread_join(start(brief, NULL), NULL);
	site_work(1000000);
	long before = supervisor_peak_kib();
	site_work(3000000);
	printf("%ld\n", supervisor_peak_kib() - before);
}

static void *cancelled_later(void *reached)
{
	pthread_cancel(pthread_self());
	site_work(500000);
	*(int *)reached = 1;
	pthread_testcancel();
	return NULL;
}

/* site_work 500000: malloc is no cancellation point. Then a thread is cancelled inside the C++
 * library named next, whose destructors must run: site_guard 1 64. */
static void cancellation(void)
{
	int reached = 0;
	void *result;
	pthread_join(start(cancelled_later, &reached), &result);
	CHECK(reached && result == PTHREAD_CANCELED);

	void *library = dlopen(arguments[0], RTLD_NOW | RTLD_LOCAL);
	CHECK(library != NULL);
	int destroyed = 0;
	pthread_join(start((void *(*)(void *))dlsym(library, "cancel_self"), &destroyed), &result);
	CHECK(destroyed && result == PTHREAD_CANCELED);
	CHECK(((int (*)(void))dlsym(library, "catches_bad_alloc"))());
}

static _Atomic int stop;

static void *keep_allocating(void *unused)
{
	while (!stop) {
		CHURN(100, 8);
		usleep(50);
	}
	return unused;
}

/* site_work 200 20000, in 20 children that are forked while another thread allocates. */
static void forks(void)
{
	pthread_t thread = start(keep_allocating, NULL);
	for (int i = 0; i < 20; i++) {
		pid_t child = fork();
		if (child == 0) {
			site_work(10);
			_exit(0);
		}
		wait_for(child);
	}
	stop = 1;
	pthread_join(thread, NULL);
}

/* site_work 10 1000, and the command that follows. A failed exec changes nothing. */
static void spawn(void)
{
	pid_t child;
	CHECK(execl("/no/such/program", "program", (char *)NULL) == -1 && errno == ENOENT);
	CHECK(posix_spawn(&child, arguments[0], NULL, NULL, arguments, environ) == 0);
	wait_for(child);
	site_work(10);
}

static SITE void site_huge(void)
{
	CHURN(1, ((size_t)4 << 30) + 1);
}

/* Heap `nodes` gets 3 x 100 blocks of 24 bytes and is reset each time. Heap `text` gets 2 blocks of
 * 1000 at the same addresses, and one stays. site_arena 1 4096 holds them all. */
static SITE void site_arena(void)
{
	static char nodes, text;
	char *arena = malloc(4096);
	PROFRUN_ALLOC(&text, "text", arena, 1000);
	PROFRUN_ALLOC(&text, "text", arena + 1001, 1000);
	for (int round = 0; round < 3; round++) {
		for (int i = 0; i < 100; i++)
			PROFRUN_ALLOC(&nodes, "nodes", arena + 24 * i, 24);
		PROFRUN_RESET(&nodes);
	}
	PROFRUN_FREE(&text, arena + 1001);
	PROFRUN_PROGRESS("for another lane");
	free(arena);
}

static sigjmp_buf escape;

static void jump_out(int number)
{
	siglongjmp(escape, 1);
}

/* site_work 10 1000, after a timer has 50 times jumped out of a loop that is all marks. */
static void jumps(void)
{
	static volatile int count;
	signal(SIGALRM, jump_out);
	if (!sigsetjmp(escape, 1) || ++count < 50) {
		setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 200 }, NULL);
		for (;;)
			PROFRUN_RESET(&escape);
	}
	site_work(10);
}

/* Prints the time before and after the malloc of one block, and before and after its free. */
static SITE void site_sleeper(void)
{
	struct timespec times[4];
	clock_gettime(CLOCK_MONOTONIC, &times[0]);
	void *block = malloc(1);
	clock_gettime(CLOCK_MONOTONIC, &times[1]);
	usleep(100000);
	clock_gettime(CLOCK_MONOTONIC, &times[2]);
	free(block);
	clock_gettime(CLOCK_MONOTONIC, &times[3]);
	for (int i = 0; i < 4; i++)
		printf("%lld\n", times[i].tv_sec * 1000000000LL + times[i].tv_nsec);
}

/* A child outlives the supervisor, which ends or with "kill" is killed, and then writes more than
 * the ring would hold. */
static void orphan(void)
{
	int ready[2];
	CHECK(pipe(ready) == 0);
	if (fork() == 0) {
		site_work(1);
		CHECK(write(ready[1], "", 1) == 1);
		site_work(2000000);
		puts("finished");
		exit(0);
	}
	CHECK(read(ready[0], &(char){ 0 }, 1) == 1);
	if (strcmp(arguments[0], "kill") == 0)
		kill(getppid(), SIGKILL);
}

/* site_early 100000 1000000, then site_late 100000 2000000. */
static SITE void site_early(void)
{
	CHURN(100000, 10);
}

static SITE void site_late(void)
{
	CHURN(100000, 20);
}

static void phases(void)
{
	site_early();
	site_late();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = { { "bystanders", bystanders },
		       { "cancellation", cancellation },
		       { "crowd", crowd },
		       { "descriptors", descriptors },
		       { "forks", forks },
		       { "huge", site_huge },
		       { "jumps", jumps },
		       { "marks", site_arena },
		       { "orphan", orphan },
		       { "phases", phases },
		       { "short_threads", short_threads },
		       { "sleeper", site_sleeper },
		       { "spawn", spawn } };
	arguments = argv + 2;
	for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++) {
		if (strcmp(argv[1], scenes[i].name) == 0) {
			scenes[i].play();
			return 0;
		}
	}
	return 2;
}
