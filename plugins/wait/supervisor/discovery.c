#include "plugins/wait/supervisor/discovery.h"

#include <dirent.h>
#include <fcntl.h>

#include "lib/base/clock.h"

/* A fork that runs a program as soon as this is not worth a process of its own. */
#define BARE_FORK_NS (5 * NS_PER_MS)
/* The longest that making a task is taken to need, on a busy machine. */
#define CREATING_NS (20 * NS_PER_MS)

static void read_name(int pid, int tid, struct timed_event *event)
{
	const struct task_files files = task_files_of(pid, tid);
	char name[sizeof event->task.name + 1];
	task_files_read(&files, "comm", name, sizeof name);
	memcpy(event->task.name, name, strnlen(name, sizeof event->task.name - 1));
	event->task.name[strcspn(event->task.name, "\n")] = '\0';
}

static void add_start(struct model *model, int pid, int tid, int creator, int64_t time)
{
	struct timed_event *event = model_add(model, CHANGE_START, tid, time);
	event->task.pid = pid;
	event->task.creator = creator;
	read_name(pid, tid, event);
}

/* Where its code and its stack start. It is 0 during an exec and after an exit. */
static uint64_t read_image(const struct task *task)
{
	enum { FIELDS_BEFORE_CODE = 24 };
	char text[1024];
	task_files_read(&task->files, "stat", text, sizeof text);
	char *at = strrchr(text, ')');
	for (int i = 0; at && i < FIELDS_BEFORE_CODE; i++)
		at = strchr(at + 1, ' ');
	if (!at)
		return 0;
	uint64_t code = strtoull(at, &at, 10), code_end = strtoull(at, &at, 10);
	uint64_t stack = strtoull(at, &at, 10);
	return code > 1 && stack ? code + 3 * code_end + 7 * stack : 0;
}

void discovery_add_root(struct model *model, int pid, int64_t time)
{
	add_start(model, pid, pid, 0, time);
	model_advance(model, time);
	model->root->image = read_image(model->root->main);
}

static void find_exec(struct model *model, struct task *task, int64_t time)
{
	struct program *program = task->program;
	uint64_t image = read_image(task);
	if (!image || image == program->image)
		return;
	if (program->has_execed ||
	    (program != model->root &&
	     time - model->recorder.log.processes[program->number].start > BARE_FORK_NS)) {
		for (struct task *old = model->live; old; old = old->hh.next)
			if (old->program == program)
				model_add(model, CHANGE_EXIT, old->tid, time);
		add_start(model, task->tid, task->tid, 0, time);
	}
	program->image = image;
	read_name(task->tid, task->tid, model_add(model, CHANGE_EXEC, task->tid, time));
}

static bool is_zombie(int pid)
{
	struct task_files files = task_files_of(pid, pid);
	struct system_call call;
	bool is_gone = task_files_call(&files, &call) == SEEN_GONE;
	task_files_close(&files);
	return is_gone;
}

static void find_children(struct model *model, const struct task_files *files, int64_t time)
{
	static char text[64 << 10];
	char *at = text;
	task_files_read(files, "children", text, sizeof text);
	for (int pid; (pid = strtol(at, &at, 10)) > 0;)
		if (!model_task(model, pid) && !is_zombie(pid))
			add_start(model, pid, pid, files->tid, time);
}

/* The one thread that says that it has just made one, or else the only one that could have. */
static int find_creator(const struct model *model, const struct program *program, int64_t time)
{
	int movers = 0, mover = 0, creators = 0, creator = 0;
	for (const struct task *task = model->live; task; task = task->hh.next) {
		if (task->program != program || !task->polled.has_moved)
			continue;
		movers++;
		mover = task->tid;
		if (task->polled.created_at > time - model->gap_ns - CREATING_NS) {
			creators++;
			creator = task->tid;
		}
	}
	return creators == 1 ? creator : movers == 1 ? mover : 0;
}

static void find_threads(struct model *model, const struct program *program, int64_t time)
{
	char path[64];
	snprintf(path, sizeof path, "/proc/%d/task", program->pid);
	DIR *folder = opendir(path);
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		int tid = strtol(entry->d_name, NULL, 10);
		if (tid && tid != program->pid && !model_task(model, tid))
			add_start(model, program->pid, tid, find_creator(model, program, time),
				  time);
	}
	if (folder)
		closedir(folder);
}

/* The last field is the latest id that the kernel gave out. A task gets its id a moment before it
 * can be found, so the search goes on for a while after that has changed. */
static bool may_have_new_tasks(struct discovery *discovery, int64_t time)
{
	AUTO_CLOSE int fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
	char text[128] = "";
	const char *field = read(fd, text, sizeof text - 1) > 0 ? strrchr(text, ' ') : NULL;
	long id = field ? strtol(field, NULL, 10) : 0;
	if (!id || id != discovery->latest_id)
		discovery->changed = time;
	discovery->latest_id = id;
	return time - discovery->changed < CREATING_NS;
}

void discovery_search(struct discovery *discovery, struct model *model, int64_t time)
{
	bool has_new = may_have_new_tasks(discovery, time);
	for (struct task *task = model->live; task; task = task->hh.next) {
		struct program *program = task->program;
		if (!task->polled.has_moved)
			continue;
		/* Threads are named soon after they start, if at all. */
		uint64_t polls = ++task->polled.polls;
		if ((polls & (polls - 1)) == 0) {
			struct timed_event renamed = { 0 };
			read_name(program->pid, task->tid, &renamed);
			if (renamed.task.name[0])
				model_add(model, CHANGE_RENAME, task->tid, time)->task =
					renamed.task;
		}
		if (task == program->main)
			find_exec(model, task, time);
		if (!has_new)
			continue;
		find_children(model, &task->files, time);
		if (program->last_searched != time)
			find_threads(model, program, time);
		program->last_searched = time;
	}
	/* Orphans come to the supervisor. */
	const struct task_files own = task_files_of(getpid(), getpid());
	if (has_new)
		find_children(model, &own, time);
}
