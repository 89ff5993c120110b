/* Which programs and libraries a workload runs. Files are known by their real paths. */
#ifndef CORE_LAYOUT_CODE_FILES_H
#define CORE_LAYOUT_CODE_FILES_H

#include "core/catalog/catalog.h"

/* What parts the paths in shell text, an argument or a variable. */
#define PATH_SEPARATORS " \t\n'\"|&;<>()=,:`"

/* Starts zeroed. */
struct code_files {
	struct code_file {
		char *path, *fingerprint;
	} * items;
	size_t count;
};

/* Passes over one that it has, and one that is no program or shared library. Gives if it added. */
bool code_files_add(struct code_files *files, const char *path);
/* Adds those that the workload's words name, and the libraries that they need. Of the system's, it
 * adds only the workload's own program, and that only if `with_system` is set. */
void code_files_add_named(struct code_files *files, const struct launch *launch, bool with_system);
/* The programs of this process's descendants, and their libraries, but for the system's. */
void code_files_add_running(struct code_files *files, int ancestor, const struct launch *launch);
bool code_files_have(const struct code_files *files, const char *fingerprint);
void code_files_free(struct code_files *files);
#define AUTO_CODE_FILES CLEANUP(code_files_free)

/* The workload's own value of the variable, or else this process's, or NULL. */
const char *launch_getenv(const struct launch *launch, const char *name);

#endif
