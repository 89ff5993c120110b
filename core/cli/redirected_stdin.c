#include "core/cli/redirected_stdin.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

static bool is_same_file(const char *path, const struct stat *input)
{
	struct stat status;
	AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY) : -1;
	return fd >= 0 && fstat(fd, &status) == 0 && status.st_dev == input->st_dev &&
	       status.st_ino == input->st_ino;
}

/* A file that has been deleted, as a here-document's is, can only be reached through us. */
static char *path_of_input(const struct stat *input)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/fd/0", getpid()), *path = realpath(link, NULL);
	return is_same_file(path, input)   ? STEAL(path)
	       : is_same_file(link, input) ? STEAL(link)
					   : NULL;
}

/* CI systems and test harnesses often give a pipe that is empty and closed. */
static bool may_hold_data(void)
{
	struct pollfd input = { STDIN_FILENO, POLLIN };
	return poll(&input, 1, 0) == 0 || input.revents & POLLIN;
}

void redirected_stdin_pass_on(struct catalog *catalog, struct caveat_list *caveats)
{
	struct stat input;
	if (catalog->path || isatty(STDIN_FILENO) || fstat(STDIN_FILENO, &input) != 0 ||
	    is_same_file("/dev/null", &input))
		return;
	bool is_pipe = S_ISFIFO(input.st_mode) || S_ISSOCK(input.st_mode);
	if (is_pipe && !may_hold_data())
		return;
	bool partly_read = S_ISREG(input.st_mode) && lseek(STDIN_FILENO, 0, SEEK_CUR) > 0;
	AUTO_FREE char *path = is_pipe || partly_read ? NULL : path_of_input(&input);
	for (size_t i = 0; path && i < catalog->spec_count; i++)
		text_replace(&catalog->specs[i].stdin_path, path);
	if (!path)
		caveat_add(caveats, "stdin_not_passed",
			   "Standard input is %s, so it is not passed on, and the command reads "
			   "nothing. "
			   "If it needs the input, save that in a file, and redirect it with `< "
			   "FILE`.",
			   is_pipe	 ? "a pipe, which cannot be read again for each execution"
			   : partly_read ? "a file that has been partly read"
					 : "a file that this user cannot open again");
}
