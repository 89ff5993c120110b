/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef PLUGINS_WSS_VALGRIND_TOOL_OUTPUT_H
#define PLUGINS_WSS_VALGRIND_TOOL_OUTPUT_H

#include "plugins/wss/valgrind-tool/tool.h"

/* Writes the finished timeline in the format of valgrind-ws, with a section "Footprints:" added. */
void output_write(const HChar *path);

#endif
