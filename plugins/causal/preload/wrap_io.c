/* Pipes and sockets. A read counts as waking nobody: a writer that waits for room gets it
 * early only by what the reader has come to owe since its last sample. */
#include <sys/eventfd.h>
#include <sys/uio.h>

#include "plugins/causal/preload/peers.h"
#include "plugins/causal/preload/wrap.h"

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
/* clang-format on */
