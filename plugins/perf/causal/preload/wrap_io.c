/* Pipes, sockets and polling. A read counts as waking nobody: a writer that waits for room gets it
 * early only by what the reader has come to owe since its last sample. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <sys/uio.h>

#include "plugins/perf/causal/preload/peers.h"
#include "plugins/perf/causal/preload/wrap.h"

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

static int note_connection(int fd, const struct sockaddr *peer)
{
	int saved_errno = errno;
	if (fd >= 0)
		peers_add_socket(fd, peer);
	errno = saved_errno;
	return fd;
}

static void note_destination(const void *address)
{
	runtime_settle();
	if (address)
		peers_note_addressing();
}

#define FROM_INSIDE (result >= 0 && peers_are_inside(fd, since_ns))

WRAP(int, connect, (int fd, const struct sockaddr *peer, socklen_t size))
{
	note_destination(peer);
	int64_t since_ns = runtime_before_block();
	int failure = NEXT(connect)(fd, peer, size);
	if (!failure || errno == EINPROGRESS)
		note_connection(fd, peer);
	runtime_after_block(since_ns, false);
	return failure;
}

WRAP(int, accept, (int fd, struct sockaddr *peer, socklen_t *size))
{
	RETURN_AFTER_IDLING(note_connection(NEXT(accept)(fd, peer, size), NULL), FROM_INSIDE);
}

WRAP(int, accept4, (int fd, struct sockaddr *peer, socklen_t *size, int flags))
{
	RETURN_AFTER_IDLING(note_connection(NEXT(accept4)(fd, peer, size, flags), NULL),
			    FROM_INSIDE);
}

WRAP(ssize_t, sendto,
     (int fd, const void *data, size_t n, int flags, const struct sockaddr *peer, socklen_t size))
{
	note_destination(peer);
	RETURN_AFTER_BLOCKING(NEXT(sendto)(fd, data, n, flags, peer, size), FROM_INSIDE);
}

WRAP(ssize_t, sendmsg, (int fd, const struct msghdr *message, int flags))
{
	note_destination(message ? message->msg_name : NULL);
	RETURN_AFTER_BLOCKING(NEXT(sendmsg)(fd, message, flags), FROM_INSIDE);
}

#define WRAP_OUTPUT(type, name, parameters, arguments) \
	WRAP_BLOCKING(type, name, parameters, arguments, FROM_INSIDE)
#define WRAP_INPUT(type, name, parameters, arguments) \
	WRAP_IDLING(type, name, parameters, arguments, FROM_INSIDE)
#define WRAP_POLL(name, parameters, arguments) \
	WRAP_IDLING(int, name, parameters, arguments, poll_inside(fds, n, result, since_ns))
#define WRAP_EPOLL(name, parameters, arguments) \
	WRAP_IDLING(int, name, parameters, arguments, epoll_inside(fd, events, result, since_ns))
#define WRAP_SELECT(name, parameters, arguments) \
	WRAP_IDLING(int, name, parameters, arguments, \
		    select_inside(n, in, result, since_ns) || \
			    select_inside(n, out, result, since_ns))

/* clang-format off */
WRAP_INPUT(ssize_t, read, (int fd, void *data, size_t n), (fd, data, n))
WRAP_INPUT(ssize_t, __read_chk, (int fd, void *data, size_t n, size_t room), (fd, data, n, room))
WRAP_INPUT(ssize_t, readv, (int fd, const struct iovec *parts, int n), (fd, parts, n))
WRAP_OUTPUT(ssize_t, write, (int fd, const void *data, size_t n), (fd, data, n))
WRAP_OUTPUT(ssize_t, writev, (int fd, const struct iovec *parts, int n), (fd, parts, n))
WRAP_INPUT(int, eventfd_read, (int fd, eventfd_t *value), (fd, value))
WRAP_OUTPUT(int, eventfd_write, (int fd, eventfd_t value), (fd, value))
WRAP_OUTPUT(ssize_t, send, (int fd, const void *data, size_t n, int flags), (fd, data, n, flags))
WRAP_INPUT(ssize_t, recv, (int fd, void *data, size_t n, int flags), (fd, data, n, flags))
WRAP_INPUT(ssize_t, __recv_chk, (int fd, void *data, size_t n, size_t room, int flags),
	   (fd, data, n, room, flags))
WRAP_INPUT(ssize_t, recvfrom,
	   (int fd, void *data, size_t n, int flags, struct sockaddr *peer, socklen_t *size),
	   (fd, data, n, flags, peer, size))
WRAP_INPUT(ssize_t, __recvfrom_chk,
	   (int fd, void *data, size_t n, size_t room, int flags, struct sockaddr *peer,
	    socklen_t *size),
	   (fd, data, n, room, flags, peer, size))
WRAP_INPUT(ssize_t, recvmsg, (int fd, struct msghdr *message, int flags), (fd, message, flags))
WRAP_WAKING(int, close, (int fd), (fd))
WRAP_WAKING(int, shutdown, (int fd, int how), (fd, how))
WRAP_BLOCKING(int, fsync, (int fd), (fd), false)
WRAP_BLOCKING(int, fdatasync, (int fd), (fd), false)

WRAP_POLL(poll, (struct pollfd *fds, nfds_t n, int ms), (fds, n, ms))
WRAP_POLL(__poll_chk, (struct pollfd *fds, nfds_t n, int ms, size_t room), (fds, n, ms, room))
WRAP_POLL(ppoll, (struct pollfd *fds, nfds_t n, when limit, const sigset_t *mask),
	  (fds, n, limit, mask))
WRAP_POLL(__ppoll_chk, (struct pollfd *fds, nfds_t n, when limit, const sigset_t *mask, size_t room),
	  (fds, n, limit, mask, room))
WRAP_SELECT(select, (int n, fd_set *in, fd_set *out, fd_set *odd, struct timeval *limit),
	    (n, in, out, odd, limit))
WRAP_SELECT(pselect, (int n, fd_set *in, fd_set *out, fd_set *odd, when limit, const sigset_t *mask),
	    (n, in, out, odd, limit, mask))
WRAP_EPOLL(epoll_wait, (int fd, struct epoll_event *events, int n, int ms), (fd, events, n, ms))
WRAP_EPOLL(epoll_pwait, (int fd, struct epoll_event *events, int n, int ms, const sigset_t *mask),
	   (fd, events, n, ms, mask))
WRAP_EPOLL(epoll_pwait2, (int fd, struct epoll_event *events, int n, when limit, const sigset_t *mask),
	   (fd, events, n, limit, mask))
/* clang-format on */
