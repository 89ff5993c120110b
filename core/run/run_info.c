#include "core/run/run_info.h"

#include <string.h>
#include <sys/utsname.h>

#include "core/process/tool.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/lines.h"

static void add_cpu_model(json_object *host)
{
	AUTO_LINES struct lines lines = { 0 };
	bool opened = lines_open(&lines, "/proc/cpuinfo", 1 << 16, NULL);
	while (opened && lines_next(&lines, NULL) && lines.length) {
		const char *value = strstr(lines.line, ": ");
		if (value &&
		    (str_starts(lines.line, "model name") || str_starts(lines.line, "CPU part"))) {
			json_set_string(host, "cpu_model", value + 2);
			return;
		}
	}
}

json_object *run_info_host(void)
{
	json_object *host = json_object_new_object();
	struct utsname names;
	if (uname(&names) == 0) {
		json_set_string(host, "hostname", names.nodename);
		json_set_string(host, "kernel", names.release);
		json_set_string(host, "arch", names.machine);
	}
	add_cpu_model(host);
	json_set_int(host, "cpu_count", sysconf(_SC_NPROCESSORS_ONLN));
	json_set_int(host, "memory_bytes",
		     (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
	return host;
}

/* Saves starting git where it has nothing to say. */
static bool is_in_repository(const char *directory)
{
	AUTO_FREE char *marker = path_join(directory, ".git");
	AUTO_FREE char *parent = path_directory(directory);
	return file_exists(marker) || (!str_equal(parent, directory) && is_in_repository(parent));
}

json_object *run_info_commit(const char *directory)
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
	json_object *git = json_object_new_object();
	json_set_string(git, "commit", lines.items[0] + strlen(prefix));
	bool dirty = lines.items[lines.count - 1][0] != '#';
	json_set_bool(git, "dirty", dirty);
	uint32_t checksum;
	if (dirty && tool_checksum(list_edits, directory, &checksum))
		json_set_int(git, "diff_crc32", checksum);
	return git;
}

void run_info_begin(const struct session *session)
{
	json_object *info = session->store->info;
	json_set_string(info, "schema", SCHEMA_RUN);
	json_set_string(info, "status", "running");
	json_set_string(info, "version", PACKAGE_VERSION);
	json_set_int(info, "started_unix_ns", clock_unix_ns());
	json_set(info, "finished_unix_ns", NULL);
	json_set_int(info, "seed", (int64_t)session->seed);
	json_set(info, "host", run_info_host());
	json_set(info, "git", run_info_commit(session->catalog->directory));
	json_set_string(info, "catalog_path", session->catalog->path);
	json_set_int(info, "workload_count", (int64_t)session->catalog->workload_count);
	json_ensure_array(info, "caveats");
}

static json_object *next_workload(size_t position, void *context)
{
	const struct catalog *catalog = context;
	return position < catalog->workload_count ? workload_to_json(&catalog->workloads[position])
						  : NULL;
}

bool run_info_store(const struct session *session, const char *status, struct error *error)
{
	json_object *info = session->store->info;
	json_set_string(info, "status", status);
	json_set(info, "finished_unix_ns",
		 str_equal(status, "running") ? NULL : json_object_new_int64(clock_unix_ns()));
	return store_write_info(session->store, next_workload, (void *)session->catalog, error);
}
