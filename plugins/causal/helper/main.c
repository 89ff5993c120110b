/* profrun-causal: runs the workload once under the causal runtime, which the lane preloads, and
 * adds that execution's experiments to the profile. */
#include <getopt.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "lib/base/file.h"
#include "plugins/causal/helper/experiments.h"
#include "plugins/causal/reader.h"
#include "profrun/mark.h"

#define SAMPLING_PERIOD_NS (500 * NS_PER_US)
enum { EXIT_SUPERVISOR_FAILED = 125 };

static bool take_flag(struct settings *settings, int flag)
{
	switch (flag) {
	case 'o':
		settings->profile_path = optarg;
		return true;
	case 'a':
		settings->site_cache_path = optarg;
		return true;
	case 'n':
		settings->load_window_path = optarg;
		return true;
	case 'b':
	case 's':
		strlist_add(flag == 'b' ? &settings->binaries : &settings->sources, optarg);
		return true;
	case 'l':
		settings->line = optarg;
		return true;
	case 'p':
		settings->point = optarg;
		return true;
	case 'u':
		settings->speedup = strtod(optarg, NULL);
		return true;
	case 'e':
		settings->experiment_ns = strtoll(optarg, NULL, 10);
		return true;
	case 'r':
		settings->seed = strtoull(optarg, NULL, 10);
		return true;
	default:
		settings->functions |= flag == 'f';
		settings->timer |= flag == 't';
		settings->whole_runs |= flag == 'w';
		return flag != '?';
	}
}

static bool read_settings(struct settings *settings, int argc, char **argv, struct error *error)
{
	static const struct option flags[] = {
		{ "profile", required_argument, NULL, 'o' },
		{ "site-cache", required_argument, NULL, 'a' },
		{ "load-window", required_argument, NULL, 'n' },
		{ "binary", required_argument, NULL, 'b' },
		{ "source", required_argument, NULL, 's' },
		{ "line", required_argument, NULL, 'l' },
		{ "point", required_argument, NULL, 'p' },
		{ "speedup", required_argument, NULL, 'u' },
		{ "experiment", required_argument, NULL, 'e' },
		{ "seed", required_argument, NULL, 'r' },
		{ "functions", no_argument, NULL, 'f' },
		{ "timer", no_argument, NULL, 't' },
		{ "whole-runs", no_argument, NULL, 'w' },
		{ NULL },
	};
	bool valid = true;
	for (int flag; (flag = getopt_long(argc, argv, "+", flags, NULL)) != -1;)
		valid &= take_flag(settings, flag);
	return (valid && settings->profile_path && settings->site_cache_path && optind < argc) ||
	       error_set(error, "this program is for profrun to run: try `profrun -l causal -- "
				"COMMAND`");
}

/* Processes open it by a path, because they may close any descriptor that they inherit. */
static struct board *share_board(const struct settings *settings, struct error *error)
{
	int fd = memfd_create("profrun-causal", MFD_CLOEXEC);
	struct board *board = MAP_FAILED;
	if (fd >= 0 && ftruncate(fd, sizeof *board) == 0)
		board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (board == MAP_FAILED) {
		error_format_errno(error, "cannot make shared memory");
		return NULL;
	}
	board->period_ns = SAMPLING_PERIOD_NS;
	board->timer_only = settings->timer;
	for (size_t stream = 0; stream < COUNT_OF(board->outside_pipes); stream++) {
		struct stat status;
		if (fstat((int)stream, &status) == 0 && S_ISFIFO(status.st_mode))
			board->outside_pipes[stream] = status.st_ino;
	}
	AUTO_FREE char *path = xasprintf("/proc/%d/fd/%d", getpid(), fd);
	setenv(BOARD_VARIABLE, path, true);
	setenv(PROFRUN_MARK_VARIABLE, "1", true);
	return board;
}

static bool supervise(struct execution *execution, char *const *command, struct error *error)
{
	const char *path = execution->settings->profile_path;
	if (file_exists(path) && !causal_profile_read(&execution->profile, path, error))
		return false;
	execution->log = fopen(path, "ae");
	if (!execution->log)
		return error_errno(error, "cannot write %s", path);
	const char *load_path = execution->settings->load_window_path;
	if (load_path && !load_window_open(&execution->load, load_path, error))
		return false;
	execution->board = share_board(execution->settings, error);
	if (!execution->board || !supervise_start(&execution->child, command, NULL, NULL, error))
		return false;
	execution->resolver = resolver_new(execution->board, execution->settings);
	return resolver_start(execution->resolver, error) && run_experiments(execution, error) &&
	       file_close(execution->log, path, error);
}

int main(int argc, char **argv)
{
	static struct settings settings;
	static struct execution execution = { .settings = &settings };
	struct error error = { 0 };
	if (read_settings(&settings, argc, argv, &error) &&
	    supervise(&execution, argv + optind, &error))
		supervise_exit(&execution.child);
	fprintf(stderr, "profrun-causal: %s\n", error.message);
	_exit(EXIT_SUPERVISOR_FAILED);
}
