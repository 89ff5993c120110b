/* poll, select and epoll. */
#include <poll.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include "plugins/causal/preload/peers.h"
#include "plugins/causal/preload/wrap.h"

enum { WATCH_LIMIT = 4096 };

typedef const struct timespec *when;

/* epoll reports the program's own tag, not the descriptor. Newer watches displace older. */
static struct watch {
	uint64_t tag;
	int poller, fd;
} watches[WATCH_LIMIT];

static struct watch *watch_of(int poller, uint64_t tag)
{
	uint64_t hash = (tag ^ (uint64_t)poller << 48) * UINT64_C(0x9e3779b97f4a7c15);
	return &watches[(hash >> 48) % WATCH_LIMIT];
}

WRAP(int, epoll_ctl, (int poller, int operation, int fd, struct epoll_event *event))
{
	int failure = NEXT(epoll_ctl)(poller, operation, fd, event);
	if (!failure && operation != EPOLL_CTL_DEL)
		*watch_of(poller, event->data.u64) = (struct watch){ event->data.u64, poller, fd };
	return failure;
}

static bool epoll_inside(int poller, const struct epoll_event *events, int ready, int64_t since_ns)
{
	if (ready <= 0)
		return false;
	const struct watch *first = watch_of(poller, events->data.u64);
	return first->poller == poller && first->tag == events->data.u64 &&
	       peers_are_inside(first->fd, since_ns);
}

static bool poll_inside(const struct pollfd *fds, nfds_t count, int ready, int64_t since_ns)
{
	for (nfds_t i = 0; ready > 0 && i < count; i++)
		if (fds[i].revents && peers_are_inside(fds[i].fd, since_ns))
			return true;
	return false;
}

static bool select_inside(int count, const fd_set *set, int ready, int64_t since_ns)
{
	for (int fd = 0; set && ready > 0 && fd < count && fd < FD_SETSIZE; fd++)
		if (FD_ISSET(fd, set) && peers_are_inside(fd, since_ns))
			return true;
	return false;
}

#define WRAP_POLL(name, parameters, arguments, mask) \
	WRAP_TIMED(runtime_before_idling, int, name, parameters, arguments, result == 0, \
		   NEXT(ppoll)(fds, n, &overtime.length, mask), \
		   poll_inside(fds, n, result, since_ns))

/* clang-format off */
WRAP_POLL(ppoll, (struct pollfd *fds, nfds_t n, when limit, const sigset_t *mask),
	  (fds, n, limit, mask), mask)
WRAP_POLL(__ppoll_chk, (struct pollfd *fds, nfds_t n, when limit, const sigset_t *mask, size_t room),
	  (fds, n, limit, mask, room), mask)
WRAP_POLL(poll, (struct pollfd *fds, nfds_t n, int ms), (fds, n, ms), NULL)
WRAP_POLL(__poll_chk, (struct pollfd *fds, nfds_t n, int ms, size_t room), (fds, n, ms, room), NULL)
/* clang-format on */

static int epoll_again(int poller, struct epoll_event *events, int n, when limit,
		       const sigset_t *mask);

#define WRAP_EPOLL(name, parameters, arguments, mask) \
	WRAP_TIMED(runtime_before_idling, int, name, parameters, arguments, result == 0, \
		   epoll_again(fd, events, n, &overtime.length, mask), \
		   epoll_inside(fd, events, result, since_ns))

/* clang-format off */
WRAP_EPOLL(epoll_wait, (int fd, struct epoll_event *events, int n, int ms), (fd, events, n, ms), NULL)
WRAP_EPOLL(epoll_pwait, (int fd, struct epoll_event *events, int n, int ms, const sigset_t *mask),
	   (fd, events, n, ms, mask), mask)
WRAP_EPOLL(epoll_pwait2, (int fd, struct epoll_event *events, int n, when limit, const sigset_t *mask),
	   (fd, events, n, limit, mask), mask)
/* clang-format on */

/* epoll_wait counts in milliseconds, which is too coarse. */
static int epoll_again(int poller, struct epoll_event *events, int n, when limit,
		       const sigset_t *mask)
{
	int ready = NEXT(ppoll)(&(struct pollfd){ poller, POLLIN }, 1, limit, mask);
	return ready > 0 ? NEXT(epoll_wait)(poller, events, n, 0) : ready;
}

/* A timeout empties select's sets, so they are kept for its overtime. A program may allocate them
 * smaller than an fd_set, or larger. */
struct selection {
	int count;
	fd_set *sets[3], kept[3];
};

static bool selection_fits(const struct selection *selection)
{
	return selection->count >= 0 && selection->count <= FD_SETSIZE;
}

static size_t selection_bytes(const struct selection *selection)
{
	return ((size_t)selection->count + NFDBITS - 1) / NFDBITS * sizeof(fd_mask);
}

static void selection_keep(struct selection *selection)
{
	for (size_t i = 0; i < 3 && selection_fits(selection); i++)
		if (selection->sets[i])
			memcpy(&selection->kept[i], selection->sets[i], selection_bytes(selection));
}

static int select_again(const struct selection *selection, when limit, const sigset_t *mask);

#define WRAP_SELECT(name, parameters, arguments, mask) \
	WRAP(int, name, parameters) \
	{ \
		struct selection selection = { n, { in, out, odd } }; \
		selection_keep(&selection); \
		RETURN_AFTER_WAIT(runtime_before_idling, NEXT(name) arguments, \
				  result == 0 && selection_fits(&selection), \
				  select_again(&selection, &overtime.length, mask), \
				  select_inside(n, in, result, since_ns) || \
					  select_inside(n, out, result, since_ns)); \
	}

/* clang-format off */
WRAP_SELECT(select, (int n, fd_set *in, fd_set *out, fd_set *odd, struct timeval *limit),
	    (n, in, out, odd, limit), NULL)
WRAP_SELECT(pselect, (int n, fd_set *in, fd_set *out, fd_set *odd, when limit, const sigset_t *mask),
	    (n, in, out, odd, limit, mask), mask)
/* clang-format on */

static int select_again(const struct selection *selection, when limit, const sigset_t *mask)
{
	fd_set *const *sets = selection->sets;
	for (size_t i = 0; i < 3; i++)
		if (sets[i])
			memcpy(sets[i], &selection->kept[i], selection_bytes(selection));
	return NEXT(pselect)(selection->count, sets[0], sets[1], sets[2], limit, mask);
}
