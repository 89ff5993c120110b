/* Keeps the loads whose value is never used.
 * SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Valgrind drops a write to a register that is soon overwritten, and with it the load that fed it,
 * before a tool sees the block. So it is told to keep every write, and they are dropped here. */
#ifndef PLUGINS_WSS_VALGRIND_TOOL_REGISTERS_H
#define PLUGINS_WSS_VALGRIND_TOOL_REGISTERS_H

#include "plugins/wss/valgrind-tool/tool.h"

/* After the options have been read. */
void registers_keep_writes(void);
void registers_drop_needless_writes(IRSB *block, const VexGuestLayout *layout);

#endif
