/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plugins/wss/valgrind-tool/registers.h"

static VexRegisterUpdates asked_for;

void registers_keep_writes(void)
{
	asked_for = VG_(clo_vex_control).iropt_register_updates_default;
	if (VG_(clo_px_file_backed) > asked_for)
		asked_for = VG_(clo_px_file_backed);
	VG_(clo_vex_control).iropt_register_updates_default = VexRegUpdAllregsAtEachInsn;
	VG_(clo_px_file_backed) = VexRegUpdAllregsAtEachInsn;
}

/* `is_dead` has a flag for each byte of the registers: it is written again before it is needed. */
static void need(Bool *is_dead, Int offset, Int size)
{
	VG_(memset)(is_dead + offset, False, size);
}

/* The access may fault, and a signal handler then sees the registers. */
static void before_access(Bool *is_dead, const VexGuestLayout *layout)
{
	if (asked_for == VexRegUpdAllregsAtMemAccess)
		need(is_dead, 0, layout->total_sizeB);
	need(is_dead, layout->offset_SP, layout->sizeof_SP);
	need(is_dead, layout->offset_FP, layout->sizeof_FP);
	need(is_dead, layout->offset_IP, layout->sizeof_IP);
}

static void before_value(Bool *is_dead, const IRExpr *value, const VexGuestLayout *layout)
{
	if (value->tag == Iex_Get)
		need(is_dead, value->Iex.Get.offset, sizeofIRType(value->Iex.Get.ty));
	else if (value->tag == Iex_GetI)
		need(is_dead, 0, layout->total_sizeB);
	else if (value->tag == Iex_Load)
		before_access(is_dead, layout);
}

/* Gives whether any of these bytes was needed. */
static Bool overwrite(Bool *is_dead, Int offset, Int size)
{
	Bool was_needed = False;
	for (Int i = offset; i < offset + size; i++) {
		was_needed |= !is_dead[i];
		is_dead[i] = True;
	}
	return was_needed;
}

void registers_drop_needless_writes(IRSB *block, const VexGuestLayout *layout)
{
	if (asked_for == VexRegUpdAllregsAtEachInsn)
		return;
	Bool *is_dead = LibVEX_Alloc(layout->total_sizeB);
	need(is_dead, 0, layout->total_sizeB);
	overwrite(is_dead, layout->offset_IP, layout->sizeof_IP); /* by the last jump */
	for (Int i = block->stmts_used; i-- > 0;) {
		const IRStmt *statement = block->stmts[i];
		switch (statement->tag) {
		case Ist_Put:
			if (!overwrite(is_dead, statement->Ist.Put.offset,
				       sizeofIRType(typeOfIRExpr(block->tyenv,
								 statement->Ist.Put.data))))
				block->stmts[i] = IRStmt_NoOp();
			break;
		case Ist_WrTmp:
			before_value(is_dead, statement->Ist.WrTmp.data, layout);
			break;
		case Ist_Store:
			before_access(is_dead, layout);
			break;
		case Ist_NoOp:
		case Ist_IMark:
			break;
		default:
			need(is_dead, 0, layout->total_sizeB);
		}
	}
}
