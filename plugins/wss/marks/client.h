/* A workload's side of the connection to the sampler. */
#ifndef PLUGINS_WSS_MARKS_CLIENT_H
#define PLUGINS_WSS_MARKS_CLIENT_H

#include "plugins/wss/marks/protocol.h"

/* Each waits until the sampler has acted, keeps errno, and does nothing if there is no sampler. */
void client_tell(char message);
void client_tell_of_release(void); /* unless the sampler has asked for quiet */

#endif
