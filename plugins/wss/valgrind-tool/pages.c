/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugins/wss/valgrind-tool/pages.h"

enum { LINE_WORDS = 64 / sizeof(ULong) };

struct page_set code_pages, data_pages;
UInt page_shift;

void pages_init(struct page_set *set, UInt steps_in_window)
{
	set->steps_in_window = steps_in_window;
	set->step_counts = VG_(calloc)("wss", steps_in_window, sizeof(UInt));
	set->step = set->window_start = set->pass_start = 1;
}

void pages_watch(struct page_set *set, Addr start, SizeT length)
{
	UWord first = (start >> page_shift) / ZONE_PAGES;
	UWord last = ((start + length) >> page_shift) / ZONE_PAGES;
	for (UWord i = first; i <= last && i - first < ZONE_COUNT; i++) {
		UInt zone = i % ZONE_COUNT;
		if (!set->is_watched[zone])
			set->watched_zones[set->watched_count++] = zone;
		set->is_watched[zone] = True;
	}
}

UChar *pages_pin(struct page_set *set, UWord page)
{
	UInt group = page >> GROUP_SHIFT;
	if (!set->is_pinned[group])
		set->pinned_groups[set->pinned_count++] = group;
	set->is_pinned[group] = True;
	return &set->page_marks[page];
}

void pages_mark(struct page_set *set, Addr start, SizeT length)
{
	if (!length)
		return;
	for (UWord page = start >> page_shift; page <= (start + length - 1) >> page_shift; page++) {
		set->page_marks[page % PAGE_COUNT] = 1;
		set->group_marks[page % PAGE_COUNT >> GROUP_SHIFT] = 1;
	}
}

/* Takes 64 marks, each 0 or odd, and gives them as bits. */
static inline ULong take_marks(UChar *marks)
{
	ULong *words = (ULong *)marks;
	if (!(words[0] | words[1] | words[2] | words[3] | words[4] | words[5] | words[6] |
	      words[7]))
		return 0;
	ULong bits = 0;
#pragma GCC unroll 8
	for (UInt i = 0; i < LINE_WORDS; i++) {
		/* The product gathers the low bit of each byte in its top byte. */
		bits |= ((words[i] & 0x0101010101010101ULL) * 0x0102040810204080ULL >> 56) << 8 * i;
		words[i] = 0;
	}
	return bits;
}

/* The pages of `group` that `bits` names were touched in this step. */
static void count_pages(struct page_set *set, UInt group, ULong bits)
{
	UInt **zone = &set->last_steps[group / ZONE_GROUPS];
	if (!*zone)
		*zone = VG_(calloc)("wss", ZONE_PAGES, sizeof(UInt));
	UInt *last_steps = *zone + group % ZONE_GROUPS * GROUP_PAGES;
	const UInt step = set->step, window_start = set->window_start, pass_start = set->pass_start;
	UInt touched = 0, again = 0, new_in_pass = 0, new_in_run = 0;
	for (; bits; bits &= bits - 1) {
		UInt *last_step = &last_steps[__builtin_ctzll(bits)];
		touched++;
		new_in_run += *last_step == 0;
		new_in_pass += *last_step < pass_start;
		if (*last_step >= window_start) {
			set->step_counts[*last_step % set->steps_in_window]--;
			again++;
		}
		*last_step = step;
	}
	set->step_counts[step % set->steps_in_window] += touched;
	set->in_window += touched - again;
	set->in_pass += new_in_pass;
	set->in_run += new_in_run;
}

static inline void harvest_group(struct page_set *set, UInt group)
{
	ULong bits = take_marks(&set->page_marks[group * GROUP_PAGES]);
	if (bits)
		count_pages(set, group, bits);
}

static void harvest_zone(struct page_set *set, UInt zone)
{
	ULong groups = take_marks(&set->group_marks[zone * ZONE_GROUPS]);
	for (; groups; groups &= groups - 1) {
		UInt group = zone * ZONE_GROUPS + __builtin_ctzll(groups);
		harvest_group(set, group);
		if (group + 1 < GROUP_COUNT && set->page_marks[(group + 1) * GROUP_PAGES])
			harvest_group(set, group + 1);
	}
}

/* The step that is about to be counted takes the place of the window's oldest. */
static void expire_oldest_step(struct page_set *set)
{
	if (set->step - set->window_start < set->steps_in_window)
		return;
	UInt *oldest = &set->step_counts[set->window_start++ % set->steps_in_window];
	set->in_window -= *oldest;
	*oldest = 0;
}

void pages_harvest(struct page_set *set)
{
	expire_oldest_step(set);
	for (UInt i = 0; i < set->watched_count; i++)
		harvest_zone(set, set->watched_zones[i]);
	for (UInt i = 0; i < set->pinned_count; i++)
		harvest_group(set, set->pinned_groups[i]);
	set->step++;
}

void pages_restart_window(struct page_set *set)
{
	for (; set->window_start < set->step; set->window_start++)
		set->step_counts[set->window_start % set->steps_in_window] = 0;
	set->in_window = 0;
}

void pages_restart_pass(struct page_set *set)
{
	set->pass_start = set->step;
	set->in_pass = 0;
}
