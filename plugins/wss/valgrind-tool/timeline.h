/* The samples of a run, and its passes through the region.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef PLUGINS_WSS_VALGRIND_TOOL_TIMELINE_H
#define PLUGINS_WSS_VALGRIND_TOOL_TIMELINE_H

#include "plugins/wss/valgrind-tool/tool.h"

struct sample {
	ULong time;
	UInt code_pages, data_pages;
	Int stack; /* -1 if it has none */
};

struct pass {
	const HChar *kind; /* what bounds it */
	ULong begin, end;
	UInt code_pages, data_pages;
};

struct timeline {
	Long window, step; /* in instructions */
	UInt threads;
	XArray *samples, *passes;
};

extern struct timeline timeline;
/* Instructions until timeline_end_step is due. Instrumented code counts it down. */
extern Long timeline_countdown;

ULong timeline_now(void);
void timeline_start(void);
void timeline_end_step(void);
/* The program's marks. They nest, and the region lasts while any is open. */
void timeline_begin_region(void);
void timeline_end_region(void);
void timeline_finish(void);

#endif
