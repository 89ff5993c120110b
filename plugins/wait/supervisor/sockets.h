/* Which socket on this host is connected to which, as any user may ask of the kernel. */
#ifndef PLUGINS_WAIT_SUPERVISOR_SOCKETS_H
#define PLUGINS_WAIT_SUPERVISOR_SOCKETS_H

#include <stddef.h>
#include <stdint.h>

struct socket_peer {
	uint64_t inode;
	enum { PEER_UNKNOWN, PEER_LOCAL, PEER_REMOTE, PEER_LISTENING } kind;
	uint64_t peer; /* the inode of a local one */
};

/* Starts zeroed. */
struct sockets {
	struct socket_peer *items; /* by inode */
	size_t count;
	int64_t next_read; /* listing them all is slow, so it is rationed */
};

/* It knows TCP and Unix sockets, in the supervisor's network namespace. */
struct socket_peer sockets_peer(struct sockets *sockets, uint64_t inode);
void sockets_free(struct sockets *sockets);

#endif
