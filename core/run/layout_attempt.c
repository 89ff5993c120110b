#include "core/run/layout_attempt.h"

#include <string.h>
#include <sys/inotify.h>

#include "core/run/attempt.h"
#include "core/run/figures.h"

/* A watch that has fired is gone, so each file gives one event and one farewell. */
static bool watch_files(int fd, const struct strlist *paths, int *watches, struct error *error)
{
	for (size_t i = 0; i < paths->count; i++)
		if (fd < 0 ||
		    (watches[i] = inotify_add_watch(fd, paths->items[i], IN_OPEN | IN_ONESHOT)) < 0)
			return error_errno(error, "inotify cannot tell whether it runs %s",
					   paths->items[i]);
	return true;
}

static void list_opened(int fd, const struct layout_attempt *request, const int *watches)
{
	struct inotify_event event; /* one about a file has no name after it */
	while (read(fd, &event, sizeof event) == sizeof event)
		for (size_t i = 0; i < request->watched->count; i++)
			if (event.wd == watches[i] && (event.mask & IN_OPEN))
				strlist_add(request->opened, request->watched->items[i]);
}

/* The hooks keep the trial's own launch, so this one is in its place only for the execution. */
static bool run_redirected(struct trial *trial, const struct layout_attempt *request,
			   struct attempt *attempt)
{
	struct launch launch = trial->launch;
	struct strlist environment = trial->environment;
	char *program = trial->program;
	trial->launch = (struct launch){ 0 };
	workload_launch_on_port(trial->workload, trial->scratch, launch.port, &trial->launch);
	trial->program = xstrdup(program);
	layout_copy_redirect(request->copy, &trial->launch, &trial->program);
	AUTO_FREE char *shift = xasprintf("%0*d", (int)request->stack_shift, 0);
	pairs_set(&trial->launch.env, "PROFRUN_PADDING", shift);
	trial->environment = (struct strlist){ 0 };
	trial_build_environment(trial, NULL, trial->bench_path, &trial->environment);

	bool ended = attempt_run(trial, attempt);

	launch_free(&trial->launch);
	strlist_free(&trial->environment);
	free(trial->program);
	trial->launch = launch;
	trial->environment = environment;
	trial->program = program;
	return ended;
}

static void add_value(struct number_list_map *metrics, const char *name, double value)
{
	struct number_list *values = number_list_map_ensure(metrics, name);
	*ARRAY_ADD(values->items, values->count) = value;
}

static void add_metrics(struct number_list_map *metrics, const struct attempt *attempt)
{
	for (size_t i = 0; i < TIMING_FIGURE_COUNT; i++)
		if (str_equal(timing_figures[i].unit, "ns"))
			add_value(metrics, timing_figures[i].name,
				  execution_figure(&attempt->entry, &timing_figures[i]));
	EACH(figure, attempt->rows.medians) {
		AUTO_FREE char *name =
			xasprintf("%s.%s", figure->id, figure->id + strlen(figure->id) + 1);
		add_value(metrics, name, figure->value);
	}
}

static bool take_result(struct trial *trial, const struct layout_attempt *request,
			struct attempt *attempt, struct error *error)
{
	const struct execution *speaker = attempt_speaker(trial, attempt);
	if (attempt->entry.failed) {
		AUTO_FREE char *ending = attempt_describe(attempt);
		return error_set(error, "%s%s", request->copy ? "in another layout, " : "", ending);
	}
	/* Output that holds times may repeat by chance. */
	if (!trial->output_varies && !attempt->rows.row_count && !trial->launch.load &&
	    !trial->workload->spec->figures.count && speaker->out.checksum != trial->plain_checksum)
		return error_set(error,
				 "the relinked program prints other output, so it may do "
				 "other work. Keep its own path and addresses out of stdout");
	if (!figures_take(&trial->workload->spec->figures, speaker, &attempt->rows.medians, error))
		return false;
	if (request->metrics && !attempt->paused)
		add_metrics(request->metrics, attempt);
	return true;
}

static bool run_watched(struct trial *trial, const struct layout_attempt *request,
			struct error *error)
{
	const struct strlist *watched = request->watched;
	AUTO_CLOSE int fd = watched ? inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : -1;
	AUTO_FREE int *watches = watched ? xcalloc(watched->count + 1, sizeof *watches) : NULL;
	if (watched && !watch_files(fd, watched, watches, error))
		return false;
	AUTO_ATTEMPT struct attempt attempt = { .timeout_ns = trial->workload->spec->timeout_ns };
	if (!(request->copy ? run_redirected(trial, request, &attempt)
			    : attempt_run(trial, &attempt)))
		return error_set(error, "the run was interrupted");
	if (watched)
		list_opened(fd, request, watches);
	return take_result(trial, request, &attempt, error);
}

bool layout_attempt_run(struct trial *trial, const struct layout_attempt *request,
			struct error *error)
{
	trial_renew_port(trial);
	if (!trial_can_time(trial) || !trial_prepare(trial))
		return error_set(error, "the workload could not be run again");
	bool ran = run_watched(trial, request, error);
	trial_reset(trial);
	return ran;
}
