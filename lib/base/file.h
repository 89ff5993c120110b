/* Files and paths. Every error names the path. */
#ifndef LIB_BASE_FILE_H
#define LIB_BASE_FILE_H

#include "lib/base/error.h"
#include "lib/base/text.h"

/* Appends the whole file to `content`, and refuses one of more than `limit` bytes. */
bool file_read(const char *path, size_t limit, struct text *content, struct error *error);
bool file_write(const char *path, const void *bytes, size_t length, struct error *error);
/* Readers see the old file or the whole new one, also after a crash. */
bool file_replace(const char *path, const void *bytes, size_t length, struct error *error);
/* Closes a stream that was written to, and reports any write that failed. */
bool file_close(FILE *file, const char *path, struct error *error);
bool file_exists(const char *path);
bool file_is_directory(const char *path);
/* A pipe, a device or one of this process's descriptors: another process cannot read it again. */
bool file_is_stream(const char *path);

/* Writes all of it, across short writes and signals. On failure errno is set. */
bool fd_write_all(int fd, const void *bytes, size_t length);
/* False at an error, or at the end of the file before `length` bytes. */
bool fd_read_all(int fd, void *bytes, size_t length);

bool directory_make(const char *path, struct error *error); /* with its parents */
/* Removes a file or a whole tree, following no link. What is absent is no error. */
bool tree_remove(const char *path, struct error *error);

/* `name` itself if it is absolute. */
char *path_join(const char *directory, const char *name) NEVER_NULL;
char *path_absolute(const char *path) NEVER_NULL; /* follows no link */
char *path_directory(const char *path) NEVER_NULL;
const char *path_base(const char *path) NEVER_NULL;
/* Finds a program as execvp would from `cwd`. Either may be NULL for this process's own. */
char *path_find_program(const char *name, const char *search_path, const char *cwd);

#endif
