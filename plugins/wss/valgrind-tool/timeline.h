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

/* While a thread runs, the ticks left until its step is due lie at CLOCK_OFFSET in its guest state.
 * They are always odd. */
enum { TICKS_PER_INSTRUCTION = 2 };

extern struct timeline timeline;

/* A thread starts or stops running its code. */
void timeline_resume(ThreadId thread, ULong blocks_run);
void timeline_pause(ThreadId thread, ULong blocks_run);

ULong timeline_now(void);
void timeline_start(void);
/* Called by the running thread, once the ticks are due. */
void timeline_end_step(void);
/* The program's marks. They nest, and the region lasts while any is open. */
void timeline_begin_region(void);
void timeline_end_region(void);
void timeline_finish(void);

#endif
