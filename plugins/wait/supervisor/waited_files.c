#include "plugins/wait/supervisor/waited_files.h"

#include <limits.h>
#include <poll.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"

enum {
	DESCRIPTOR_LIMIT = 128, /* of one wait; any thread may end a wait on more */
	RATION = 50, /* reading a table takes at most one part in so many of the time */
};

#define TABLE_LIFE_NS (100 * NS_PER_MS)

static void refresh_table(const struct task *task, bool is_urgent)
{
	struct descriptors *table = &task->program->descriptors;
	int64_t age_ns = clock_monotonic_ns() - table->read_at;
	bool has_run = task->last_ran > table->read_at;
	if (!table->read_at ||
	    (has_run && age_ns > RATION * table->cost_ns && (is_urgent || age_ns > TABLE_LIFE_NS)))
		descriptors_read(table, task->tid);
}

static bool is_held_inside(struct prober *prober, const struct channel_end *end)
{
	uint64_t *known = &prober->known_ends[end->inode % COUNT_OF(prober->known_ends)];
	bool is_held = false;
	for (const struct task *task = prober->model->live; task; task = task->hh.next) {
		refresh_table(task, *known != end->inode);
		is_held |= task == task->program->main &&
			   descriptors_hold(&task->program->descriptors, end);
	}
	*known = end->inode;
	return is_held;
}

static void add_end(struct file_wait *wait, struct channel_end end)
{
	struct wakers *wakers = &wait->probe->wakers;
	bool is_inside = is_held_inside(wait->prober, &end);
	wakers->outside |= !is_inside || end.role == END_CONNECTS;
	/* Without perf events a child that holds it may not have been found yet. */
	wakers->children |= !is_inside;
	*ARRAY_ADD(wakers->ends, wakers->end_count) = end;
}

static void add_socket(struct file_wait *wait, uint64_t inode)
{
	struct wakers *wakers = &wait->probe->wakers;
	struct socket_peer peer = sockets_peer(&wait->prober->sockets, inode);
	if (peer.kind == PEER_LOCAL)
		add_end(wait, (struct channel_end){ peer.peer, END_WRITES });
	else if (peer.kind == PEER_LISTENING)
		add_end(wait, (struct channel_end){ inode, END_CONNECTS });
	wakers->outside |= peer.kind != PEER_LOCAL;
	wakers->any_thread |= peer.kind == PEER_UNKNOWN;
}

static enum wait_kind add_descriptor(struct file_wait *wait, struct descriptor descriptor,
				     int events)
{
	struct wakers *wakers = &wait->probe->wakers;
	switch (descriptor.type) {
	case DESCRIPTOR_PIPE:
		add_end(wait, (struct channel_end){ descriptor.inode,
						    events & POLLOUT ? END_READS : END_WRITES });
		return WAIT_PIPE;
	case DESCRIPTOR_SOCKET:
		add_socket(wait, descriptor.inode);
		return WAIT_SOCKET;
	case DESCRIPTOR_EVENT:
		wakers->own_threads = true;
		return WAIT_POLL;
	case DESCRIPTOR_CHILD:
		wakers->children = true;
		return WAIT_SIGNAL;
	case DESCRIPTOR_TIMER:
		wakers->outside = true;
		return WAIT_SLEEP;
	case DESCRIPTOR_OTHER:
		wakers->outside = wakers->own_threads = true;
		return WAIT_POLL;
	default:
		wakers->outside = true;
		return WAIT_FILE;
	}
}

/* An event loop watches a pipe of its own beside its sockets, but the sockets are what it is for.
 */
static void add_kind(struct file_wait *wait, enum wait_kind kind)
{
	enum wait_kind *so_far = &wait->probe->kind;
	if (wait->count++ == 0 || kind == WAIT_SOCKET)
		*so_far = kind;
	else if (*so_far != kind && *so_far != WAIT_SOCKET)
		*so_far = WAIT_POLL;
}

static void add_unknown(struct file_wait *wait)
{
	wait->probe->wakers.any_thread = wait->probe->wakers.outside = true;
	add_kind(wait, WAIT_POLL);
}

void file_wait_on_one(struct file_wait *wait, int fd, int events)
{
	struct descriptor descriptor;
	char path[PATH_MAX];
	if (!descriptor_read(wait->task->tid, fd, &descriptor, path, sizeof path)) {
		add_unknown(wait);
		return;
	}
	add_kind(wait, add_descriptor(wait, descriptor, events));
	if (descriptor.type == DESCRIPTOR_FILE && !wait->probe->name)
		wait->probe->name = xstrdup(path_base(path));
}

void file_wait_on_poll(struct file_wait *wait, uint64_t address, uint64_t count)
{
	struct pollfd watched[DESCRIPTOR_LIMIT];
	size_t wanted = count < DESCRIPTOR_LIMIT ? count : DESCRIPTOR_LIMIT;
	size_t got =
		task_files_memory(&wait->task->files, address, watched, wanted * sizeof *watched) /
		sizeof *watched;
	for (size_t i = 0; i < got; i++)
		if (watched[i].fd >= 0)
			file_wait_on_one(wait, watched[i].fd, watched[i].events);
	if (got < count)
		add_unknown(wait);
}

static void add_set(struct file_wait *wait, int limit, uint64_t address, int events)
{
	unsigned char bits[1024 / CHAR_BIT];
	size_t wanted = ((unsigned)limit + CHAR_BIT - 1) / CHAR_BIT;
	size_t got = address ? task_files_memory(&wait->task->files, address, bits,
						 wanted < sizeof bits ? wanted : sizeof bits)
			     : 0;
	for (int fd = 0; fd < limit && (size_t)fd / CHAR_BIT < got; fd++)
		if (bits[fd / CHAR_BIT] >> fd % CHAR_BIT & 1)
			file_wait_on_one(wait, fd, events);
	if (address && got < wanted)
		add_unknown(wait);
}

void file_wait_on_select(struct file_wait *wait, int limit, uint64_t reading, uint64_t writing)
{
	add_set(wait, limit, reading, POLLIN);
	add_set(wait, limit, writing, POLLOUT);
}

/* "tfd:  5 events:  19 data:  5  pos:0 ino:a4f sdev:9". An event loop is probed at nearly every
 * tick, so the table answers where its inode shows that it is still right. */
static void add_epoll_line(struct file_wait *wait, char *line)
{
	char *events = strstr(line, "events:"), *inode = strstr(line, "ino:");
	int fd = strtol(line + strlen("tfd:"), NULL, 10);
	int wanted = events ? strtol(events + strlen("events:"), NULL, 16) & (POLLIN | POLLOUT) : 0;
	const struct descriptor *known = descriptors_find(&wait->task->program->descriptors, fd);
	if (known && inode && known->inode == strtoull(inode + strlen("ino:"), NULL, 16))
		add_kind(wait, add_descriptor(wait, *known, known->reads ? POLLIN : POLLOUT));
	else
		file_wait_on_one(wait, fd, wanted & POLLIN ?: wanted);
}

void file_wait_on_epoll(struct file_wait *wait, int fd)
{
	static char text[DESCRIPTOR_LIMIT * 96];
	char name[32];
	snprintf(name, sizeof name, "fdinfo/%d", fd);
	size_t length = task_files_read(&wait->task->files, name, text, sizeof text);
	char *line, *rest = text;
	while ((line = strsep(&rest, "\n")) && rest)
		if (str_starts(line, "tfd:"))
			add_epoll_line(wait, line);
	if (!length || length + 128 >= sizeof text)
		add_unknown(wait);
}
