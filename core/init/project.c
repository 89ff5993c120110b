#include "core/init/project.h"

#include <regex.h>
#include <string.h>

#include "lib/base/file.h"
#include "lib/base/list.h"
#include "lib/base/shell.h"

#define SIGNS "][:space:]\"'`(){}$%#:;,=\\"
#define NAME "([^" SIGNS ".-][^" SIGNS "]*)"
#define BLANKS "[[:space:]]*"
/* Its own folder, so that the settings of the user's build are neither used nor changed. */
#define BUILD_FOLDER "build-profrun"

enum { FILE_LIMIT = 4 << 20, FOLDER_LIMIT = 200 };

/* Adds the first group of each match. A file that cannot be read has none. */
static void find_all(const char *path, const char *pattern, struct strlist *found)
{
	AUTO_TEXT struct text content = { 0 };
	regex_t compiled;
	if (file_is_stream(path) || !file_read(path, FILE_LIMIT, &content, NULL) ||
	    regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE | REG_ICASE) != 0)
		return;
	regmatch_t match[2];
	for (const char *at = text_string(&content);
	     regexec(&compiled, at, COUNT_OF(match), match, at == content.data ? 0 : REG_NOTBOL) ==
	     0;
	     at += match[0].rm_eo)
		strlist_add_owned(found, xstrndup(at + match[1].rm_so,
						  (size_t)(match[1].rm_eo - match[1].rm_so)));
	regfree(&compiled);
}

static char *find_first(const char *path, const char *pattern)
{
	AUTO_STRLIST struct strlist found = { 0 };
	find_all(path, pattern, &found);
	return found.count ? xstrdup(found.items[0]) : NULL;
}

static void detect_cargo(struct project *project, const char *file, const char *program)
{
	bool debug = program && strstr(program, "target/debug/");
	project->build = xstrdup(debug ? "cargo build"
				       : "CARGO_PROFILE_RELEASE_DEBUG=true cargo build --release");
	AUTO_FREE char *name = find_first(
		file, "\\[\\[bin\\]\\][[:space:][:alnum:]_\"'=./,-]*^name *= *[\"']" NAME);
	if (!name && file_exists("src/main.rs"))
		name = find_first(file, "^name *= *[\"']" NAME);
	project->program = name ? xasprintf("target/release/%s", name) : NULL;
}

/* CMake and Meson differ only in their words. */
struct generator {
	const char *program, *subfolder, *project; /* patterns in a build file */
	const char *settings_file, *build_type; /* in a build folder, and a pattern in that file */
	const char *unset_type, *optimised_type;
};

/* "FOLDER/NAME" of the first program, nearest to the top. */
static char *find_program(const struct generator *generator, const char *file)
{
	AUTO_STRLIST struct strlist folders = { 0 };
	strlist_add(&folders, "");
	for (size_t i = 0; i < folders.count && i < FOLDER_LIMIT; i++) {
		AUTO_FREE char *path = xasprintf("%s%s", folders.items[i], file);
		AUTO_FREE char *name = find_first(path, generator->program);
		if (name && !strpbrk(name, "$(")) /* else it is named after the project */
			return xasprintf("%s%s", folders.items[i], name);
		AUTO_FREE char *project = name ? find_first(file, generator->project) : NULL;
		if (project)
			return xasprintf("%s%s", folders.items[i], project);
		AUTO_STRLIST struct strlist inner = { 0 };
		find_all(path, generator->subfolder, &inner);
		for (size_t j = 0; j < inner.count; j++)
			strlist_add_owned(&folders,
					  xasprintf("%s%s/", folders.items[i], inner.items[j]));
	}
	return NULL;
}

struct build_folder {
	char *quoted, *type;
};

static void build_folder_free(struct build_folder *folder)
{
	free(folder->quoted);
	free(folder->type);
}

/* The build folder that holds `program` keeps its type, so that a second checkout is built alike.
 */
