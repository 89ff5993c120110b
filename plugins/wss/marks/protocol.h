/* How wss-marks.so passes a program's region marks on.
 * SPDX-License-Identifier: MIT
 *
 * To the sampler: one byte on a new connection, which the sampler closes once it has acted.
 * To the valgrind tool: the same byte, as the argument of the first client request of 'W', 'S'. */
#ifndef PLUGINS_WSS_MARKS_PROTOCOL_H
#define PLUGINS_WSS_MARKS_PROTOCOL_H

#define WSS_SOCKET_VARIABLE "PROFRUN_WSS_SOCKET" /* an abstract name, without its leading NUL */
#define WSS_REGION_VARIABLE "PROFRUN_WSS_REGION" /* if set, marks of other names are ignored */

enum { WSS_MARK_BEGIN = 'B', WSS_MARK_END = 'E' };

#endif
