/* Marks the pages that the kernel reads or writes in a system call.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef PLUGINS_WSS_VALGRIND_TOOL_KERNEL_H
#define PLUGINS_WSS_VALGRIND_TOOL_KERNEL_H

void kernel_follow_calls(void);

#endif
