/* Keeps the tool's own address space out of an RLIMIT_AS that the program sets.
 * SPDX-License-Identifier: GPL-2.0-or-later
 *
 * A fixed allowance is added to each limit that is set, and taken from each that is read, so the
 * program sees the room that it has, also after an exec. A tool cannot change a call's arguments,
 * so the program's own structure is changed during the call. */
#ifndef PLUGINS_WSS_VALGRIND_TOOL_ADDRESS_LIMIT_H
#define PLUGINS_WSS_VALGRIND_TOOL_ADDRESS_LIMIT_H

#include "plugins/wss/valgrind-tool/tool.h"

void address_limit_before_call(UInt number, const UWord *arguments);
void address_limit_after_call(UInt number, const UWord *arguments, SysRes result);

#endif
