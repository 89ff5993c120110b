/* The executable mappings of one process. */
#ifndef LIB_UNWIND_SPACE_H
#define LIB_UNWIND_SPACE_H

#include "lib/unwind/modules.h"

enum { SPACE_MAPS_LIMIT = 64 << 20 };

struct mapping {
	uint64_t start, end, offset;
	struct module *module; /* NULL for generated code */
	bool is_checked; /* that it is generated, and not code that was moved there */
};

struct space {
	struct modules *modules;
	int pid;
	struct mapping *mappings; /* sorted, and disjoint */
	size_t count;
	struct module *generated;
	unsigned fruitless_checks;
	/* Whether the next address that is in no mapping has /proc read for generated code. */
	bool may_lack_code;
};

/* A mapping as the kernel describes it. */
struct mapped_file {
	uint64_t start, end, offset, inode;
	const char *path, *build_id;
	int64_t seen_ns; /* when it was mapped, on CLOCK_REALTIME; 0 for now */
};

/* Replaces whatever it overlaps, which is how an unmapping comes to be known. */
void space_map(struct space *space, const struct mapped_file *file);
/* Replaces all mappings with the executable ones in the text of /proc/PID/maps, which is changed.
 * `seen_ns` is as above. */
void space_read_maps(struct space *space, char *text, int64_t seen_ns);
/* Adds the mappings that a live thread of the process has now. False if they may not be read. */
bool space_read_proc(struct space *space, int tid);
void space_inherit(struct space *space, const struct space *parent);
void space_clear(struct space *space);

/* NULL if no code is mapped there. */
struct site *space_site(struct space *space, uint64_t address);

#endif
