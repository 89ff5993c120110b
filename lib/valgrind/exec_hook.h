/* How a lane talks to valgrind-exec-hook. Valgrind ignores an option that is addressed to another
 * tool, and hands it on at every exec, even one that clears the environment. */
#ifndef LIB_VALGRIND_EXEC_HOOK_H
#define LIB_VALGRIND_EXEC_HOOK_H

#define EXEC_HOOK_VARIABLE "VALGRIND_LAUNCHER"
#define EXEC_HOOK_LAUNCHER "--profrun:launcher="
#define EXEC_HOOK_FOLDER "--profrun:folder="
/* The folder, the pid, and a count from 1 of that process's execs. */
#define EXEC_HOOK_KEPT_LOG "%s/%ld.before-exec-%d"
/* Starts the line that is added to a kept log. The working folder follows, if it is known. */
#define EXEC_HOOK_CWD_LABEL "Called exec in folder:"

#endif
