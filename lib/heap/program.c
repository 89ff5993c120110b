#include "lib/heap/program.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>

#include "lib/base/file.h"

bool program_is_static(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ElfW(Ehdr) file;
	ElfW(Phdr) segment;
	if (fd < 0 || pread(fd, &file, sizeof file, 0) != sizeof file ||
	    memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 || file.e_phentsize != sizeof segment)
		return false;
	for (size_t i = 0; i < file.e_phnum; i++) {
		off_t offset = (off_t)(file.e_phoff + i * sizeof segment);
		if (pread(fd, &segment, sizeof segment, offset) != sizeof segment ||
		    segment.p_type == PT_INTERP)
			return false;
	}
	return true;
}

static bool is_named_as_launcher(const char *path)
{
	static const char *const names[] = { "sh",	"dash",	   "bash",    "zsh",	"ksh",
					     "ash",	"env",	   "nice",    "ionice", "nohup",
					     "setsid",	"setarch", "taskset", "chrt",	"numactl",
					     "prlimit", "stdbuf",  "timeout", "time",	"flock" };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (str_equal(path_base(path), names[i]))
			return true;
	return false;
}

/* As in "#!/bin/sh -e". With "#!/usr/bin/env perl" too, it is env that runs under the script's
 * name. */
static bool is_run_by_launcher(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char line[256] = "", *rest;
	if (fd < 0 || pread(fd, line, sizeof line - 1, 0) < 0 || !str_starts(line, "#!"))
		return false;
	line[strcspn(line, "\n")] = '\0';
	const char *interpreter = strtok_r(line + strlen("#!"), " \t", &rest);
	return interpreter && is_named_as_launcher(interpreter);
}

bool program_is_launcher(const char *path)
{
	return is_named_as_launcher(path) || str_ends(path, ".sh") ||
	       (strchr(path, '/') && is_run_by_launcher(path));
}
