/* What a process's descriptors are open on, and so who holds the other end of a pipe or socket. */
#ifndef PLUGINS_WAIT_SUPERVISOR_DESCRIPTORS_H
#define PLUGINS_WAIT_SUPERVISOR_DESCRIPTORS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum descriptor_type {
	DESCRIPTOR_FILE,
	DESCRIPTOR_PIPE,
	DESCRIPTOR_SOCKET,
	DESCRIPTOR_EVENT, /* an eventfd */
	DESCRIPTOR_CHILD, /* a pidfd or a signalfd */
	DESCRIPTOR_TIMER,
	DESCRIPTOR_OTHER,
};

struct descriptor {
	int fd;
	enum descriptor_type type;
	uint64_t inode;
	bool reads, writes;
};

/* The far end of a pipe or socket that a thread waits on. */
struct channel_end {
	uint64_t inode;
	enum {
		END_READS,
		END_WRITES,
		END_CONNECTS /* `inode` listens, and any process that does not hold it may connect
			      */
	} role;
};

/* A process's table, as it was at `read_at`. Starts zeroed. */
struct descriptors {
	struct descriptor *items; /* by fd; files are left out */
	size_t count;
	int64_t read_at, cost_ns;
};

/* `path` gets what the link says. False if the descriptor is not open, or may not be seen. */
bool descriptor_read(int tid, int fd, struct descriptor *descriptor, char *path, size_t size);

/* The table is left as it was if the process has gone. */
void descriptors_read(struct descriptors *descriptors, int tid);
void descriptors_inherit(struct descriptors *descriptors, const struct descriptors *parent);
void descriptors_free(struct descriptors *descriptors);
const struct descriptor *descriptors_find(const struct descriptors *descriptors, int fd);
bool descriptors_hold(const struct descriptors *descriptors, const struct channel_end *end);

#endif
