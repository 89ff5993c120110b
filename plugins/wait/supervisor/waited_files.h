/* Fills a probe from the descriptors that its thread waits on: their kind, and whether their far
 * ends are held inside the workload. */
#ifndef PLUGINS_WAIT_SUPERVISOR_WAITED_FILES_H
#define PLUGINS_WAIT_SUPERVISOR_WAITED_FILES_H

#include "plugins/wait/supervisor/probe.h"

struct file_wait {
	struct prober *prober;
	struct task *task;
	struct probe *probe;
	size_t count; /* of descriptors so far */
};

/* `events` are poll's. The addresses are in the thread's memory. */
void file_wait_on_one(struct file_wait *wait, int fd, int events);
void file_wait_on_poll(struct file_wait *wait, uint64_t address, uint64_t count);
void file_wait_on_select(struct file_wait *wait, int limit, uint64_t reading, uint64_t writing);
void file_wait_on_epoll(struct file_wait *wait, int fd);

#endif
