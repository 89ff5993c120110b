/* How the preloaded libraries tell of a program's region marks, and of pages that are about to go.
 * SPDX-License-Identifier: MIT
 *
 * To the sampler: one byte on a new connection. The thread waits for the reply, which comes once
 * the sampler has acted. To the valgrind tool: a mark's byte, as the argument of the first client
 * request of 'W', 'S'. */
#ifndef PLUGINS_WSS_MARKS_PROTOCOL_H
#define PLUGINS_WSS_MARKS_PROTOCOL_H

#define WSS_SOCKET_VARIABLE "PROFRUN_WSS_SOCKET" /* an abstract name, without its leading NUL */
#define WSS_REGION_VARIABLE "PROFRUN_WSS_REGION" /* if set, marks of other names are ignored */

#define WSS_MARKS_LIBRARY "wss-marks.so"
#define WSS_RELEASES_LIBRARY "wss-releases.so" /* has the marks too */

enum {
	WSS_MARK_BEGIN = 'B',
	WSS_MARK_END = 'E',
	WSS_BEFORE_RELEASE = 'R',
	WSS_BEFORE_FORK = 'F',
	WSS_BEFORE_EXEC = 'C',
	WSS_BEFORE_EXIT = 'X'
};

/* Stopping for less would cost more than the page faults that filled it. */
enum { WSS_SMALLEST_RELEASE = 128 * 1024 };

/* The process tells of no release until that time on CLOCK_MONOTONIC, unless it has had that many
 * page faults. */
struct wss_reply {
	long long quiet_until_ns, quiet_faults;
};

#endif
