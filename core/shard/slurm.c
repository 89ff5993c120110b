#include "core/shard/slurm.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "core/install/paths.h"
#include "core/process/interrupt.h"
#include "core/process/tool.h"
#include "core/record/stored_run.h"
#include "core/run/run_info.h"
#include "core/shard/merge.h"
#include "core/shard/shard.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/shell.h"

/* A task that failed or was preempted resumes where it was, so a second try loses nothing. */
enum { ATTEMPTS = 2 };
#define FIRST_POLL_NS (250 * NS_PER_MS)
#define LONGEST_POLL_NS (15 * NS_PER_S)
#define CONTROLLER_PATIENCE_NS (600 * NS_PER_S)
#define CANCEL_PATIENCE_NS (60 * NS_PER_S)

struct array {
	const struct slurm_plan *plan;
	struct session *session;
	char *folder; /* RUN/shards */
	off_t *counted; /* how much of each shard's results.jsonl has been counted */
	size_t records;
};

static char *task_script(const struct slurm_plan *plan, const char *folder, uint64_t seed)
{
	AUTO_FREE char *cwd = path_absolute(".");
	AUTO_FREE char *flags = shell_join(strlist_words(&plan->task_flags));
	struct text script = { 0 };
	text_add(&script, "cd ");
	shell_quote(&script, cwd);
	text_add(&script, " && exec ");
	shell_quote(&script, install_program());
	text_addf(&script,
		  " run %s --seed %" PRIu64 " --shard \"$SLURM_ARRAY_TASK_ID\"/%" PRId64
		  " --resume -o ",
		  flags, seed, plan->shard_count);
	shell_quote(&script, folder);
	text_add(&script, "/\"$SLURM_ARRAY_TASK_ID\"");
	return text_take(&script);
}

/* Slurm reads the whole path as a pattern, and one with a backslash as no pattern at all. */
static char *output_flag(const char *folder)
{
	if (strchr(folder, '\\'))
		return xasprintf("--output=/dev/null");
	struct text flag = { 0 };
	text_add(&flag, "--output=");
	for (; *folder; folder++)
		text_addf(&flag, "%c%s", *folder, *folder == '%' ? "%" : "");
	text_add(&flag, "/%a.log");
	return text_take(&flag);
}

static void build_sbatch(const struct slurm_plan *plan, const char *folder, uint64_t seed,
			 const char *tasks, struct strlist *argv)
{
	bool sharing_chosen = false;
	for (size_t i = 0; i < plan->sbatch_flags.count; i++) {
		const char *flag = plan->sbatch_flags.items[i];
		sharing_chosen |= str_equal(flag, "-s") || str_starts(flag, "--oversub") ||
				  str_starts(flag, "--exclusive");
	}
	strlist_add_all(argv, (const char *[]){ "sbatch", "--parsable", "--job-name=profrun",
						"--nodes=1", "--open-mode=append", NULL });
	strlist_add_owned(argv, output_flag(folder));
	if (!sharing_chosen)
		strlist_add(argv, "--exclusive");
	strlist_add_all(argv, strlist_words(&plan->sbatch_flags));
	strlist_add_owned(argv, xasprintf("--chdir=%s", folder));
	strlist_add_owned(argv, xasprintf("--array=%s", tasks));
	strlist_add(argv, "--wrap");
	strlist_add_owned(argv, task_script(plan, folder, seed));
}

char *slurm_describe(const struct slurm_plan *plan, const char *run_directory, uint64_t seed)
{
	AUTO_FREE char *folder = path_join(run_directory, "shards");
	AUTO_FREE char *tasks = xasprintf("1-%" PRId64, plan->shard_count);
	AUTO_STRLIST struct strlist argv = { 0 };
	build_sbatch(plan, folder, seed, tasks, &argv);
	AUTO_FREE char *mkdir = shell_join((const char *[]){ "mkdir", "-p", folder, NULL });
	AUTO_FREE char *sbatch = shell_join(strlist_words(&argv));
	return xasprintf("%s && %s", mkdir, sbatch);
}

static char *shard_path(const struct array *array, int64_t index, const char *suffix)
{
	return xasprintf("%s/%" PRId64 "%s", array->folder, index, suffix);
}

static bool shard_is_finished(const struct array *array, int64_t index)
{
	AUTO_FREE char *path = shard_path(array, index, "");
	AUTO_STORED_RUN struct stored_run run = { 0 };
	return stored_run_open(&run, path, NULL) && run.run_info.status == RUN_STATUS_COMPLETE;
}

/* As --array takes them: "1-3,7". Empty if all have finished. */
static char *unfinished_tasks(const struct array *array)
{
	struct text tasks = { 0 };
	for (int64_t index = 1, first = 0; index <= array->plan->shard_count + 1; index++) {
		bool due = index <= array->plan->shard_count && !shard_is_finished(array, index);
		if (due && !first)
			first = index;
		if (due || !first)
			continue;
		text_addf(&tasks, "%s%" PRId64, tasks.length ? "," : "", first);
		if (first < index - 1)
			text_addf(&tasks, "-%" PRId64, index - 1);
		first = 0;
	}
	return text_take(&tasks);
}

