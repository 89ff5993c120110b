#include "core/run/side_by_side.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "core/process/interrupt.h"
#include "core/run/facts.h"
#include "core/run/trial_transfer.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include <string.h>

enum { GROUPS_PER_JOB = 4 };

struct task {
	struct group *group;
	size_t lane;
	int pid, result; /* 0 and -1 unless it is running */
	bool ended;
};

struct batch {
	struct session *session;
	struct group **groups; /* NULL once finished */
	size_t group_count, finished_groups;
	struct task *tasks; /* in the order of their groups */
	size_t task_count, started, running;
};

/* Hooks may touch anything, so a workload that has them meets no other. */
static bool has_hooks(const struct workload_spec *spec)
{
	return spec->setup || spec->prepare || spec->reset || spec->cleanup;
}

static bool may_share_the_host(struct group *group, size_t lane)
{
	const struct workload_spec *spec = group->spec;
	if (spec->prepare || spec->reset || spec->perturbation || spec->stop_after_ns || spec->load)
		return false;
	AUTO_PAIRS struct pairs facts = { 0 };
	facts_of_trial(&facts, group->trials);
	struct capture_request request = {
		.lane = spec->lanes[lane].lane,
		.options = &spec->lanes[lane].options,
		.run_directory = group->session->store->directory,
		.artifact_root = group->trials->artifact_root,
		.facts = &facts,
		.dry_run = true,
	};
	struct capture *capture = capture_new(&request);
	bool untimed = capture_is_untimed(capture);
	capture_free(capture);
	return untimed;
}

static void add_group(struct batch *batch, size_t position)
{
	struct group *group = group_begin(batch->session, position);
	*ARRAY_ADD(batch->groups, batch->group_count) = group;
	group_run_timed(group);
	for (size_t lane = 0; lane < group->spec->lane_count; lane++) {
		if (may_share_the_host(group, lane))
			*ARRAY_ADD(batch->tasks, batch->task_count) =
				(struct task){ group, lane, 0, -1 };
		else
			group_run_lane(group, lane);
	}
}

static _Noreturn void run_in_child(const struct task *task, int parent)
{
	struct group *group = task->group;
	struct session *session = group->session;
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
		_exit(1);
	spawner_forget_all();
	session->events = (struct session_events){ .command = session->events.command };
	for (size_t i = 0; i < group->count; i++)
		trial_detach(&group->trials[i]);
	group_run_lane(group, task->lane);
	spawner_close(&session->spawner);

	bool sent = true;
	for (size_t i = 0; i < group->count; i++) {
		sent = sent && trial_export(&group->trials[i], task->result);
		trial_free(&group->trials[i]);
	}
	const char *failure = session->error.message;
	_exit(!sent || (failure && !fd_write_all(task->result, failure, strlen(failure))));
}

static void start_task(struct batch *batch, struct task *task)
{
	int parent = getpid();
	trial_announce(task->group->trials, task->group->spec->lanes[task->lane].lane->name, 0.5);
	fflush(NULL);
	task->result = memfd_create("profrun-lane", MFD_CLOEXEC);
	task->pid = task->result < 0 ? -1 : fork();
	if (task->pid == 0)
		run_in_child(task, parent);
	if (task->pid > 0) {
		batch->running++;
		return;
	}
	error_format_errno(&batch->session->error, "cannot start a lane beside others; lower -j");
	cleanup_close(&task->result);
	*task = (struct task){ task->group, task->lane, 0, -1, true };
}

static void collect_task(struct batch *batch, struct task *task)
{
	struct group *group = task->group;
	lseek(task->result, 0, SEEK_SET);
	bool whole = true;
	for (size_t i = 0; i < group->count; i++)
		whole = whole && trial_import(&group->trials[i], task->result);
	char failure[4096] = "";
	if ((!whole || read(task->result, failure, sizeof failure - 1) > 0) &&
	    !batch->session->error.message)
		error_format(&batch->session->error, "%s",
			     whole ? failure : "a process that ran a lane was killed");
	close(task->result);
	*task = (struct task){ group, task->lane, 0, -1, true };
	batch->running--;
}

static bool has_work_left(const struct batch *batch, const struct group *group)
{
	for (size_t i = 0; i < batch->task_count; i++)
		if (!batch->tasks[i].ended && batch->tasks[i].group == group)
			return true;
	return false;
}

/* A finished workload is stored at once, so that no kill loses it. An interrupted one waits for its
 * turn, because what is stored out of turn is never run again. */
static void finish_ready_groups(struct batch *batch)
{
	bool in_turn = true;
	for (size_t i = 0; i < batch->group_count; i++) {
		struct group *group = batch->groups[i];
		if (!group)
			continue;
		if (has_work_left(batch, group) || (!in_turn && group_was_interrupted(group))) {
			in_turn = false;
			continue;
		}
		group_finish(STEAL(batch->groups[i]));
		batch->finished_groups++;
	}
}

static void run_tasks(struct batch *batch)
{
	struct session *session = batch->session;
	for (int forwarded = 0; batch->finished_groups < batch->group_count;) {
		while (batch->started < batch->task_count && batch->running < (size_t)session->jobs)
			start_task(batch, &batch->tasks[batch->started++]);
		bool forward = forwarded < interrupt_count();
		forwarded += forward;
		for (struct task *task = batch->tasks; task && task < batch->tasks + batch->started;
		     task++) {
			if (task->pid && forward)
				kill(task->pid, interrupt_signal());
			if (task->pid && waitpid(task->pid, NULL, WNOHANG) == task->pid)
				collect_task(batch, task);
		}
		finish_ready_groups(batch);
		if (session->events.tick)
			session->events.tick();
		if (batch->running)
			spawner_wait(10);
	}
}

void side_by_side_run_batch(struct session *session)
{
	const struct catalog *catalog = session->catalog;
	struct batch batch = { session };
	size_t position = session->position;
	bool alone = has_hooks(catalog->workloads[position].spec);
	do {
		add_group(&batch, position);
		finish_ready_groups(&batch);
		position += session_group_size(catalog, position);
	} while (!alone && batch.task_count && position < catalog->workload_count &&
		 !has_hooks(catalog->workloads[position].spec) && !session_is_ending(session) &&
		 !session_has_finished(session, position) &&
		 batch.group_count < GROUPS_PER_JOB * (size_t)session->jobs);
	run_tasks(&batch);
	free(batch.groups);
	free(batch.tasks);
}
