/* What a lane, valgrind-exec-hook and valgrind-snapshot.so agree on. Valgrind ignores an option
 * that is addressed to another tool, and hands it on at every exec, even one that clears the
 * environment.
 */
#ifndef LIB_VALGRIND_EXEC_HOOK_H
#define LIB_VALGRIND_EXEC_HOOK_H

#define EXEC_HOOK_VARIABLE "VALGRIND_LAUNCHER"
#define EXEC_HOOK_LAUNCHER "--profrun:launcher="
#define EXEC_HOOK_FOLDER "--profrun:folder="
#define EXEC_HOOK_SNAPSHOTS "--profrun:snapshots=" /* the library's path */
/* Starts the line that is added to a kept log. The working folder follows, if it is known. */
#define EXEC_HOOK_CWD_LABEL "Called exec in folder:"

#define SNAPSHOT_LIBRARY "valgrind-snapshot.so"
#define SNAPSHOT_VARIABLE "PROFRUN_VALGRIND_FOLDER"

/* Names in the folder, from the folder and a pid. The first is that of a log. With an extension,
 * each is that of a tool's output. */
#define NAME_BEFORE_EXEC "%s/%ld.before-exec-%d" /* with a count from 1 of that process's execs */
#define NAME_AT_END "%s/%ld"
#define NAME_AT_FORK "%s/%ld.at-fork"
#define NAME_AT_EXEC "%s/%ld.at-exec" /* until the exec has succeeded */
#define OUTPUT_EXTENSION ".out"
#define EXIT_EXTENSION ".exit.ms" /* massif's second file; ".ms" selects its format */

#endif
