#include "lib/proc/program.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>

#include "lib/base/file.h"

enum { NAME_BYTES = 256 };

/* What the start of a file says of how it is run. */
struct program {
	ElfW(Ehdr) header; /* of another class, only the fields up to e_machine are right */
	bool is_elf, is_own_class, is_library;
	char loader[NAME_BYTES]; /* or a script's interpreter; empty if there is none */
};

/* The linker's name for the header of this very file. */
extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

static bool has_soname(int fd, const ElfW(Phdr) * dynamic)
{
	ElfW(Dyn) entry;
	for (size_t at = 0; at < dynamic->p_filesz; at += sizeof entry) {
		if (pread(fd, &entry, sizeof entry, (off_t)(dynamic->p_offset + at)) !=
			    sizeof entry ||
		    entry.d_tag == DT_NULL)
			break;
		if (entry.d_tag == DT_SONAME)
			return true;
	}
	return false;
}

static bool read_segments(int fd, struct program *program)
{
	ElfW(Phdr) segment;
	for (size_t i = 0; i < program->header.e_phnum; i++) {
		off_t offset = (off_t)(program->header.e_phoff + i * sizeof segment);
		if (pread(fd, &segment, sizeof segment, offset) != sizeof segment)
			return false;
		if (segment.p_type == PT_INTERP)
			return pread(fd, program->loader, NAME_BYTES - 1, (off_t)segment.p_offset) >
			       0;
		program->is_library |= segment.p_type == PT_DYNAMIC && has_soname(fd, &segment);
	}
	return program->header.e_phnum > 0;
}

/* As in "#!/bin/sh -e". With "#!/usr/bin/env perl" too, it is env that runs under the script's
 * name. */
static void read_interpreter(char *line, struct program *program)
{
	line += strspn(line, " \t");
	memcpy(program->loader, line, strcspn(line, " \t\n"));
}

static struct program read_program(const char *path)
{
	struct program program = { 0 };
	char start[NAME_BYTES] = "";
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0 || pread(fd, start, sizeof start - 1, 0) < 0)
		return program;
	if (str_starts(start, "#!"))
		read_interpreter(start + strlen("#!"), &program);
	memcpy(&program.header, start, sizeof program.header);
	program.is_elf = str_starts(start, ELFMAG);
	program.is_own_class = program.is_elf &&
			       program.header.e_ident[EI_CLASS] == __ehdr_start.e_ident[EI_CLASS] &&
			       read_segments(fd, &program);
	return program;
}

/* musl's may have no soname to tell it by. */
static bool is_own_loader(const char *path)
{
	struct program own = read_program("/proc/self/exe");
	AUTO_FREE char *loader = realpath(own.loader, NULL);
	AUTO_FREE char *real = realpath(path, NULL);
	return loader && real && str_equal(loader, real);
}

bool program_is_static(const char *path)
{
	struct program program = read_program(path);
	return program.is_own_class && !program.loader[0] && !program.is_library &&
	       !is_own_loader(path);
}

static bool is_musl(const char *loader)
{
	return str_starts(path_base(loader), "ld-musl");
}

static char *why_foreign(const struct program *program)
{
	if (!program->is_elf)
		return NULL;
	if (program->header.e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS])
		return xasprintf("is a %d-bit program",
				 program->header.e_ident[EI_CLASS] == ELFCLASS32 ? 32 : 64);
	if (program->header.e_machine != __ehdr_start.e_machine)
		return xstrdup("is built for another kind of CPU");
	struct program own = read_program("/proc/self/exe");
	if (!program->loader[0] || !own.loader[0] ||
	    str_equal(path_base(program->loader), path_base(own.loader)))
		return NULL;
	return xasprintf("is linked against %s (its loader is %s)",
			 is_musl(program->loader) ? "musl" : "another C library", program->loader);
}

char *program_why_foreign(const char *path)
{
	struct program program = read_program(path);
	if (program.is_elf || !program.loader[0])
		return why_foreign(&program);
	struct program interpreter = read_program(program.loader);
	AUTO_FREE char *cause = why_foreign(&interpreter);
	return cause ? xasprintf("is run by %s, which %s", program.loader, cause) : NULL;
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

static bool is_run_by_launcher(const char *path)
{
	struct program program = read_program(path);
	return !program.is_elf && is_named_as_launcher(program.loader);
}

bool program_is_launcher(const char *path)
{
	return is_named_as_launcher(path) || str_ends(path, ".sh") ||
	       (strchr(path, '/') && is_run_by_launcher(path));
}
