#include "core/run/run_info.h"

#include <string.h>
#include <sys/utsname.h>

#include "core/process/tool.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/lines.h"

static void add_cpu_model(struct run_host *host)
{
	AUTO_LINES struct lines lines = { 0 };
	bool opened = lines_open(&lines, "/proc/cpuinfo", 1 << 16, NULL);
	while (opened && lines_next(&lines, NULL) && lines.length) {
		const char *value = strstr(lines.line, ": ");
		if (value &&
		    (str_starts(lines.line, "model name") || str_starts(lines.line, "CPU part"))) {
			host->cpu_model = xstrdup(value + 2);
			return;
		}
	}
}

struct run_host *run_info_host(void)
{
	struct run_host *host = xcalloc(1, sizeof *host);
	struct utsname names;
	if (uname(&names) == 0) {
		host->hostname = xstrdup(names.nodename);
		host->kernel = xstrdup(names.release);
		host->arch = xstrdup(names.machine);
	}
	add_cpu_model(host);
	host->cpu_count = sysconf(_SC_NPROCESSORS_ONLN);
	host->memory_bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	return host;
}

/* Saves starting git where it has nothing to say. */
static bool is_in_repository(const char *directory)
{
	AUTO_FREE char *marker = path_join(directory, ".git");
	AUTO_FREE char *parent = path_directory(directory);
	return file_exists(marker) || (!str_equal(parent, directory) && is_in_repository(parent));
}

struct run_git *run_info_commit(const char *directory)
{
	static const char *const command[] = { "git",
					       "--no-optional-locks",
					       "status",
					       "--porcelain=v2",
					       "--branch",
					       "--no-ahead-behind",
					       "--untracked-files=no",
					       NULL };
	/* With whole hashes, the patch also tells binary files apart. */
	static const char *const list_edits[] = { "git",  "diff-index", "--patch", "--full-index",
						  "HEAD", "--",		NULL };
	static const char prefix[] = "# branch.oid ";
	AUTO_FREE char *status =
		is_in_repository(directory) ? tool_output(command, directory, NULL) : NULL;
	AUTO_STRLIST struct strlist lines = { 0 };
	strlist_add_split(&lines, status ? status : "", '\n');
	if (!lines.count || !str_starts(lines.items[0], prefix) || strchr(lines.items[0], '('))
		return NULL;
	struct run_git *git = xcalloc(1, sizeof *git);
	git->diff_crc32 = NO_INTEGER;
	git->commit = xstrdup(lines.items[0] + strlen(prefix));
	bool dirty = lines.items[lines.count - 1][0] != '#';
	git->dirty = dirty;
	uint32_t checksum;
	if (dirty && tool_checksum(list_edits, directory, &checksum))
		git->diff_crc32 = checksum;
	return git;
}

void run_info_begin(const struct session *session, const struct run_info *given)
{
	struct run_info *info = &session->store->run_info;
	run_info_copy(info, given);
	info->status = RUN_STATUS_RUNNING;
	text_replace(&info->version, PACKAGE_VERSION);
	info->started_unix_ns = clock_unix_ns();
	info->seed = (int64_t)session->seed;
	struct run_host *host = run_info_host();
	run_host_copy(&info->host, host);
	run_host_free(host);
	info->git = run_info_commit(session->catalog->directory);
	text_replace(&info->catalog_path, session->catalog->path);
	info->workload_count = (int64_t)session->catalog->workload_count;
}

static char *next_workload(size_t position, void *context)
{
	const struct catalog *catalog = context;
	AUTO_PLANNED struct planned_workload planned = { 0 };
	if (position < catalog->workload_count)
		workload_plan(&catalog->workloads[position], &planned);
	return STEAL(planned.line);
}

bool run_info_store(const struct session *session, enum run_status status, struct error *error)
{
	struct run_info *info = &session->store->run_info;
	info->status = status;
	info->finished_unix_ns = status == RUN_STATUS_RUNNING ? 0 : clock_unix_ns();
	return store_write_run(session->store, next_workload, (void *)session->catalog, error);
}
