/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugins/wss/valgrind-tool/address_limit.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <valgrind/pub_tool_aspacemgr.h>

#include "plugins/wss/valgrind-tool/pages.h"

/* Its header can be included only with valgrind's own folder on the search path. */
extern Int VG_(getrlimit)(Int resource, struct rlimit *limit);

/* The rest is for valgrind, which maps more as it translates code. */
#define ALLOWANCE (sizeof code_pages + sizeof data_pages + (96 << 20))

/* These calls do not block, so no other thread runs while a structure is changed. */
static struct rlimit *changed, asked;

/* The structure that the call sets the process's limit from, or else fills with it; or NULL. */
static struct rlimit *limit_of(UInt number, const UWord *arguments, Bool sets)
{
	UWord address = 0;
	if (number == SYS_prlimit64 && !arguments[0] && (UInt)arguments[1] == RLIMIT_AS)
		address = arguments[sets ? 2 : 3];
	else if (number == (sets ? SYS_setrlimit : SYS_getrlimit) &&
		 (UInt)arguments[0] == RLIMIT_AS)
		address = arguments[1];
	return address && VG_(am_is_valid_for_client)(address, sizeof asked, PROT_WRITE)
		       ? (struct rlimit *)address
		       : NULL;
}

/* Only a privileged process may pass the hard limit that it has. */
static UWord widened(UWord limit, UWord hard)
{
	if (limit >= hard)
		return limit;
	return hard - limit > ALLOWANCE ? limit + ALLOWANCE : hard;
}

static UWord narrowed(UWord limit)
{
	return limit == RLIM_INFINITY || limit <= ALLOWANCE ? limit : limit - ALLOWANCE;
}

void address_limit_before_call(UInt number, const UWord *arguments)
{
	struct rlimit now, *limit = limit_of(number, arguments, True);
	if (!limit || limit->rlim_cur > limit->rlim_max || VG_(getrlimit)(RLIMIT_AS, &now) != 0)
		return;
	asked = *limit;
	changed = limit;
	limit->rlim_cur = widened(asked.rlim_cur, now.rlim_max);
	limit->rlim_max = widened(asked.rlim_max, now.rlim_max);
}

void address_limit_after_call(UInt number, const UWord *arguments, SysRes result)
{
	struct rlimit *old = sr_isError(result) ? NULL : limit_of(number, arguments, False);
	if (changed && changed != old)
		*changed = asked;
	changed = NULL;
	if (old)
		*old = (struct rlimit){ narrowed(old->rlim_cur), narrowed(old->rlim_max) };
}