static void count_new_records(struct array *array)
{
	for (int64_t i = 0; i < array->plan->shard_count; i++) {
		AUTO_FREE char *path = shard_path(array, i + 1, "/results.jsonl");
		AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
		char chunk[1 << 16];
		for (ssize_t got;
		     fd >= 0 && (got = pread(fd, chunk, sizeof chunk, array->counted[i])) > 0;) {
			array->counted[i] += got;
			for (ssize_t at = 0; at < got; at++)
				array->records += chunk[at] == '\n';
		}
	}
	size_t total = array->session->catalog->workload_count;
	if (array->records > total) /* a resumed task writes its last record again */
		array->records = total;
}

/* Any other state, also one that a later Slurm adds, is that of a task that may still run. */
static bool has_ended(const char *task)
{
	static const char *const ends[] = { "BOOT_FAIL ",     "CANCELLED ", "COMPLETED ",
					    "DEADLINE ",      "FAILED ",    "NODE_FAIL ",
					    "OUT_OF_MEMORY ", "PREEMPTED ", "REVOKED ",
					    "TIMEOUT " };
	for (size_t i = 0; i < COUNT_OF(ends); i++)
		if (str_starts(task, ends[i]))
			return true;
	return false;
}

/* A state and a reason for each task still in the queue, or NULL if the controller did not answer.
 */
static char *query_tasks(const char *job, struct error *error)
{
	AUTO_FREE char *listing = tool_output(
		(const char *[]){ "squeue", "--noheader", "--array", "--all", "--states=all",
				  "--format=%T %r", "--jobs", job, NULL },
		NULL, error);
	if (!listing && !strstr(error->message, "Invalid job id"))
		return NULL;
	error_clear(error);
	AUTO_STRLIST struct strlist tasks = { 0 };
	strlist_add_split(&tasks, listing ? listing : "", '\n');
	struct text states = { 0 };
	for (size_t i = 0; i < tasks.count; i++)
		if (!has_ended(tasks.items[i]))
			text_addf(&states, "%s\n", tasks.items[i]);
	return text_take(&states);
}

static void report_progress(struct array *array, const char *job, const char *states)
{
	AUTO_STRLIST struct strlist tasks = { 0 };
	strlist_add_split(&tasks, states, '\n');
	size_t waiting = 0;
	const char *reason = "None";
	for (size_t i = 0; i < tasks.count; i++) {
		const char *task = tasks.items[i], *space = strchr(task, ' ');
		bool runs = str_starts(task, "RUNNING ") || str_starts(task, "COMPLETING ");
		if (!runs && !waiting++ && space)
			reason = space + 1;
	}
	count_new_records(array);
	AUTO_TEXT struct text activity = { 0 };
	text_addf(&activity, "Slurm job %s: %zu running, %zu waiting", job, tasks.count - waiting,
		  waiting);
	/* Some, such as a limit of the partition, mean that it will never start. */
	if (!str_equal(reason, "None"))
		text_addf(&activity, " (%s)", reason);
	array->plan->progress(array->records, activity.data);
}

static bool await_job(struct array *array, const char *job, struct error *error)
{
	int64_t answered = clock_monotonic_ns(), cancelled = 0, pause = FIRST_POLL_NS;
	for (;; pause = pause < LONGEST_POLL_NS ? pause + pause / 8 : pause) {
		if (interrupt_pending() && !cancelled) {
			AUTO_FREE char *done =
				tool_output((const char *[]){ "scancel", job, NULL }, NULL, error);
			if (!done)
				return error_set(error, "job %s may still be running: %s", job,
						 error->message);
			cancelled = clock_monotonic_ns();
			pause = FIRST_POLL_NS;
		}
		AUTO_FREE char *states = query_tasks(job, error);
		int64_t now = clock_monotonic_ns();
		if (states) {
			answered = now;
			report_progress(array, job, states);
		}
		if ((states && !*states) || (cancelled && (interrupt_count() > 1 ||
							   now - cancelled > CANCEL_PATIENCE_NS))) {
			error_clear(error);
			return true;
		}
		if (!states && now - answered > CONTROLLER_PATIENCE_NS)
			return error_set(
				error,
				"lost touch with job %s; --resume will wait for it again: %s", job,
				error->message);
		struct timespec interval = clock_timespec(pause);
		nanosleep(&interval, NULL);
	}
}

/* The job is stored before it is waited for, so that a resumed run finds it still going. */
static bool submit_and_wait(struct array *array, const char *tasks, struct error *error)
{
	struct session *session = array->session;
	AUTO_STRLIST struct strlist argv = { 0 };
	build_sbatch(array->plan, array->folder, session->seed, tasks, &argv);
	AUTO_FREE char *job = tool_output(strlist_words(&argv), NULL, error);
	if (!job)
		return false;
	job[strspn(job, "0123456789")] = '\0';
	if (!*job)
		return error_set(error, "sbatch gave no job number; check --sbatch-arg");
	strlist_add(&session->store->run_info.slurm_jobs, job);
	run_info_store(session, RUN_STATUS_RUNNING, NULL);
	return await_job(array, job, error);
}

