#include "plugins/causal/preload/peers.h"

#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "plugins/causal/preload/runtime.h"

/* An endpoint is a process id, or a socket's port above its peer's. Newer ones displace older. */
static _Atomic uint32_t *slot_of(uint32_t endpoint)
{
	return &runtime_board->endpoints[(endpoint * 0x9e3779b1U >> 16) % BOARD_ENDPOINTS];
}

static bool is_known(uint32_t endpoint)
{
	return endpoint && *slot_of(endpoint) == endpoint;
}

/* IPv4 and IPv6 keep the port in the same place. */
static uint32_t port_of(const void *address)
{
	const struct sockaddr_in *internet = address;
	bool has_port = internet->sin_family == AF_INET || internet->sin_family == AF_INET6;
	return has_port ? internet->sin_port : 0;
}

static uint32_t own_port(int fd)
{
	struct sockaddr_storage address = { 0 };
	getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof address });
	return port_of(&address);
}

static uint32_t peer_port(int fd)
{
	struct sockaddr_storage address = { 0 };
	getpeername(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof address });
	return port_of(&address);
}

static int socket_option(int fd, int name)
{
	int value = 0;
	getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){ sizeof value });
	return value;
}

void peers_add_process(void)
{
	uint32_t pid = (uint32_t)getpid();
	*slot_of(pid) = pid;
}

void peers_add_socket(int fd, const struct sockaddr *peer)
{
	uint32_t port = runtime_board ? own_port(fd) : 0;
	if (!port)
		return;
	uint32_t endpoint = port << 16 | (peer ? port_of(peer) : peer_port(fd));
	*slot_of(endpoint) = endpoint;
}

void peers_note_addressing(void)
{
	if (runtime_board)
		runtime_board->addressed_ns = clock_monotonic_ns();
}

static bool socket_is_inside(int fd, int64_t since_ns)
{
	/* These have no one peer, so go by whether any profiled thread could have been it. */
	bool listens = socket_option(fd, SO_ACCEPTCONN);
	if ((listens || socket_option(fd, SO_TYPE) == SOCK_DGRAM) &&
	    runtime_board->addressed_ns >= since_ns)
		return true;
	if (listens)
		return false;
	uint32_t port = peer_port(fd);
	if (port)
		return is_known(port << 16 | own_port(fd));
	struct ucred peer = { 0 };
	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer });
	return is_known((uint32_t)peer.pid);
}

static bool pipe_is_inside(uint64_t inode)
{
	const uint64_t *outside = runtime_board->outside_pipes;
	return inode != outside[0] && inode != outside[1] && inode != outside[2];
}

/* Of the descriptors with no file type, timers and signals come from outside. */
static bool is_event_counter(int fd)
{
	char link[48], target[32] = "";
	snprintf(link, sizeof link, "/proc/thread-self/fd/%d", fd);
	return readlink(link, target, sizeof target - 1) > 0 &&
	       (strstr(target, ":[eventfd]") || strstr(target, ":[pidfd]"));
}

bool peers_are_inside(int fd, int64_t since_ns)
{
	struct stat status;
	if (fstat(fd, &status) != 0)
		return false;
	if (S_ISFIFO(status.st_mode))
		return pipe_is_inside(status.st_ino);
	if (S_ISSOCK(status.st_mode))
		return socket_is_inside(fd, since_ns);
	return is_event_counter(fd);
}
