/* Tells whether the other end of a descriptor belongs to a profiled process. These change errno. */
#ifndef PLUGINS_CAUSAL_PRELOAD_PEERS_H
#define PLUGINS_CAUSAL_PRELOAD_PEERS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

void peers_add_process(void);
/* One end of a connection. `peer` may be NULL once it is established. */
void peers_add_socket(int fd, const struct sockaddr *peer);
/* Before connecting or sending to an address. It keeps errno. */
void peers_note_addressing(void);

/* `since_ns` is when the wait began. */
bool peers_are_inside(int fd, int64_t since_ns);

#endif
