/* Installed as ld, ld.bfd and so on, in a folder that profrun puts on COMPILER_PATH, where gcc and
 * clang look first. It runs the linker that they would have run, with the same words, and then
 * saves the link. Whatever goes wrong with the saving, the build sees only the linker's result. */
#include <ctype.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "core/layout/link.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"

enum { WORDS_BYTE_LIMIT = 64 << 20, COPY_BYTE_LIMIT = 64 << 20, NESTING_LIMIT = 1000 };

/* Gives the wait status, or -1. `out` replaces its stdout, unless it is -1. */
static int run(const char *program, char *const *argv, int out)
{
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	if (out >= 0) {
		posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
		posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	}
	pid_t child;
	int status = -1;
	errno = posix_spawn(&child, program, &actions, NULL, argv, environ);
	if (!errno)
		while (waitpid(child, &status, 0) < 0 && errno == EINTR)
			;
	posix_spawn_file_actions_destroy(&actions);
	return status;
}

static void leave_compiler_path(void)
{
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	AUTO_FREE char *own = path_directory(self ? self : "/");
	const char *search = getenv("COMPILER_PATH");
	AUTO_STRLIST struct strlist folders = { 0 }, others = { 0 };
	strlist_add_split(&folders, search ? search : "", ':');
	for (size_t i = 0; i < folders.count; i++) {
		AUTO_FREE char *real = realpath(folders.items[i], NULL);
		if (!str_equal(real, own))
			strlist_add(&others, folders.items[i]);
	}
	AUTO_FREE char *rest = strlist_join(&others, ":");
	if (others.count)
		setenv("COMPILER_PATH", rest, 1);
	else
		unsetenv("COMPILER_PATH");
}

/* clang also looks beside itself and under its target's name, so it has to be asked. */
static char *ask_clang(const char *name)
{
	AUTO_FREE char *exe = xasprintf("/proc/%d/exe", (int)getppid());
	AUTO_FREE char *cmdline = xasprintf("/proc/%d/cmdline", (int)getppid());
	AUTO_FREE char *parent = realpath(exe, NULL);
	AUTO_TEXT struct text words = { 0 };
	if (!parent || !strstr(path_base(parent), "clang") ||
	    !file_read(cmdline, WORDS_BYTE_LIMIT, &words, NULL))
		return NULL;
	AUTO_STRLIST struct strlist argv = { 0 };
	for (size_t at = 0; at < words.length; at += strlen(words.data + at) + 1) {
		strlist_add(&argv, words.data + at);
		if (!at)
			strlist_add_owned(&argv, xasprintf("-print-prog-name=%s", name));
	}
	AUTO_FCLOSE FILE *answer = tmpfile();
	char line[4096];
	if (!answer || !argv.count || run(parent, argv.items, fileno(answer)) != 0 ||
	    fseek(answer, 0, SEEK_SET) != 0 || !fgets(line, sizeof line, answer) || line[0] != '/')
		return NULL;
	return xstrndup(line, strcspn(line, "\n"));
}

/* gcc passes all its own folders on in COMPILER_PATH. */
static char *find_linker(const char *name)
{
	leave_compiler_path();
	const char *search = getenv("COMPILER_PATH");
	char *found = ask_clang(name);
	if (!found && search)
		found = path_find_program(name, search, NULL);
	return found ? found : path_find_program(name, NULL, NULL);
}

/* As gcc and the linkers read an @FILE. */
static void split_response(const char *at, struct strlist *words)
{
	for (;;) {
		while (isspace((unsigned char)*at))
			at++;
		if (!*at)
			return;
		struct text word = { 0 };
		for (char quote = 0; *at && (quote || !isspace((unsigned char)*at)); at++)
			if (*at == '\\' && at[1])
				text_add_bytes(&word, ++at, 1);
			else if (*at == quote)
				quote = 0;
			else if (!quote && (*at == '"' || *at == '\''))
				quote = *at;
			else
				text_add_bytes(&word, at, 1);
		strlist_add_owned(words, text_take(&word));
	}
}

/* Gives whether there was any. */
static bool expand_responses(struct strlist *words)
{
	struct strlist expanded = { 0 };
	bool any = false;
	for (size_t i = 0; i < words->count; i++) {
		AUTO_TEXT struct text content = { 0 };
		const char *word = words->items[i];
		if (word[0] == '@' && file_read(word + 1, WORDS_BYTE_LIMIT, &content, NULL)) {
			split_response(text_string(&content), &expanded);
			any = true;
		} else {
			strlist_add(&expanded, word);
		}
	}
	strlist_free(words);
	*words = expanded;
	return any;
}

enum input_kind { NO_INPUT, MOVABLE_INPUT, THIN_ARCHIVE };

static enum input_kind kind_of(const char *path, struct stat *status)
{
	if (path[0] == '-' || stat(path, status) != 0 || !S_ISREG(status->st_mode))
		return NO_INPUT;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	Elf32_Ehdr start; /* e_type has the same place in both classes */
	if (!fd_read_all(fd, &start, sizeof start))
		return NO_INPUT;
	if (memcmp(&start, "!<thin>\n", 8) == 0)
		return THIN_ARCHIVE;
	bool is_object = memcmp(&start, ELFMAG, SELFMAG) == 0 && start.e_type == ET_REL;
	return is_object || memcmp(&start, "!<arch>\n", 8) == 0 ||
			       memcmp(&start, "BC\xc0\xde", 4) == 0
		       ? MOVABLE_INPUT
		       : NO_INPUT;
}

