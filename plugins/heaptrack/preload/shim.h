/* heaptrack-shim.so stands before heaptrack's library in LD_PRELOAD, and heaptrack-next.so after
 * it.
 *
 * The shim takes over the calls that heaptrack gets wrong, reporting them through heaptrack's own
 * interface, and notes in a file what the recording would not show. It allocates nothing, and uses
 * only what heaptrack exports and what it imports from libc. */
#ifndef PLUGINS_HEAPTRACK_PRELOAD_SHIM_H
#define PLUGINS_HEAPTRACK_PRELOAD_SHIM_H

#include <stddef.h>

#include "lib/inject/wrap.h"
#include "plugins/heaptrack/preload/protocol.h"

/* Weak, since the shim is not linked with the libraries that have them. */
#define FROM_ELSEWHERE __attribute__((weak, visibility("default")))
FROM_ELSEWHERE void heaptrack_malloc(void *block, size_t size);
FROM_ELSEWHERE void heaptrack_free(void *block);
FROM_ELSEWHERE void heaptrack_invalidate_module_cache(void);
/* Looks a function up in what follows heaptrack: libc, or the program's allocator. */
FROM_ELSEWHERE void profrun_find_past_heaptrack(const char *name, void **function);

#define PAST_HEAPTRACK(name) \
	__extension__({ \
		static void *found; \
		if (!found) \
			profrun_find_past_heaptrack(#name, &found); \
		(__typeof__(wrapper_##name) *)found; \
	})

/* Does nothing in a child. */
void note(const char *line);
bool notes_are_open(void);

/* From now on, notes the first use of an operator new that heaptrack does not see. */
void watch_operator_new(void);

bool has_other_threads(void);
bool is_in_heaptrack(const void *address);
bool is_in_loader(const void *address);
void note_all_modules(void);
/* Tells heaptrack and the notes of the libraries that were loaded since the last call. */
void notice_new_modules(void);

/* Set in the thread that called exit, once heaptrack has stopped recording. */
extern INJECT_THREAD_LOCAL bool heaptrack_has_stopped;

#endif