static void report_failed_task(const struct array *array, int64_t index)
{
	AUTO_FREE char *path = shard_path(array, index, ".log");
	AUTO_LINES struct lines lines = { 0 };
	AUTO_FREE char *last = NULL;
	bool opened = lines_open(&lines, path, 1 << 20, NULL);
	while (opened && lines_next(&lines, NULL)) {
		if (lines.length) {
			free(last);
			last = xstrndup(lines.line, 300);
		}
	}
	caveat_add(&array->session->store->run_info.caveats, "slurm_task_failed",
		   "Slurm task %" PRId64
		   " did not finish in %d tries. %s%s Mend the cause, and add --resume.",
		   index, ATTEMPTS,
		   last ? "Its log in shards/ ends: "
			: "It left no log: is the run's folder shared with the nodes?",
		   last ? last : "");
}

static bool merge_shards(const struct array *array, struct error *error)
{
	struct store *store = array->session->store;
	AUTO_STRLIST struct strlist paths = { 0 };
	caveat_list_free(&store->run_info.caveats);
	for (int64_t index = 1; index <= array->plan->shard_count; index++) {
		AUTO_FREE char *info = shard_path(array, index, "/run.json");
		if (file_exists(info))
			strlist_add_owned(&paths, shard_path(array, index, ""));
		if (!interrupt_pending() && !shard_is_finished(array, index))
			report_failed_task(array, index);
	}
	if (!paths.count)
		return run_info_store(array->session,
				      interrupt_pending() ? RUN_STATUS_INTERRUPTED
							  : RUN_STATUS_INCOMPLETE,
				      error);
	AUTO_FREE char *digest = shard_catalog_digest(array->session->catalog);
	struct merge *merge = merge_open(&paths, digest, error);
	bool ok = merge && store_truncate(store, 0, error) && merge_records(merge, store, error);
	merge_free(merge);
	/* With the whole catalog, also that of tasks that never started, which --resume checks. */

	return ok && run_info_store(array->session, store->run_info.status, error);
}

static bool run_array(struct array *array, struct error *error)
{
	const struct strlist *jobs = &array->session->store->run_info.slurm_jobs;
	const char *earlier = jobs->count ? jobs->items[jobs->count - 1] : NULL;
	if (!directory_make(array->folder, error) || (earlier && !await_job(array, earlier, error)))
		return false;
	for (int attempt = 0; attempt < ATTEMPTS && !interrupt_pending(); attempt++) {
		AUTO_FREE char *tasks = unfinished_tasks(array);
		if (*tasks && !submit_and_wait(array, tasks, error))
			return false;
	}
	return merge_shards(array, error);
}

bool slurm_check(const struct slurm_plan *plan, struct error *error)
{
	bool elsewhere = getenv("SBATCH_CLUSTERS") != NULL;
	for (size_t i = 0; i < plan->sbatch_flags.count; i++) {
		const char *flag = plan->sbatch_flags.items[i];
		elsewhere |= str_starts(flag, "-M") || str_starts(flag, "--clusters");
		if (str_equal(flag, "-W") || str_equal(flag, "--wait"))
			return error_set(error, "--sbatch-arg=%s: profrun waits by itself", flag);
	}
	return !elsewhere ||
	       error_set(error, "--slurm cannot follow a job on another cluster (--clusters, "
				"SBATCH_CLUSTERS); run this on that cluster's login node");
}

/* A filter from the user's profile, such as SQUEUE_PARTITION, would make a running job look ended
 * or keep it from being cancelled. */
static void forget_tool_defaults(void)
{
	AUTO_STRLIST struct strlist names = { 0 };
	strlist_add(&names, "SBATCH_WAIT");
	for (char **variable = environ; *variable; variable++)
		if (str_starts(*variable, "SQUEUE_") || str_starts(*variable, "SCANCEL_"))
			strlist_add_owned(&names, xstrndup(*variable, strcspn(*variable, "=")));
	for (size_t i = 0; i < names.count; i++)
		unsetenv(names.items[i]);
}

static enum store_outcome run_on_cluster(struct session *session, void *context,
					 struct error *error)
{
	const struct slurm_plan *plan = context;
	AUTO_FREE char *folder = path_join(session->store->directory, "shards");
	AUTO_FREE off_t *counted = xcalloc((size_t)plan->shard_count, sizeof *counted);
	forget_tool_defaults();
	if (run_info_store(session, RUN_STATUS_RUNNING, error) &&
	    run_array(&(struct array){ plan, session, folder, counted }, error))
		return STORE_OK;
	run_info_store(session, RUN_STATUS_FAILED, NULL);
	return STORE_FAILED;
}

enum store_outcome slurm_run(const struct slurm_plan *plan, const struct run_request *request,
			     struct run_result *result, struct error *error)
{
	return run_in_folder(request, run_on_cluster, (void *)plan, result, error);
}
