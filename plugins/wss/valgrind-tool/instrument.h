/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef PLUGINS_WSS_VALGRIND_TOOL_INSTRUMENT_H
#define PLUGINS_WSS_VALGRIND_TOOL_INSTRUMENT_H

#include "plugins/wss/valgrind-tool/tool.h"

/* Gives a block that also marks its pages, counts its instructions, and ends a step that is due. */
IRSB *instrument_block(VgCallbackClosure *closure, IRSB *in, const VexGuestLayout *layout,
		       const VexGuestExtents *extents, const VexArchInfo *arch, IRType guest_word,
		       IRType host_word);

#endif
