/* Sets of touched pages.
 * SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Instrumented code only stores odd bytes: one for the page, and one for its group, so that a
 * harvest need not look at every page. All counting is done in the harvest, once a step. */
#ifndef PLUGINS_WSS_VALGRIND_TOOL_PAGES_H
#define PLUGINS_WSS_VALGRIND_TOOL_PAGES_H

#include "plugins/wss/valgrind-tool/tool.h"

enum {
	/* Page numbers wrap around here: at 512 GiB with pages of 4 KiB, far above the addresses
	 * that valgrind hands out. */
	PAGE_COUNT = 1 << 27,
	GROUP_SHIFT = 6,
	GROUP_PAGES = 1 << GROUP_SHIFT,
	GROUP_COUNT = PAGE_COUNT / GROUP_PAGES,
	ZONE_GROUPS = 64,
	ZONE_PAGES = ZONE_GROUPS * GROUP_PAGES,
	ZONE_COUNT = PAGE_COUNT / ZONE_PAGES
};

/* Kept in static storage, where an instruction reaches it with a 32-bit displacement. */
struct page_set {
	/* A group's mark also stands for the first page of the next group. */
	_Alignas(64) UChar page_marks[PAGE_COUNT + GROUP_PAGES];
	UChar group_marks[GROUP_COUNT];

	UChar is_pinned[GROUP_COUNT], is_watched[ZONE_COUNT];
	UInt pinned_groups[GROUP_COUNT], watched_zones[ZONE_COUNT];
	UInt pinned_count, watched_count;

	UInt *last_steps[ZONE_COUNT]; /* for each page, the last step that touched it, or 0 */
	UInt *step_counts; /* a ring: the pages last touched in each step of the window */
	UInt steps_in_window;
	UInt step, window_start, pass_start;
	UInt in_window, in_pass, in_run;
};

extern struct page_set code_pages, data_pages;
extern UInt page_shift;

static inline UWord page_of(Addr address)
{
	return address >> page_shift & (PAGE_COUNT - 1);
}

void pages_init(struct page_set *set, UInt steps_in_window);
/* Group marks are looked for only where memory has been announced. */
void pages_watch(struct page_set *set, Addr start, SizeT length);
/* For a page that is known when code is translated: its mark will be found with no group mark. */
UChar *pages_pin(struct page_set *set, UWord page);
void pages_mark(struct page_set *set, Addr start, SizeT length);
/* Counts and clears the marks, which ends a step. */
void pages_harvest(struct page_set *set);
/* Both follow a harvest, and forget what was touched until then. */
void pages_restart_window(struct page_set *set);
void pages_restart_pass(struct page_set *set);

#endif
