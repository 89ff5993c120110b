/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugins/wss/valgrind-tool/timeline.h"

#include <valgrind/pub_tool_threadstate.h>

#include "plugins/wss/valgrind-tool/pages.h"
#include "plugins/wss/valgrind-tool/stacks.h"

struct timeline timeline = { .window = 100000 };

enum { LAP_LIMIT = 1 << 29 }; /* instructions; the clock has 32 bits, so a long step takes laps */

static Int clock = -1;
static ULong lap_end, step_end; /* in instructions since the start */
static Bool is_between_windows; /* which happens where the step is longer than the window */
static ULong open_marks, pass_begin;
static Int open_block = -1; /* the start block whose end has not been seen yet */

void timeline_resume(ThreadId thread, ULong blocks_run)
{
	VG_(set_shadow_regs_area)(thread, 0, CLOCK_OFFSET, sizeof clock, (const UChar *)&clock);
	/* No jump has marked the page that it goes on from, or a harvest has taken that mark. */
	*pages_pin(&code_pages, page_of(VG_(get_IP)(thread))) = 1;
}

void timeline_pause(ThreadId thread, ULong blocks_run)
{
	VG_(get_shadow_regs_area)(thread, (UChar *)&clock, 0, CLOCK_OFFSET, sizeof clock);
}

ULong timeline_now(void)
{
	return lap_end - (clock + 1) / TICKS_PER_INSTRUCTION;
}

static void start_lap(void)
{
	ULong now = timeline_now();
	lap_end = step_end - now < LAP_LIMIT ? step_end : now + LAP_LIMIT;
	clock = (Int)(lap_end - now) * TICKS_PER_INSTRUCTION - 1;
}

static void run_for(Long instructions)
{
	step_end = timeline_now() + instructions;
	start_lap();
}

static void harvest(void)
{
	pages_harvest(&code_pages);
	pages_harvest(&data_pages);
}

static void restart_window(void)
{
	pages_restart_window(&code_pages);
	pages_restart_window(&data_pages);
	is_between_windows = False;
	run_for(timeline.window < timeline.step ? timeline.window : timeline.step);
}

static void begin_pass(void)
{
	pages_restart_pass(&code_pages);
	pages_restart_pass(&data_pages);
	pass_begin = timeline_now();
}

static void end_pass(const HChar *kind)
{
	struct pass pass = { kind, pass_begin, timeline_now(), code_pages.in_pass,
			     data_pages.in_pass };
	VG_(addToXA)(timeline.passes, &pass);
}

static void add_sample(Int stack)
{
	struct sample sample = { timeline_now(), code_pages.in_window, data_pages.in_window,
				 stack };
	VG_(addToXA)(timeline.samples, &sample);
}

/* Only spinning lies between a start block's last sample and the region, and between the region
 * and the end block's first sample. */
static void follow_blocks(Int block)
{
	if (block % 2 == 0) {
		begin_pass();
		open_block = block;
	} else if (open_block == block - 1) {
		end_pass("blocks");
		open_block = -1;
	}
}

void timeline_start(void)
{
	UInt steps = timeline.window > timeline.step ? timeline.window / timeline.step : 1;
	pages_init(&code_pages, steps);
	pages_init(&data_pages, steps);
	timeline.samples = array_new(sizeof(struct sample));
	timeline.passes = array_new(sizeof(struct pass));
	add_sample(-1);
	restart_window();
}

static void end_step(void)
{
	harvest();
	if (is_between_windows) {
		restart_window();
		return;
	}
	Int block;
	add_sample(stacks_take_if_in_block(&block));
	if (block >= 0)
		follow_blocks(block);
	is_between_windows = timeline.step > timeline.window;
	run_for(is_between_windows ? timeline.step - timeline.window : timeline.step);
}

void timeline_end_step(void)
{
	timeline_pause(VG_(get_running_tid)(), 0);
	if (timeline_now() < step_end)
		start_lap();
	else
		end_step();
	timeline_resume(VG_(get_running_tid)(), 0);
}

/* No window lies across a mark: the part of one that precedes it gives no sample. */
void timeline_begin_region(void)
{
	if (open_marks++)
		return;
	harvest();
	begin_pass();
	restart_window();
}

void timeline_end_region(void)
{
	if (!open_marks || --open_marks)
		return;
	harvest();
	end_pass("marks");
	restart_window();
}

void timeline_finish(void)
{
	harvest();
	add_sample(-1);
	if (open_marks)
		end_pass("unended");
	struct pass run = { "run", 0, timeline_now(), code_pages.in_run, data_pages.in_run };
	VG_(addToXA)(timeline.passes, &run);
}
