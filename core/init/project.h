/* Guesses how the project in the current folder is built, and which program that makes.
 *
 * Build files are only searched for their usual phrases, never run or parsed in full, so the guess
 * can miss. It is written into a catalog that its user will read. Nothing here changes a file. */
#ifndef CORE_INIT_PROJECT_H
#define CORE_INIT_PROJECT_H

struct project {
	const char *tool; /* "CMake"; NULL if no build file was found, and then so are the others */
	char *build; /* shell text */
	char *program; /* a relative path, or NULL if none was found */
};

/* `program` is the one that the user named, or NULL. The build then goes where that expects it. */
struct project project_detect(const char *program);
void project_free(struct project *project);

#endif
