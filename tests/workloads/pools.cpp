/* A little of all that a memory trace can hold: a thread, a child, an operator new of its own, a
 * marked arena, and two calls on one line.
 *
 * Right answer (calls, bytes, bytes live at the end):
 *   site_new      3  120     0  through the program's own operator new
 *   site_twins    2   30     0  from two call sites
 *   site_thread  20  400     0  all temporary
 *   site_child    1  700   700  the child also frees a block that it inherited
 *   site_leak     1 5000  5000
 *   "nodes"       6  192    32  marked; four end in a reset
 */
#include <profrun/mark.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define SITE extern "C" __attribute__((noinline))

static void *volatile held[3];
static char arena[256];

__attribute__((noinline)) void *operator new(size_t size)
{
	void *block = malloc(size);
	if (!block)
		abort();
	return block;
}

SITE void site_new(int slot)
{
	held[slot] = operator new(40);
}

SITE void site_twins()
{
	held[0] = malloc(10), held[1] = malloc(20);
}

SITE void *site_thread(void *)
{
	for (volatile int i = 0; i < 20; i = i + 1) {
		held[2] = malloc(20);
		free(held[2]);
	}
	return nullptr;
}

SITE void site_child()
{
	free(held[0]);
	held[0] = malloc(700);
}

SITE void site_leak()
{
	held[2] = malloc(5000);
}

SITE void site_arena(int count)
{
	for (int i = 0; i < count; i++)
		PROFRUN_ALLOC(arena, "nodes", arena + 32 * i, 32);
}

int main()
{
	for (int slot = 0; slot < 3; slot++)
		site_new(slot);
	for (void *block : held)
		free(block);
	site_twins();
	pthread_t thread;
	if (pthread_create(&thread, nullptr, site_thread, nullptr) || pthread_join(thread, nullptr))
		return 1;
	if (fork() == 0) {
		site_child();
		_exit(0);
	}
	wait(nullptr);
	free(held[0]);
	free(held[1]);
	site_arena(4);
	PROFRUN_RESET(arena);
	site_arena(2);
	PROFRUN_FREE(arena, arena);
	site_leak();
	return 0;
}
