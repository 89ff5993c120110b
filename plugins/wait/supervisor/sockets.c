#include "plugins/wait/supervisor/sockets.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>

#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>

#include "lib/base/alloc.h"
#include "lib/base/clock.h"

enum { RATION = 50 }; /* listing takes at most one part in so many of the time */

struct endpoint {
	uint32_t address[4], port;
};

struct connection {
	struct endpoint local, remote;
	uint64_t inode; /* 0 until it has been accepted */
};

struct listing {
	struct sockets *sockets;
	struct connection *connections;
	size_t count;
};

static void add_peer(struct sockets *sockets, struct socket_peer peer)
{
	*ARRAY_ADD(sockets->items, sockets->count) = peer;
}

/* A server on an IPv6 socket sees its IPv4 clients at mapped addresses. */
static struct endpoint endpoint_of(int family, const uint32_t *address, uint16_t port)
{
	if (family == AF_INET)
		return (struct endpoint){ { 0, 0, htonl(0xffff), address[0] }, port };
	return (struct endpoint){ { address[0], address[1], address[2], address[3] }, port };
}

static void take_tcp(struct listing *listing, const struct nlmsghdr *header)
{
	const struct inet_diag_msg *message = NLMSG_DATA(header);
	const struct inet_diag_sockid *id = &message->id;
	if (message->idiag_state == TCP_LISTEN)
		add_peer(listing->sockets,
			 (struct socket_peer){ message->idiag_inode, PEER_LISTENING });
	else
		*ARRAY_ADD(listing->connections, listing->count) = (struct connection){
			endpoint_of(message->idiag_family, id->idiag_src, id->idiag_sport),
			endpoint_of(message->idiag_family, id->idiag_dst, id->idiag_dport),
			message->idiag_inode
		};
}

static void take_unix(struct listing *listing, const struct nlmsghdr *header)
{
	const struct unix_diag_msg *message = NLMSG_DATA(header);
	struct socket_peer peer = { message->udiag_ino };
	int rest = header->nlmsg_len - NLMSG_LENGTH(sizeof *message);
	for (const struct rtattr *item = (const void *)(message + 1); RTA_OK(item, rest);
	     item = RTA_NEXT(item, rest))
		if (item->rta_type == UNIX_DIAG_PEER)
			peer.peer = *(const uint32_t *)RTA_DATA(item);
	peer.kind = message->udiag_state == TCP_LISTEN ? PEER_LISTENING : PEER_LOCAL;
	if (peer.peer || peer.kind == PEER_LISTENING)
		add_peer(listing->sockets, peer);
}

static void list(struct listing *listing, const void *request, size_t size,
		 void (*take)(struct listing *, const struct nlmsghdr *))
{
	static uint32_t buffer[8192];
	AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	struct nlmsghdr *header = (void *)buffer;
	*header = (struct nlmsghdr){ NLMSG_LENGTH(size), SOCK_DIAG_BY_FAMILY,
				     NLM_F_REQUEST | NLM_F_DUMP };
	memcpy(NLMSG_DATA(header), request, size);
	if (fd < 0 || send(fd, header, header->nlmsg_len, 0) < 0)
		return;
	for (ssize_t got; (got = recv(fd, buffer, sizeof buffer, 0)) > 0;) {
		size_t rest = got;
		for (header = (void *)buffer; NLMSG_OK(header, rest);
		     header = NLMSG_NEXT(header, rest)) {
			if (header->nlmsg_type != SOCK_DIAG_BY_FAMILY)
				return;
			take(listing, header);
		}
	}
}

static int compare_ends(const void *a, const void *b)
{
	return memcmp(a, b, 2 * sizeof(struct endpoint));
}

static int compare_inodes(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
	return (left > right) - (left < right);
}

static void pair_connections(struct listing *listing)
{
	struct connection *all = listing->connections;
	if (!all)
		return;
	qsort(all, listing->count, sizeof *all, compare_ends);
	for (size_t i = 0; i < listing->count; i++) {
		const struct connection mirror = { all[i].remote, all[i].local };
		const struct connection *peer =
			bsearch(&mirror, all, listing->count, sizeof *all, compare_ends);
		if (!peer)
			add_peer(listing->sockets,
				 (struct socket_peer){ all[i].inode, PEER_REMOTE });
		else if (peer->inode)
			add_peer(listing->sockets,
				 (struct socket_peer){ all[i].inode, PEER_LOCAL, peer->inode });
	}
}

static void read_all(struct sockets *sockets)
{
	int64_t start = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	struct listing listing = { sockets };
	sockets_free(sockets);
	struct inet_diag_req_v2 tcp = { AF_INET, IPPROTO_TCP,
					.idiag_states = ~(1U << TCP_TIME_WAIT) };
	list(&listing, &tcp, sizeof tcp, take_tcp);
	tcp.sdiag_family = AF_INET6;
	list(&listing, &tcp, sizeof tcp, take_tcp);
	const struct unix_diag_req local = { AF_UNIX, .udiag_states = ~0U,
					     .udiag_show = UDIAG_SHOW_PEER };
	list(&listing, &local, sizeof local, take_unix);
	pair_connections(&listing);
	free(listing.connections);
	if (sockets->count)
		qsort(sockets->items, sockets->count, sizeof *sockets->items, compare_inodes);
	sockets->next_read =
		clock_monotonic_ns() + RATION * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start);
}

static const struct socket_peer *find(const struct sockets *sockets, uint64_t inode)
{
	return sockets->count ? bsearch(&inode, sockets->items, sockets->count,
					sizeof *sockets->items, compare_inodes)
			      : NULL;
}

struct socket_peer sockets_peer(struct sockets *sockets, uint64_t inode)
{
	if (!find(sockets, inode) && clock_monotonic_ns() >= sockets->next_read)
		read_all(sockets);
	const struct socket_peer *peer = find(sockets, inode);
	return peer ? *peer : (struct socket_peer){ inode, PEER_UNKNOWN };
}

void sockets_free(struct sockets *sockets)
{
	free(STEAL(sockets->items));
	sockets->count = 0;
}
