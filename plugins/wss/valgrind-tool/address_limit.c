/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugins/wss/valgrind-tool/address_limit.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <valgrind/pub_tool_aspacemgr.h>

/* Its header can be included only with valgrind's own folder on the search path. */
extern Int VG_(getrlimit)(Int resource, struct rlimit *limit);

/* Valgrind maps more as it translates code. */
enum { SEGMENT_LIMIT = 4096, GROWTH_BYTES = 64 << 20 };

/* These calls do not block, so no other thread runs while a structure is changed. */
static struct rlimit *changed, asked;

static SizeT own_bytes(void)
{
	static Addr starts[SEGMENT_LIMIT];
	SizeT bytes = GROWTH_BYTES;
	Int count = VG_(am_get_segment_starts)(SkAnonV | SkFileV, starts, SEGMENT_LIMIT);
	for (Int i = 0; i < count; i++)
		bytes += VG_(am_find_nsegment)(starts[i])->end + 1 - starts[i];
	return bytes;
}

/* Only a privileged process may pass the hard limit that it has. */
static UWord widened(UWord limit, SizeT more, UWord hard)
{
	if (limit >= hard)
		return limit;
	return hard - limit > more ? limit + more : hard;
}

void address_limit_widen(UInt number, const UWord *arguments)
{
	if (number == SYS_prlimit64 && !arguments[0] && arguments[2] != arguments[3])
		arguments++;
	else if (number != SYS_setrlimit)
		return;
	struct rlimit now;
	if ((UInt)arguments[0] != RLIMIT_AS || VG_(getrlimit)(RLIMIT_AS, &now) != 0 ||
	    !VG_(am_is_valid_for_client)(arguments[1], sizeof asked, PROT_WRITE))
		return;
	changed = (struct rlimit *)arguments[1];
	asked = *changed;
	if (asked.rlim_cur > asked.rlim_max)
		return;
	SizeT more = own_bytes();
	changed->rlim_cur = widened(asked.rlim_cur, more, now.rlim_max);
	changed->rlim_max = widened(asked.rlim_max, more, now.rlim_max);
}

void address_limit_put_back(void)
{
	if (changed)
		*changed = asked;
	changed = NULL;
}