static struct build_folder choose_folder(const struct generator *generator, const char *program)
{
	for (const char *end = program; end && *program != '/' && (end = strchr(end + 1, '/'));) {
		AUTO_FREE char *folder = xstrndup(program, (size_t)(end - program));
		AUTO_FREE char *settings = path_join(folder, generator->settings_file);
		if (!file_exists(settings) && file_exists(folder))
			continue;
		char *type = find_first(settings, generator->build_type);
		const char *fallback =
			file_exists(folder) ? generator->unset_type : generator->optimised_type;
		return (struct build_folder){ shell_join((const char *[]){ folder, NULL }),
					      type ? type : xstrdup(fallback) };
	}
	return (struct build_folder){ xstrdup(BUILD_FOLDER), xstrdup(generator->optimised_type) };
}

static void detect_cmake(struct project *project, const char *file, const char *program)
{
	static const struct generator cmake = {
		"^[^#]*add_executable *\\(" BLANKS "\"?(" NAME "|\\$\\{(CMAKE_)?PROJECT_NAME\\})",
		"^[^#]*add_subdirectory *\\(" BLANKS "\"?" NAME,
		"^[^#_]*project *\\(" BLANKS "\"?" NAME,
		"CMakeCache.txt",
		"^CMAKE_BUILD_TYPE:[A-Z]+=" NAME,
		"",
		"RelWithDebInfo",
	};
	CLEANUP(build_folder_free) struct build_folder folder = choose_folder(&cmake, program);
	project->build = xasprintf("cmake -S . -B %s -DCMAKE_BUILD_TYPE=%s && cmake --build %s",
				   folder.quoted, folder.type, folder.quoted);
	AUTO_FREE char *found = find_program(&cmake, file);
	project->program = found ? path_join(BUILD_FOLDER, found) : NULL;
}

static void detect_meson(struct project *project, const char *file, const char *program)
{
	static const struct generator meson = {
		"^[^#]*executable *\\(" BLANKS "'?(meson\\.project_name\\(|" NAME ")",
		"^[^#]*subdir *\\(" BLANKS "'" NAME,
		"^[^#_]*project *\\(" BLANKS "'" NAME,
		"meson-private/cmd_line.txt",
		"^buildtype = " NAME,
		"debug",
		"debugoptimized",
	};
	CLEANUP(build_folder_free) struct build_folder folder = choose_folder(&meson, program);
	project->build = xasprintf("meson setup --buildtype=%s %s && meson compile -C %s",
				   folder.type, folder.quoted, folder.quoted);
	AUTO_FREE char *found = find_program(&meson, file);
	project->program = found ? path_join(BUILD_FOLDER, found) : NULL;
}

/* A variable that is usually the program, else what `all` makes, else the first rule. */
static void detect_make(struct project *project, const char *file, const char *program)
{
	static const char *const patterns[] = {
		"^[ ]*TARGET[ \t]*[:?]?=[ \t]*" NAME,
		"^[ ]*PROG[A-Z]*[ \t]*[:?]?=[ \t]*" NAME,
		"^[ ]*EXE[A-Z]*[ \t]*[:?]?=[ \t]*" NAME,
		"^all[ \t]*:[ \t]*" NAME,
		"^([[:alnum:]_][[:alnum:]_/+-]*)[ \t]*:[^=]*\\.(c|cc|cpp|o)",
	};
	project->build = xstrdup("make");
	for (size_t i = 0; i < COUNT_OF(patterns) && !project->program; i++) {
		AUTO_FREE char *name = find_first(file, patterns[i]);
		project->program = name ? path_join(".", name) : NULL;
	}
}

struct project project_detect(const char *program)
{
	/* A Makefile comes last, since the others often have one as a front. */
	static const struct {
		const char *file, *tool;
		void (*detect)(struct project *project, const char *file, const char *program);
	} kinds[] = {
		{ "Cargo.toml", "Cargo", detect_cargo },
		{ "meson.build", "Meson", detect_meson },
		{ "CMakeLists.txt", "CMake", detect_cmake },
		{ "GNUmakefile", "make", detect_make },
		{ "makefile", "make", detect_make },
		{ "Makefile", "make", detect_make },
	};
	struct project project = { 0 };
	for (size_t i = 0; i < COUNT_OF(kinds) && !project.tool; i++) {
		if (!file_exists(kinds[i].file))
			continue;
		project.tool = kinds[i].tool;
		kinds[i].detect(&project, kinds[i].file, program);
	}
	return project;
}

void project_free(struct project *project)
{
	free(project->build);
	free(project->program);
}
