/* Makes brief waits for an io_uring, none of which anything interrupts, for 300 ms of CPU time. Its
 * own alarm then interrupts a long one.
 *
 * Right answer: exit 0. It exits 1 for an EINTR too many, 2 for one too few, and 77 with no ring.
 */
#include <errno.h>
#include <linux/io_uring.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static long ring;

static bool is_interrupted(struct __kernel_timespec timeout)
{
	struct io_uring_getevents_arg argument = { .ts = (uintptr_t)&timeout };
	return syscall(SYS_io_uring_enter, ring, 0, 1,
		       IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &argument,
		       sizeof argument) < 0 &&
	       errno == EINTR;
}

static void on_alarm(int number)
{
}

int main(void)
{
	struct io_uring_params parameters = { 0 };
	ring = syscall(SYS_io_uring_setup, 1, &parameters);
	if (ring < 0 || !(parameters.features & IORING_FEAT_EXT_ARG))
		return 77;
	prctl(PR_SET_TIMERSLACK, 1);
	while (clock() < CLOCKS_PER_SEC * 3 / 10)
		for (int i = 0; i < 100; i++)
			if (is_interrupted((struct __kernel_timespec){ 0 }))
				return 1;
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 10000 }, { 0, 10000 } }, NULL);
	return is_interrupted((struct __kernel_timespec){ .tv_sec = 10 }) ? 0 : 2;
}
