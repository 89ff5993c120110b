/* What heaptrack-shim.so noted of a live run. */
#ifndef PLUGINS_HEAPTRACK_NOTES_H
#define PLUGINS_HEAPTRACK_NOTES_H

#include <stdint.h>

#include "lib/base/list.h"

struct heaptrack_module {
	uint64_t start, end, inode, changed_ns;
	bool is_gone; /* its path no longer leads to that file */
};

struct heaptrack_notes {
	struct strlist facts;
	struct heaptrack_module *modules; /* each once, however often it was loaded at that place */
	size_t module_count;
};

/* `notes` starts zeroed. Relative paths are taken from the working folder. */
void heaptrack_notes_read(struct heaptrack_notes *notes, const char *path);
void heaptrack_notes_free(struct heaptrack_notes *notes);
/* Whether heaptrack may have named the address from another file than the one that ran there. */
bool heaptrack_name_is_doubtful(const struct heaptrack_notes *notes, uint64_t address);

#endif
