/* Massif's output: every snapshot's sizes, and the tree of the largest snapshot that has one. */
#ifndef PLUGINS_MASSIF_READER_H
#define PLUGINS_MASSIF_READER_H

#include "lib/base/error.h"
#include "lib/valgrind/frame.h"

enum {
	MASSIF_SIZE_LIMIT = 1 << 30,
	MASSIF_LINE_LIMIT = 4 << 20,
	MASSIF_DEPTH_LIMIT = 4096,
	MASSIF_SNAPSHOT_LIMIT = 100000
};

struct massif_snapshot {
	int64_t time, heap_bytes, extra_bytes, stack_bytes;
};

/* Nodes come depth first. A node's children are its callers; the root stands for the allocator. */
struct massif_node {
	int64_t bytes, own_bytes; /* the latter are those that no child accounts for */
	size_t depth;
};

struct massif_tree {
	struct massif_node *nodes;
	struct valgrind_frame *frames; /* one for each node */
	size_t count;
};

struct massif_file {
	char *options, *command, *time_unit;
	struct massif_snapshot *snapshots;
	size_t count;
	int64_t largest_bytes;
	double largest_total; /* with overhead and stacks, which is what massif's peak follows */
	struct massif_tree tree;
};

/* Stops after `wanted` snapshots. `file` starts zeroed, and is to be freed whatever the result. */
bool massif_file_read(struct massif_file *file, const char *path, size_t wanted,
		      struct error *error);
void massif_file_free(struct massif_file *file);

#endif
