/* The keepers that this process has started, and what happens to them as a whole.
 *
 * A keeper is in a session of its own, so Ctrl-Z does not reach it: it is passed on, and the keeper
 * stops its command and its clock. A keeper that someone stops is continued at once, since it holds
 * the time limit. If one is killed, its processes fall to this process, which is a subreaper too.
 */
#ifndef CORE_PROCESS_KEEPERS_H
#define CORE_PROCESS_KEEPERS_H

#include <stdbool.h>

/* The runner's ends of one keeper. It must not move while it is in the list. */
struct keeper {
	int pid, socket, out, err;
	struct keeper *next;
};

/* Starts one and adds it to the list. Gives 0, or an errno. */
int keeper_start(struct keeper *keeper, const char *path);
/* Ends one that has been told to sweep, or has died: its processes are then killed from here. */
void keeper_end(struct keeper *keeper, bool has_swept);
/* Lets go of one without ending it, as a forked child must. */
void keeper_release(struct keeper *keeper);
struct keeper *keepers_first(void);
/* How often this process has been stopped and continued. */
int keepers_pause_count(void);

#endif
