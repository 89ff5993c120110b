#include "core/lane/artifacts.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "lib/base/file.h"

enum { TAIL_BYTES = 600, TAIL_LINES = 3 };

static bool belongs_to_core(const char *lane, const char *name)
{
	static const char *const names[] = { "command.txt", "result.json", "stdout.txt",
					     "stderr.txt", "bench.jsonl" };
	static const char *const endings[] = { ".summary.json",	     ".profile.jsonl",
					       ".timeline.jsonl.gz", ".stdout.txt",
					       ".stderr.txt",	     ".bench.jsonl" };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (str_equal(name, names[i]))
			return true;
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (str_ends(name, endings[i]))
			return true;
	return str_starts(name, lane) && str_equal(name + strlen(lane), ".log");
}

bool artifacts_check_filename(const char *lane, const char *filename, struct error *error)
{
	size_t length = strcspn(filename, "/");
	if (length == 0 || length > NAME_MAX || filename[0] == '.' ||
	    (filename[length] && filename[length + 1]))
		return error_set(error, "it must be a plain file name that starts with no '.'");
	AUTO_FREE char *name = xstrndup(filename, length);
	return !belongs_to_core(lane, name) || error_set(error, "the core writes that file");
}

bool artifacts_prepare(const struct capture *capture, struct error *error)
{
	if (!directory_make(capture->directory, error))
		return false;
	for (size_t i = 0; i < capture->artifact_count; i++) {
		const struct artifact *artifact = &capture->artifacts[i];
		if (artifact->is_input)
			continue;
		bool is_own = !capture->request.input &&
			      str_starts(artifact->filename, capture->request.lane->name);
		if (is_own && !tree_remove(artifact->path, error))
			return false;
		if (artifact->is_directory && !directory_make(artifact->path, error))
			return false;
	}
	return true;
}

/* The core makes a directory artifact itself, so only its content counts. */
static bool was_written(const struct artifact *artifact)
{
	if (!artifact->is_directory || artifact->is_input)
		return file_exists(artifact->path);
	DIR *directory = opendir(artifact->path);
	if (!directory)
		return false;
	const struct dirent *entry;
	while ((entry = readdir(directory)) &&
	       (str_equal(entry->d_name, ".") || str_equal(entry->d_name, "..")))
		continue;
	bool has_content = entry != NULL;
	closedir(directory);
	return has_content;
}

char *output_last_words(const char *bytes, size_t length)
{
	size_t kept = length < TAIL_BYTES ? length : TAIL_BYTES;
	char tail[TAIL_BYTES + 1] = "";
	for (size_t i = 0; i < kept; i++) {
		char byte = bytes[length - kept + i];
		tail[i] = byte == '\0' || byte == '\r' ? '\n' : byte;
	}
	AUTO_STRLIST struct strlist lines = { 0 };
	strlist_add_split(&lines, tail, '\n');
	if (!lines.count)
		return NULL;
	size_t skipped = lines.count > TAIL_LINES ? lines.count - TAIL_LINES : 0;
	return strlist_join(&(struct strlist){ lines.items + skipped, lines.count - skipped },
			    " | ");
}

static char *stderr_last_words(const struct capture *capture)
{
	const char *path = capture_data_fact(capture, "stderr_path");
	AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	if (fd < 0)
		return NULL;
	char tail[TAIL_BYTES];
	off_t size = lseek(fd, 0, SEEK_END);
	ssize_t got = pread(fd, tail, sizeof tail, size > TAIL_BYTES ? size - TAIL_BYTES : 0);
	return got > 0 ? output_last_words(tail, (size_t)got) : NULL;
}

static char *cause_of_absence(const struct capture *capture)
{
	AUTO_FREE char *last_words = stderr_last_words(capture);
	const char *signal_number = capture_data_fact(capture, "signal");
	const char *exit_code = capture_data_fact(capture, "exit_code");
	int killer = signal_number ? (int)strtol(signal_number, NULL, 10) : 0;
	if (last_words)
		return xasprintf("its stderr ends with \"%s\"", last_words);
	if (killer)
		return xasprintf("it was killed by signal %d (%s)", killer, strsignal(killer));
	if (exit_code)
		return xasprintf("it ended with exit status %s", exit_code);
	return xstrdup("it did not run");
}

void artifacts_check_required(struct capture *capture)
{
	for (size_t i = 0; i < capture->artifact_count && !capture->request.input; i++) {
		const struct artifact *artifact = &capture->artifacts[i];
		if (!(artifact->flags & PROFRUN_REQUIRED) || artifact->flags & PROFRUN_REPORT ||
		    was_written(artifact))
			continue;
		AUTO_FREE char *cause = cause_of_absence(capture);
		AUTO_FREE char *message = xasprintf(
			"the profiled command did not write %s: %s. To try it by hand, --dry-run "
			"prints the command",
			artifact->filename, cause);
		capture_data_fail(capture, PROFRUN_TOOL_FAILED, "capture_missing", message);
		return;
	}
}

void artifacts_remove_temporary(const struct capture *capture)
{
	for (size_t i = 0; i < capture->artifact_count; i++)
		if (capture->artifacts[i].flags & PROFRUN_TEMPORARY &&
		    !capture->artifacts[i].is_input)
			tree_remove(capture->artifacts[i].path, NULL);
}

char *artifacts_capture_path(const struct capture *capture)
{
	if (capture->request.input)
		return path_absolute(capture->request.input);
	if (!capture->artifact_count || !file_exists(capture->artifacts[0].path))
		return NULL;
	return path_join(capture->request.artifact_root, capture->artifacts[0].filename);
}

const char *capture_report_path(const struct capture *capture)
{
	for (size_t i = 0; i < capture->artifact_count; i++) {
		const struct artifact *artifact = &capture->artifacts[i];
		if (artifact->flags & PROFRUN_REPORT && !artifact->is_input &&
		    !artifact->is_directory && was_written(artifact))
			return artifact->path;
	}
	return NULL;
}

void capture_directories(const struct capture *capture, struct strlist *absolute_paths)
{
	strlist_add(absolute_paths, capture->directory);
	for (size_t i = 0; i < capture->artifact_count; i++)
		if (capture->artifacts[i].is_directory && !capture->artifacts[i].is_input)
			strlist_add(absolute_paths, capture->artifacts[i].path);
}
