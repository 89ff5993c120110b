/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugins/wss/valgrind-tool/kernel.h"

#include <sys/socket.h>
#include <sys/syscall.h>

#include "plugins/wss/valgrind-tool/address_limit.h"
#include "plugins/wss/valgrind-tool/pages.h"

/* For recv, valgrind tells of the whole buffer. So a call's largest range waits for its result. */
static struct range {
	Addr start;
	SizeT length;
} filled;

static void after_write(CorePart part, ThreadId thread, Addr start, SizeT length)
{
	if (part != Vg_CoreSysCall)
		return;
	struct range smaller = { start, length };
	if (length > filled.length) {
		smaller = filled;
		filled = (struct range){ start, length };
	}
	pages_mark(&data_pages, smaller.start, smaller.length);
}

static void mark_pieces(const struct iovec *pieces, SizeT count, SizeT length)
{
	for (SizeT i = 0; length && i < count; i++) {
		SizeT part = pieces[i].iov_len < length ? pieces[i].iov_len : length;
		pages_mark(&data_pages, (Addr)pieces[i].iov_base, part);
		length -= part;
	}
}

static void before_call(ThreadId thread, UInt number, UWord *arguments, UInt count)
{
	address_limit_before_call(number, arguments);
}

/* Valgrind would tell of all that a call is offered, of which a socket may take only a little. */
static void after_call(ThreadId thread, UInt number, UWord *arguments, UInt count, SysRes result)
{
	address_limit_after_call(number, arguments, result);
	if (number == SYS_recvfrom && filled.start == arguments[1] &&
	    filled.length > sr_Res(result))
		filled.length = sr_Res(result);
	pages_mark(&data_pages, filled.start, filled.length);
	filled = (struct range){ 0 };
	if (sr_isError(result) || !sr_Res(result))
		return;
	if (number == SYS_write || number == SYS_pwrite64 || number == SYS_sendto) {
		pages_mark(&data_pages, arguments[1], sr_Res(result));
	} else if (number == SYS_writev || number == SYS_pwritev || number == SYS_pwritev2) {
		mark_pieces((const struct iovec *)arguments[1], arguments[2], sr_Res(result));
	} else if (number == SYS_sendmsg) {
		const struct msghdr *message = (const struct msghdr *)arguments[1];
		mark_pieces(message->msg_iov, message->msg_iovlen, sr_Res(result));
	}
}

void kernel_follow_calls(void)
{
	VG_(track_post_mem_write)(after_write);
	VG_(needs_syscall_wrapper)(before_call, after_call);
}
