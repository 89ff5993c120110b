#include "lib/ring/launches.h"

#include <string.h>
#include <uthash.h>

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/proc/program.h"

struct launch {
	uint64_t time;
	int count; /* its failure may be read first */
	char *program;
};

/* What is known of one pid. A launch that is later than its last arrival was not seen. */
struct launch_history {
	UT_hash_handle hh;
	struct ring_pid pid;
	uint64_t last_arrival;
	struct launch *launches;
	size_t launch_count;
};

struct launches {
	struct launch_board *board;
	struct launch_history *histories;
	uint32_t taken;
};

static struct launch_history *history_of(struct launches *launches, struct ring_pid pid)
{
	struct launch_history *history;
	HASH_FIND(hh, launches->histories, &pid, sizeof pid, history);
	if (!history) {
		history = xcalloc(1, sizeof *history);
		history->pid = pid;
		HASH_ADD(hh, launches->histories, pid, sizeof pid, history);
	}
	return history;
}

static void add_launch(struct launches *launches, const struct posted_launch *posted)
{
	struct launch_history *history = history_of(launches, posted->pid);
	struct launch *launch = NULL;
	for (size_t i = 0; i < history->launch_count; i++) {
		if (history->launches[i].time == posted->time || !history->launches[i].count)
			launch = &history->launches[i];
		if (history->launches[i].time == posted->time)
			break;
	}
	if (!launch)
		launch = ARRAY_ADD(history->launches, history->launch_count);
	launch->time = posted->time;
	launch->count += posted->news == LAUNCH_FAILED ? -1 : 1;
	free(launch->program);
	launch->program = xstrndup(posted->program, RING_PATH - 1);
}

struct launches *launches_new(struct launch_board *board, const struct segment *segment,
			      int workload_pid, const char *program)
{
	struct launches *launches = xmalloc(sizeof *launches);
	*launches = (struct launches){ board };
	struct posted_launch first = { .pid = { ring_pid_space(), (uint64_t)workload_pid },
				       .time = segment->created.ticks };
	snprintf(first.program, sizeof first.program, "%s", program);
	add_launch(launches, &first);
	return launches;
}

void launches_free(struct launches *launches)
{
	struct launch_history *history = launches->histories;
	HASH_CLEAR(hh, launches->histories);
	for (struct launch_history *next; history; history = next) {
		next = history->hh.next;
		for (size_t i = 0; i < history->launch_count; i++)
			free(history->launches[i].program);
		free(history->launches);
		free(history);
	}
	free(launches);
}

void launches_note_arrival(struct launches *launches, struct ring_pid pid, uint64_t time)
{
	struct launch_history *history = history_of(launches, pid);
	if (time > history->last_arrival)
		history->last_arrival = time;
}

void launches_take(struct launches *launches, bool last)
{
	uint32_t count = launches->board->posted;
	if (count == launches->taken && !last)
		return;
	launches->taken = count;
	for (size_t i = 0; i < LAUNCH_BOARD_PLACES; i++) {
		struct posted_launch *posted = &launches->board->places[i];
		if (posted->state != RING_READY)
			continue;
		if (posted->news == LAUNCH_ARRIVED)
			launches_note_arrival(launches, posted->pid, posted->time);
		else
			add_launch(launches, posted);
		posted->state = RING_FREE;
	}
}

static enum launch_obstacle find_obstacle(const char *program)
{
	AUTO_FREE char *path = path_find_program(program, getenv("PATH"), ".");
	struct stat status;
	if (path && program_is_static(path))
		return LAUNCH_STATIC;
	AUTO_FREE char *foreign = path ? program_why_foreign(path) : NULL;
	if (foreign)
		return LAUNCH_FOREIGN;
	if (path && stat(path, &status) == 0 && status.st_mode & (S_ISUID | S_ISGID))
		return LAUNCH_SETUID;
	return LAUNCH_NOT_PRELOADED;
}

bool launches_next_unseen(const struct launches *launches, struct unseen_launch *launch)
{
	const struct launch_history *history =
		launch->history ? launch->history->hh.next : launches->histories;
	for (; history; history = history->hh.next) {
		for (size_t i = 0; i < history->launch_count; i++) {
			const struct launch *each = &history->launches[i];
			if (each->count <= 0 || each->time <= history->last_arrival)
				continue;
			*launch = (struct unseen_launch){ history->pid, each->program,
							  find_obstacle(each->program), history };
			return true;
		}
	}
	return false;
}
