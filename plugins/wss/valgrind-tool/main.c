/* The tool's options, and what it hears from valgrind's core.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugins/wss/valgrind-tool/tool.h"

#include <valgrind/pub_tool_clreq.h>

#include "plugins/wss/marks/protocol.h"
#include "plugins/wss/valgrind-tool/instrument.h"
#include "plugins/wss/valgrind-tool/kernel.h"
#include "plugins/wss/valgrind-tool/output.h"
#include "plugins/wss/valgrind-tool/pages.h"
#include "plugins/wss/valgrind-tool/registers.h"
#include "plugins/wss/valgrind-tool/stacks.h"
#include "plugins/wss/valgrind-tool/timeline.h"

enum { STEPS_IN_WINDOW_LIMIT = 1000000 };

static const HChar *output_pattern = "wss.out.%p";
static Long page_size = 4096;

static Bool read_option(const HChar *word)
{
	const HChar *lines;
	if (VG_STR_CLO(word, "--wss-block", lines))
		return stacks_add_block(lines);
	return VG_STR_CLO(word, "--wss-out-file", output_pattern) ||
	       VG_STR_CLO(word, "--wss-source", stacks_source) ||
	       VG_BINT_CLO(word, "--wss-window", timeline.window, 1, 1LL << 60) ||
	       VG_BINT_CLO(word, "--wss-step", timeline.step, 1, 1LL << 60) ||
	       VG_BINT_CLO(word, "--wss-page-size", page_size, 1024, 1LL << 30);
}

static void print_usage(void)
{
	VG_(printf)
	("    --wss-out-file=<file>       [wss.out.%%p]\n"
	 "    --wss-window=<n>            instructions in a window [100000]\n"
	 "    --wss-step=<n>              instructions between samples [the window]\n"
	 "    --wss-page-size=<bytes>     a power of two [4096]\n"
	 "    --wss-source=<base name>    the file that the blocks are in\n"
	 "    --wss-block=<first>-<last>  lines whose samples get a stack; repeat it\n");
}

static void print_debug_usage(void)
{
}

static void start(void)
{
	if (!timeline.step)
		timeline.step = timeline.window;
	if (page_size & (page_size - 1))
		VG_(fmsg_bad_option)("--wss-page-size", "It must be a power of two.\n");
	if (timeline.window > timeline.step &&
	    (timeline.window % timeline.step ||
	     timeline.window / timeline.step > STEPS_IN_WINDOW_LIMIT))
		VG_(fmsg_bad_option)("--wss-window", "It must be 1 to a million whole steps.\n");
	page_shift = __builtin_ctzll(page_size);
	registers_keep_writes();
	timeline_start();
}

static void finish(Int exit_code)
{
	timeline_finish();
	output_write(VG_(expand_file_name)("--wss-out-file", output_pattern));
}

static Bool handle_request(ThreadId thread, UWord *arguments, UWord *result)
{
	if (arguments[0] != VG_USERREQ_TOOL_BASE('W', 'S'))
		return False;
	if (arguments[1] == WSS_MARK_BEGIN)
		timeline_begin_region();
	else if (arguments[1] == WSS_MARK_END)
		timeline_end_region();
	*result = 0;
	return True;
}

/* Address space that is only reserved would slow every harvest. */
static void on_protection(Addr address, SizeT length, Bool readable, Bool writable, Bool runnable)
{
	if (readable || writable || runnable)
		pages_watch(&data_pages, address, length);
}

static void on_mapping(Addr address, SizeT length, Bool readable, Bool writable, Bool runnable,
		       ULong debug_info)
{
	on_protection(address, length, readable, writable, runnable);
}

static void on_break(Addr address, SizeT length, ThreadId thread)
{
	pages_watch(&data_pages, address, length);
}

static void on_remap(Addr from, Addr to, SizeT length)
{
	pages_watch(&data_pages, to, length);
}

/* The first thread's stack grows unannounced. */
static void on_thread_start(ThreadId thread)
{
	if (timeline.threads++)
		return;
	SizeT size = VG_(thread_get_stack_size)(thread);
	pages_watch(&data_pages, VG_(thread_get_stack_max)(thread) - size, size);
}

static void describe(void)
{
	VG_(details_name)("wss");
	VG_(details_version)(NULL);
	VG_(details_description)("the pages touched in each window");
	VG_(details_copyright_author)("Part of profrun, under the GNU GPL, version 2 or later.");
	VG_(details_bug_reports_to)("the profrun project");
	VG_(details_avg_translation_sizeB)(275);
	VG_(basic_tool_funcs)(start, instrument_block, finish);
	VG_(needs_command_line_options)(read_option, print_usage, print_debug_usage);
	VG_(needs_client_requests)(handle_request);
	VG_(track_new_mem_startup)(on_mapping);
	VG_(track_new_mem_mmap)(on_mapping);
	VG_(track_change_mem_mprotect)(on_protection);
	VG_(track_new_mem_brk)(on_break);
	VG_(track_copy_mem_remap)(on_remap);
	VG_(track_start_client_code)(timeline_resume);
	VG_(track_stop_client_code)(timeline_pause);
	VG_(track_pre_thread_first_insn)(on_thread_start);
	kernel_follow_calls();
}

VG_DETERMINE_INTERFACE_VERSION(describe)
