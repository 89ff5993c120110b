#include "core/run/port.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

#include "lib/base/clock.h"

/* Below those that Linux gives to outgoing connections, such as a load's, and Kubernetes to nodes.
 */
enum { FIRST_PORT = 12000, PORT_COUNT = 18000 };

static struct sockaddr_in loopback(int number)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_port = htons((uint16_t)number),
				     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
}

bool port_is_free(int number)
{
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_in address = loopback(number);
	return fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof address) == 0;
}

bool port_accepts(int number)
{
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_in address = loopback(number);
	struct timeval patience = { .tv_sec = 1 };
	return fd >= 0 &&
	       setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
	       connect(fd, (struct sockaddr *)&address, sizeof address) == 0;
}

/* An abstract name belongs to the same network namespace as the port, and goes with its process. */
static int claim(int number)
{
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct sockaddr_un name = { .sun_family = AF_UNIX };
	snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "profrun-port-%d", number);
	if (fd >= 0 && bind(fd, (struct sockaddr *)&name, sizeof name) == 0 && port_is_free(number))
		return fd;
	cleanup_close(&fd);
	return -1;
}

bool port_choose(struct port *port, struct error *error)
{
	int start = (int)(clock_monotonic_ns() / NS_PER_US % PORT_COUNT);
	for (int i = 0; i < PORT_COUNT; i++) {
		int number = FIRST_PORT + (start + i) % PORT_COUNT, fd = claim(number);
		if (fd >= 0) {
			port_release(port);
			*port = (struct port){ number, fd };
			return true;
		}
	}
	return error_errno(error, "cannot find a free port on 127.0.0.1 for {port}");
}

void port_release(struct port *port)
{
	if (port->number)
		close(port->claim);
	*port = (struct port){ 0 };
}
