#include "core/layout/code_files.h"

#include <string.h>

#include "core/layout/link.h"
#include "core/process/tool.h"
#include "lib/base/file.h"
#include "lib/proc/tree.h"

const char *launch_getenv(const struct launch *launch, const char *name)
{
	const char *value = pairs_get(&launch->env, name);
	return value ? value : getenv(name);
}

bool code_files_add(struct code_files *files, const char *path)
{
	AUTO_FREE char *real = realpath(path, NULL);
	EACH(file, *files)
		if (str_equal(file->path, real))
			return false;
	char *fingerprint = real ? link_fingerprint(real) : NULL;
	if (fingerprint)
		*ARRAY_ADD(files->items, files->count) =
			(struct code_file){ STEAL(real), fingerprint };
	return fingerprint != NULL;
}

static bool is_of_system(const char *path)
{
	AUTO_FREE char *real = realpath(path, NULL);
	return real && link_is_system_path(real);
}

/* ldd prints "NAME => PATH (ADDRESS)", or only the last two for a library that is named by path. */
static void add_libraries(struct code_files *files, const char *program,
			  const struct launch *launch)
{
	const char *search = launch_getenv(launch, "LD_LIBRARY_PATH");
	AUTO_FREE char *variable = xasprintf("LD_LIBRARY_PATH=%s", search ? search : "");
	AUTO_FREE char *listing = tool_output(
		(const char *[]){ "env", variable, "ldd", program, NULL }, launch->cwd, NULL);
	AUTO_STRLIST struct strlist lines = { 0 };
	strlist_add_split(&lines, listing ? listing : "", '\n');
	EACH(line, lines) {
		char *arrow = strstr(*line, " => "), *address = strstr(*line, " (0x");
		if (!address)
			continue;
		*address = '\0';
		AUTO_FREE char *path = path_join(launch->cwd, arrow ? arrow + 4 : *line);
		if (!is_of_system(path))
			code_files_add(files, path);
	}
}

static void add_word(struct code_files *files, const struct launch *launch, const char *word,
		     bool with_system)
{
	AUTO_FREE char *near = path_join(launch->cwd, word);
	AUTO_FREE char *found =
		strchr(word, '/')
			? NULL
			: path_find_program(word, launch_getenv(launch, "PATH"), launch->cwd);
	const char *paths[] = { near, found };
	for (size_t i = 0; i < COUNT_OF(paths); i++)
		if (paths[i] && (with_system || !is_of_system(paths[i])) &&
		    code_files_add(files, paths[i]))
			add_libraries(files, paths[i], launch);
}

static void add_text(struct code_files *files, const struct launch *launch, const char *text,
		     bool begins_with_program)
{
	if (text && *text)
		add_word(files, launch, text, begins_with_program);
	while (text && *(text += strspn(text, PATH_SEPARATORS))) {
		AUTO_FREE char *word = xstrndup(text, strcspn(text, PATH_SEPARATORS));
		add_word(files, launch, word, begins_with_program);
		begins_with_program = false;
		text += strlen(word);
	}
}

void code_files_add_named(struct code_files *files, const struct launch *launch, bool with_system)
{
	const struct strlist *argv = &launch->argv;
	size_t program = argv->count > 2 && str_equal(argv->items[0], "/bin/sh") &&
					 str_equal(argv->items[1], "-c")
				 ? 2
				 : 0;
	for (size_t i = program; i < argv->count; i++)
		add_text(files, launch, argv->items[i], with_system && i == program);
	EACH(variable, launch->env)
		add_text(files, launch, variable->value, false);
	add_text(files, launch, launch->load, false);
	add_text(files, launch, launch->ready, false);
}

void code_files_add_running(struct code_files *files, int ancestor, const struct launch *launch)
{
	AUTO_TREE struct tree tree = tree_list(ancestor);
	for (size_t i = 0; i < tree.count; i++) {
		AUTO_FREE char *exe = xasprintf("/proc/%d/exe", tree.processes[i].pid);
		AUTO_FREE char *program = realpath(exe, NULL);
		if (program)
			add_word(files, launch, program, false);
	}
}

bool code_files_have(const struct code_files *files, const char *fingerprint)
{
	EACH(file, *files)
		if (str_equal(file->fingerprint, fingerprint))
			return true;
	return false;
}

void code_files_free(struct code_files *files)
{
	EACH(file, *files) {
		free(file->path);
		free(file->fingerprint);
	}
	free(files->items);
}
