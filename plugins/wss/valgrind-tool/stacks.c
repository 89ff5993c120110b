/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugins/wss/valgrind-tool/stacks.h"

#include <valgrind/pub_tool_debuginfo.h>
#include <valgrind/pub_tool_stacktrace.h>
#include <valgrind/pub_tool_threadstate.h>

enum { DEPTH_LIMIT = 32 };

struct line_block {
	Long first, last;
};

const HChar *stacks_source;
static XArray *blocks, *stacks;

Bool stacks_add_block(const HChar *lines)
{
	HChar *end;
	struct line_block block = { VG_(strtoll10)(lines, &end) };
	if (*end != '-')
		return False;
	block.last = VG_(strtoll10)(end + 1, &end);
	if (!blocks) {
		blocks = array_new(sizeof block);
		stacks = array_new(sizeof(struct stack));
	}
	VG_(addToXA)(blocks, &block);
	return !*end && block.first <= block.last;
}

static Bool find_line(Addr address, const HChar **base_name, UInt *line)
{
	if (!VG_(get_filename_linenum)(VG_(current_DiEpoch)(), address, base_name, NULL, line))
		return False;
	const HChar *slash = VG_(strrchr)(*base_name, '/');
	if (slash)
		*base_name = slash + 1;
	return True;
}

static Int block_at(Addr address)
{
	const HChar *file;
	UInt line;
	if (!find_line(address, &file, &line) || VG_(strcmp)(file, stacks_source) != 0)
		return -1;
	for (Int i = 0; i < VG_(sizeXA)(blocks); i++) {
		const struct line_block *block = VG_(indexXA)(blocks, i);
		if (block->first <= line && line <= block->last)
			return i;
	}
	return -1;
}

static Int intern_stack(const HChar *frames)
{
	for (Int i = 0; i < VG_(sizeXA)(stacks); i++) {
		struct stack *known = VG_(indexXA)(stacks, i);
		if (VG_(strcmp)(known->frames, frames) == 0) {
			known->samples++;
			return i;
		}
	}
	return VG_(addToXA)(stacks, &(struct stack){ VG_(strdup)("wss", frames), 1 });
}

static Int record_stack(const Addr *addresses, UInt depth)
{
	XArray *text = array_new(1);
	for (UInt i = 0; i < depth; i++) {
		const HChar *file;
		UInt line;
		if (find_line(addresses[i], &file, &line))
			VG_(xaprintf)(text, "%s%s:%u", VG_(sizeXA)(text) ? "|" : "", file, line);
	}
	VG_(addToXA)(text, "");
	Int number = intern_stack(VG_(indexXA)(text, 0));
	VG_(deleteXA)(text);
	return number;
}

Int stacks_take_if_in_block(Int *block)
{
	*block = -1;
	if (!blocks || !stacks_source)
		return -1;
	Addr addresses[DEPTH_LIMIT];
	UInt depth =
		VG_(get_StackTrace)(VG_(get_running_tid)(), addresses, DEPTH_LIMIT, NULL, NULL, 0);
	for (UInt i = 0; i < depth && *block < 0; i++)
		*block = block_at(addresses[i]);
	return *block < 0 ? -1 : record_stack(addresses, depth);
}

const struct stack *stacks_at(Int number)
{
	return stacks && number < VG_(sizeXA)(stacks) ? VG_(indexXA)(stacks, number) : NULL;
}
