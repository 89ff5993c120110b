/* Trees of processes whose peak is known.        tree SCENE
 * Pipes put every step in order, so the answers hold under any load. */
#include <signal.h>
#include <stdlib.h>

#include <sys/wait.h>
#include <unistd.h>

#include "scene_table.h"

enum { MIB = 1 << 20 };

static int up[2], down[2];
static void *volatile kept;

__attribute__((constructor)) static void open_pipes(void)
{
	if (pipe(up) != 0 || pipe(down) != 0)
		abort();
}

static void post(const int *channel)
{
	if (write(channel[1], "", 1) != 1)
		abort();
}

static void await(const int *channel)
{
	if (read(channel[0], &(char){ 0 }, 1) != 1)
		abort();
}

static void wait_for_all(void)
{
	while (wait(NULL) > 0)
		continue;
}

STEP void *site_parent(size_t mib)
{
	return kept = malloc(mib * MIB);
}

STEP void *site_child(size_t mib)
{
	return kept = malloc(mib * MIB);
}

/* 10 MiB that all share, and 4 times 50 at once. */
static void workers(void)
{
	site_parent(10);
	for (int i = 0; i < 4; i++) {
		if (fork() == 0) {
			site_child(50);
			post(up);
			await(down);
			_exit(0);
		}
		await(up);
	}
	for (int i = 0; i < 4; i++)
		post(down);
	wait_for_all();
}

/* 10 MiB, and 50 in each of 20 children, none of which frees it. */
static void in_turn(void)
{
	site_parent(10);
	for (int i = 0; i < 20; i++) {
		if (fork() == 0) {
			site_child(50);
			exit(0);
		}
		wait_for_all();
	}
}

/* The same, but each child is killed. */
static void killed(void)
{
	site_parent(10);
	for (int i = 0; i < 20; i++) {
		if (fork() == 0) {
			site_child(50);
			raise(SIGKILL);
		}
		wait_for_all();
	}
}

/* The parent adds 10 MiB just before it kills a child that has 50. */
static void killed_at_peak(void)
{
	pid_t child = fork();
	if (child == 0) {
		site_child(50);
		post(up);
		pause();
	}
	await(up);
	site_parent(10);
	kill(child, SIGKILL);
	wait_for_all();
}

/* The child still holds the 30 MiB that its parent has freed, when it adds 50. */
static void parent_frees(void)
{
	void *block = site_parent(30);
	if (fork() == 0) {
		await(down);
		site_child(50);
		_exit(0);
	}
	free(block);
	post(down);
	wait_for_all();
}

/* The 30 MiB are gone from both by then. */
static void both_free(void)
{
	void *block = site_parent(30);
	if (fork() == 0) {
		await(down);
		free(block);
		site_child(50);
		_exit(0);
	}
	free(block);
	post(down);
	wait_for_all();
}

/* An orphan adds 50 MiB to the 30 that its parent left it. */
static void orphan(void)
{
	if (fork() == 0) {
		site_parent(30);
		if (fork() == 0) {
			await(down);
			site_child(50);
		}
		_exit(0);
	}
	wait_for_all();
	post(down);
	close(up[1]);
	if (read(up[0], &(char){ 0 }, 1) != 0)
		abort();
}

/* 50 MiB, which the exec frees before the next program takes 50. */
static void exec(void)
{
	site_parent(50);
	execl("/proc/self/exe", "tree", "alone", NULL);
}

static void alone(void)
{
	site_child(50);
}

SCENES(SCENE(workers), SCENE(in_turn), SCENE(killed), SCENE(killed_at_peak), SCENE(parent_frees),
       SCENE(both_free), SCENE(orphan), SCENE(exec), SCENE(alone))