static bool copy_file(const char *from, const char *to)
{
	AUTO_FREE char *draft = xasprintf("%s.%d", to, (int)getpid());
	AUTO_CLOSE int source = open(from, O_RDONLY | O_CLOEXEC);
	AUTO_CLOSE int target = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	ssize_t moved = 1;
	while (moved > 0)
		moved = sendfile(target, source, NULL, COPY_BYTE_LIMIT);
	return moved == 0 && rename(draft, to) == 0;
}

/* The compiler deletes its temporary objects, and the next variant's build may replace the others.
 * Gives the path by which to find it later. Linker scripts may match the name, so that is kept. */
static char *keep_input(const char *path, const struct stat *status, const char *folder)
{
	AUTO_FREE char *real = realpath(path, NULL);
	if (!real || link_is_system_path(real))
		return xstrdup(path);
	AUTO_FREE char *place = xasprintf(
		"%s/%llx-%llx-%llx.%lx", folder, (unsigned long long)status->st_dev,
		(unsigned long long)status->st_ino, (unsigned long long)status->st_mtim.tv_sec,
		(unsigned long)status->st_mtim.tv_nsec);
	AUTO_FREE char *kept = path_join(place, path_base(path));
	bool is_kept = file_exists(kept) ||
		       (directory_make(place, NULL) &&
			(link(real, kept) == 0 ||
			 (status->st_size <= COPY_BYTE_LIMIT && copy_file(real, kept))));
	return is_kept ? STEAL(kept) : xstrdup(path);
}

/* The value of an option that is given as -NAME VALUE or -NAME=VALUE, with one dash or two. */
static const char *take_option(const struct strlist *words, size_t *at, const char *name)
{
	const char *word = words->items[*at];
	size_t dashes = strspn(word, "-");
	if (!dashes || !str_starts(word + dashes, name))
		return NULL;
	const char *rest = word + dashes + strlen(name);
	if (*rest)
		return *rest == '=' ? rest + 1 : NULL;
	return *at + 1 < words->count ? words->items[++*at] : NULL;
}

static void add_word(struct link *saved, const char *word, const char *before, const char *folder)
{
	struct stat status;
	bool only_symbols = str_equal(before, "-R") || str_equal(before, "--just-symbols");
	enum input_kind kind = only_symbols ? NO_INPUT : kind_of(word, &status);
	char *kept = kind == MOVABLE_INPUT ? keep_input(word, &status, folder) : xstrdup(word);
	if (kind != NO_INPUT || str_starts(word, "-l"))
		strlist_add(&saved->inputs, kept);
	strlist_add_owned(&saved->argv, kept);
}

static const char *find_output(const struct strlist *words)
{
	const char *output = "a.out", *value;
	for (size_t i = 1; i < words->count; i++)
		if ((value = take_option(words, &i, "o")) ||
		    (value = take_option(words, &i, "output")))
			output = value;
	return output;
}

static void add_words(struct link *saved, const struct strlist *words, const char *folder)
{
	static const char *const writers[] = { "o",	     "output",	    "Map",
					       "out-implib", "why-extract", "dependency-file",
					       "reproduce" };
	strlist_add(&saved->argv, words->items[0]);
	for (size_t i = 1; i < words->count; i++) {
		bool writes = false;
		for (size_t j = 0; j < COUNT_OF(writers) && !writes; j++)
			writes = take_option(words, &i, writers[j]) != NULL;
		if (!writes)
			add_word(saved, words->items[i], words->items[i - 1], folder);
	}
}

/* Link-time optimisation runs the compiler again, which these steer. */
static void add_environment(struct link *saved)
{
	static const char *const starts[] = {
		"COLLECT_",	 "COMPILER_PATH=",   "GCC_EXEC_PREFIX=",
		"LIBRARY_PATH=", "LD_LIBRARY_PATH=", "LD_RUN_PATH=",
		"PATH="
	};
	for (char **variable = environ; *variable; variable++)
		for (size_t i = 0; i < COUNT_OF(starts); i++)
			if (str_starts(*variable, starts[i]))
				strlist_add(&saved->environment, *variable);
}

static void save(const char *const *argv, const char *folder, int64_t took_ns)
{
	AUTO_STRLIST struct strlist words = { 0 };
	strlist_add_all(&words, argv);
	for (int depth = 0; depth < NESTING_LIMIT && expand_responses(&words);)
		depth++;
	AUTO_LINK struct link saved = { realpath(".", NULL), realpath(find_output(&words), NULL) };
	AUTO_FREE char *fingerprint = saved.output ? link_fingerprint(saved.output) : NULL;
	if (!words.count || !saved.cwd || !fingerprint || !directory_make(folder, NULL))
		return;
	saved.took_ns = took_ns;
	add_words(&saved, &words, folder);
	add_environment(&saved);
	if (saved.inputs.count) /* `ld --version` beside an old a.out has none */
		link_save(&saved, folder, fingerprint);
}

int main(int argc, char **argv)
{
	const char *name = argc ? path_base(argv[0]) : "ld", *folder = getenv(LINKS_VARIABLE);
	AUTO_FREE char *linker = find_linker(name);
	if (!linker || !argc) {
		fprintf(stderr, "cannot find the linker %s\n", name);
		return 127;
	}
	argv[0] = linker;
	int64_t began = clock_monotonic_ns();
	int status = run(linker, argv, -1);
	if (status == -1) {
		perror(linker);
		return 126;
	}
	if (status == 0 && folder)
		save((const char *const *)argv, folder, clock_monotonic_ns() - began);
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
