/* Keeps the tool's own address space, some 300 MB, out of a limit that the program sets itself.
 * SPDX-License-Identifier: GPL-2.0-or-later
 *
 * A tool cannot change a call's arguments, so the program's structure is changed during the call.
 */
#ifndef PLUGINS_WSS_VALGRIND_TOOL_ADDRESS_LIMIT_H
#define PLUGINS_WSS_VALGRIND_TOOL_ADDRESS_LIMIT_H

#include "plugins/wss/valgrind-tool/tool.h"

/* Call these before and after each system call. */
void address_limit_widen(UInt number, const UWord *arguments);
void address_limit_put_back(void);

#endif
