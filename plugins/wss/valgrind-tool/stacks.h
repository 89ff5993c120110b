/* Call stacks for the samples that fall in given blocks of lines of one source file.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef PLUGINS_WSS_VALGRIND_TOOL_STACKS_H
#define PLUGINS_WSS_VALGRIND_TOOL_STACKS_H

#include "plugins/wss/valgrind-tool/tool.h"

struct stack {
	HChar *frames; /* FILE:LINE|FILE:LINE, innermost first */
	UInt samples;
};

extern const HChar *stacks_source; /* a base name */

/* Takes FIRST-LAST. False if the text is anything else. */
Bool stacks_add_block(const HChar *lines);
/* The number of the running thread's stack, and of the block that it is in; or -1 for both. */
Int stacks_take_if_in_block(Int *block);
/* NULL past the last. */
const struct stack *stacks_at(Int number);

#endif
