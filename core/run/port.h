/* The loopback port that {port} stands for. */
#ifndef CORE_RUN_PORT_H
#define CORE_RUN_PORT_H

#include "lib/base/error.h"

/* Starts zeroed. */
struct port {
	int number;
	int claim; /* a socket, whose name keeps every other profrun from choosing the number */
};

/* Chooses a free one, in place of any that it had. All have five digits. */
bool port_choose(struct port *port, struct error *error);
void port_release(struct port *port);
/* Whether any server could bind it. Closed connections keep some from that for a minute. */
bool port_is_free(int number);
bool port_accepts(int number);

#endif
