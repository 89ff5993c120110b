/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Most accesses are at a constant distance from another in their block: a stack frame, a struct, an
 * unrolled loop. Those that span less than a page form a cluster, and only its two ends are marked.
 * A stretch is the part of a block between two exits, which runs whole or not at all.
 *
 * Most jumps stay on their page, so a block takes its first page as marked. A jump from another
 * page marks it, unless the block has yet to be translated and can be asked to do so itself. */
#include "plugins/wss/valgrind-tool/instrument.h"

#include "plugins/wss/valgrind-tool/pages.h"
#include "plugins/wss/valgrind-tool/registers.h"
#include "plugins/wss/valgrind-tool/timeline.h"

enum { CONSTANT_PAGE_LIMIT = 16, ENTRY_COUNT = 1 << 22 };

/* Who marks a block's first page. Blocks may share an entry, which only costs a needless mark. */
enum { UNDECIDED, THE_JUMP, THE_BLOCK };
static UChar entry_markers[ENTRY_COUNT];

/* A temporary's value, as another's plus a constant. */
struct place {
	IRTemp base;
	Long offset;
};

struct cluster {
	IRTemp base;
	Long low, high;
	Bool mark_low, mark_high; /* an earlier stretch may have marked one end */
	Int statement; /* of its first access in this stretch */
};

struct block {
	const IRSB *in;
	IRSB *out;
	struct place *places; /* by temporary */
	struct cluster *clusters; /* in the order of their statements */
	Int cluster_count, clusters_marked;
	const UChar *constant_marks[CONSTANT_PAGE_LIMIT];
	Int constant_count;
	IRExpr *ticks;
	Long instructions; /* since the ticks were last stored */
};

static IRExpr *word(ULong value)
{
	return IRExpr_Const(IRConst_U64(value));
}

static IRExpr *bind(struct block *block, IRType type, IRExpr *value)
{
	IRTemp temporary = newIRTemp(block->out->tyenv, type);
	addStmtToIRSB(block->out, IRStmt_WrTmp(temporary, value));
	return IRExpr_RdTmp(temporary);
}

static IRExpr *add(struct block *block, IRExpr *value, Long amount)
{
	return amount ? bind(block, Ity_I64, IRExpr_Binop(Iop_Add64, value, word(amount))) : value;
}

static IRExpr *shift_right(struct block *block, IRExpr *value, UInt bits)
{
	return bind(block, Ity_I64, IRExpr_Binop(Iop_Shr64, value, IRExpr_Const(IRConst_U8(bits))));
}

/* The address of a load or store that always happens, or NULL. */
static IRExpr *plain_address(const IRStmt *statement)
{
	switch (statement->tag) {
	case Ist_WrTmp:
		return statement->Ist.WrTmp.data->tag == Iex_Load
			       ? statement->Ist.WrTmp.data->Iex.Load.addr
			       : NULL;
	case Ist_Store:
		return statement->Ist.Store.addr;
	case Ist_CAS:
		return statement->Ist.CAS.details->addr;
	case Ist_LLSC:
		return statement->Ist.LLSC.addr;
	default:
		return NULL;
	}
}

static struct place place_of(const struct block *block, IRTemp temporary, const IRExpr *value)
{
	if (value->tag == Iex_RdTmp)
		return block->places[value->Iex.RdTmp.tmp];
	if (value->tag != Iex_Binop ||
	    (value->Iex.Binop.op != Iop_Add64 && value->Iex.Binop.op != Iop_Sub64) ||
	    value->Iex.Binop.arg1->tag != Iex_RdTmp || value->Iex.Binop.arg2->tag != Iex_Const)
		return (struct place){ temporary };
	Long amount = (Long)value->Iex.Binop.arg2->Iex.Const.con->Ico.U64;
	if (amount != (Int)amount) /* so that sums of offsets cannot overflow */
		return (struct place){ temporary };
	struct place place = block->places[value->Iex.Binop.arg1->Iex.RdTmp.tmp];
	place.offset += value->Iex.Binop.op == Iop_Add64 ? amount : -amount;
	return place;
}

static struct cluster *find_cluster(struct block *block, struct place place)
{
	const Long page_size = 1LL << page_shift;
	for (Int i = block->cluster_count - 1; i >= 0; i--) {
		struct cluster *cluster = &block->clusters[i];
		if (cluster->base == place.base && place.offset - cluster->low < page_size &&
		    cluster->high - place.offset < page_size)
			return cluster;
	}
	return NULL;
}

static void plan_access(struct block *block, struct place place, Int statement, Int stretch_start)
{
	struct cluster *cluster = find_cluster(block, place);
	if (!cluster) {
		block->clusters[block->cluster_count++] =
			(struct cluster){ place.base, place.offset, place.offset,
					  True,	      True,	    statement };
		return;
	}
	if (cluster->low <= place.offset && place.offset <= cluster->high)
		return;
	if (cluster->statement < stretch_start) {
		block->clusters[block->cluster_count] =
			(struct cluster){ place.base, cluster->low, cluster->high,
					  False,      False,	    statement };
		cluster = &block->clusters[block->cluster_count++];
	}
	if (place.offset < cluster->low) {
		cluster->low = place.offset;
		cluster->mark_low = True;
	} else {
		cluster->high = place.offset;
		cluster->mark_high = True;
	}
}

static void plan_clusters(struct block *block, Int first)
{
	const IRSB *in = block->in;
	block->places = LibVEX_Alloc((in->tyenv->types_used + 1) * sizeof *block->places);
	block->clusters = LibVEX_Alloc((in->stmts_used + 1) * sizeof *block->clusters);
	for (Int i = 0; i < in->tyenv->types_used; i++)
		block->places[i] = (struct place){ i };
	for (Int i = first, stretch_start = first; i < in->stmts_used; i++) {
		const IRStmt *statement = in->stmts[i];
		const IRExpr *address = plain_address(statement);
		if (address && address->tag == Iex_RdTmp)
			plan_access(block, block->places[address->Iex.RdTmp.tmp], i, stretch_start);
		else if (statement->tag == Ist_WrTmp)
			block->places[statement->Ist.WrTmp.tmp] = place_of(
				block, statement->Ist.WrTmp.tmp, statement->Ist.WrTmp.data);
		else if (statement->tag == Ist_Exit)
			stretch_start = i;
	}
}

/* The ticks are odd and already in a register, where a constant would have to be loaded. */
static void store_mark(struct block *block, IRExpr *where)
{
	IRExpr *odd = bind(block, Ity_I8, IRExpr_Unop(Iop_32to8, block->ticks));
	addStmtToIRSB(block->out, IRStmt_Store(Iend_LE, where, odd));
}

static IRExpr *page_number(struct block *block, IRExpr *address)
{
	IRExpr *shifted = shift_right(block, address, page_shift);
	return bind(block, Ity_I64, IRExpr_Binop(Iop_And64, shifted, word(PAGE_COUNT - 1)));
}

static void mark_page(struct block *block, IRExpr *page)
{
	store_mark(block, add(block, page, (HWord)data_pages.page_marks));
}

static void mark_group(struct block *block, IRExpr *page)
{
	IRExpr *group = shift_right(block, page, GROUP_SHIFT);
	store_mark(block, add(block, group, (HWord)data_pages.group_marks));
}

/* The high end is on the low end's page or the next, which the low end's group mark covers. */
static void mark_cluster(struct block *block, const struct cluster *cluster)
{
	IRExpr *base = IRExpr_RdTmp(cluster->base);
	if (cluster->mark_low) {
		IRExpr *page = page_number(block, add(block, base, cluster->low));
		mark_page(block, page);
		mark_group(block, page);
	}
	if (cluster->mark_high && cluster->high != cluster->low)
		mark_page(block, page_number(block, add(block, base, cluster->high)));
}

static Bool has_marked(const struct block *block, const UChar *mark)
{
	for (Int i = 0; i < block->constant_count; i++)
		if (block->constant_marks[i] == mark)
			return True;
	return False;
}

static void mark_constant(struct block *block, struct page_set *set, Addr address)
{
	const UChar *mark = pages_pin(set, page_of(address));
	if (has_marked(block, mark))
		return;
	if (block->constant_count < CONSTANT_PAGE_LIMIT)
		block->constant_marks[block->constant_count++] = mark;
	store_mark(block, word((HWord)mark));
}

/* The first to ask about an address decides. */
static UChar entry_marker(Addr address, UChar wish)
{
	UChar *marker = &entry_markers[address % ENTRY_COUNT];
	if (*marker == UNDECIDED)
		*marker = wish;
	return *marker;
}

static void enter_block(struct block *block, Addr start)
{
	if (entry_marker(start, THE_JUMP) == THE_BLOCK)
		mark_constant(block, &code_pages, start);
	else
		block->constant_marks[block->constant_count++] =
			pages_pin(&code_pages, page_of(start));
}

/* `guard` is NULL for a jump that is always made. */
static void mark_jump(struct block *block, Addr target, IRExpr *guard)
{
	const UChar *mark = &code_pages.page_marks[page_of(target)];
	if (has_marked(block, mark) || entry_marker(target, THE_BLOCK) == THE_BLOCK)
		return;
	IRExpr *where = word((HWord)mark), *spare = word((HWord)&code_pages.page_marks[PAGE_COUNT]);
	store_mark(block, guard ? bind(block, Ity_I64, IRExpr_ITE(guard, where, spare)) : where);
}

/* The target's page is pinned when it is translated, which is before any harvest. */
static void mark_last_jump(struct block *block, IRExpr *target)
{
	if (target->tag == Iex_Const)
		mark_jump(block, target->Iex.Const.con->Ico.U64, NULL);
	else
		store_mark(block,
			   add(block, page_number(block, target), (HWord)code_pages.page_marks));
}

/* Where the guard is false, the mark goes to a spare byte past the last page. */
static void mark_guarded(struct block *block, IRExpr *address, IRExpr *guard)
{
	IRExpr *page = page_number(block, address);
	mark_page(block, bind(block, Ity_I64, IRExpr_ITE(guard, page, word(PAGE_COUNT))));
	mark_group(block, page);
}

static void mark_statement(struct block *block, const IRStmt *statement)
{
	const IRExpr *address = plain_address(statement);
	if (address && address->tag == Iex_Const) {
		mark_constant(block, &data_pages, address->Iex.Const.con->Ico.U64);
	} else if (statement->tag == Ist_LoadG) {
		const IRLoadG *load = statement->Ist.LoadG.details;
		mark_guarded(block, load->addr, load->guard);
	} else if (statement->tag == Ist_StoreG) {
		const IRStoreG *store = statement->Ist.StoreG.details;
		mark_guarded(block, store->addr, store->guard);
	} else if (statement->tag == Ist_Dirty && statement->Ist.Dirty.details->mFx != Ifx_None) {
		const IRDirty *call = statement->Ist.Dirty.details;
		mark_guarded(block, call->mAddr, call->guard);
		mark_guarded(block, add(block, call->mAddr, call->mSize - 1), call->guard);
	}
}

/* Every loop has a block that may jump back, or to an address that is computed. */
static Bool may_close_loop(const IRSB *in, Addr start)
{
	for (Int i = 0; i < in->stmts_used; i++)
		if (in->stmts[i]->tag == Ist_Exit && in->stmts[i]->Ist.Exit.dst->Ico.U64 <= start)
			return True;
	return in->next->tag != Iex_Const || in->next->Iex.Const.con->Ico.U64 <= start;
}

static IRExpr *read_clock(struct block *block)
{
	return bind(block, Ity_I32, IRExpr_Get(CLOCK_OFFSET, Ity_I32));
}

/* Between blocks every register is in the guest state, so the helper can take a stack. */
static void end_step_if_due(struct block *block)
{
	IRDirty *call = unsafeIRDirty_0_N(
		0, "timeline_end_step", VG_(fnptr_to_fnentry)(timeline_end_step), mkIRExprVec_0());
	IRExpr *zero = IRExpr_Const(IRConst_U32(0));
	call->guard = bind(block, Ity_I1, IRExpr_Binop(Iop_CmpLT32S, read_clock(block), zero));
	/* It winds the clock, which must then be read again. */
	call->nFxState = 1;
	call->fxState[0] = (__typeof__(call->fxState[0])){ Ifx_Modify, CLOCK_OFFSET, sizeof(Int) };
	addStmtToIRSB(block->out, IRStmt_Dirty(call));
}

static void store_ticks(struct block *block)
{
	if (!block->instructions)
		return;
	IRExpr *spent = IRExpr_Const(IRConst_U32(block->instructions * TICKS_PER_INSTRUCTION));
	block->ticks = bind(block, Ity_I32, IRExpr_Binop(Iop_Sub32, block->ticks, spent));
	block->instructions = 0;
	addStmtToIRSB(block->out, IRStmt_Put(CLOCK_OFFSET, block->ticks));
}

static void end_stretch(struct block *block, Int statement)
{
	while (block->clusters_marked < block->cluster_count &&
	       block->clusters[block->clusters_marked].statement < statement)
		mark_cluster(block, &block->clusters[block->clusters_marked++]);
	store_ticks(block);
}

IRSB *instrument_block(VgCallbackClosure *closure, IRSB *in, const VexGuestLayout *layout,
		       const VexGuestExtents *extents, const VexArchInfo *arch, IRType guest_word,
		       IRType host_word)
{
	struct block block = { .in = in, .out = deepCopyIRSBExceptStmts(in) };
	Int i = 0;
	/* What precedes the first instruction is valgrind's own. */
	for (; i < in->stmts_used && in->stmts[i]->tag != Ist_IMark; i++)
		addStmtToIRSB(block.out, in->stmts[i]);
	registers_drop_needless_writes(in, layout);
	plan_clusters(&block, i);
	if (may_close_loop(in, closure->nraddr))
		end_step_if_due(&block);
	block.ticks = read_clock(&block);
	enter_block(&block, closure->nraddr);
	for (; i < in->stmts_used; i++) {
		IRStmt *statement = in->stmts[i];
		if (statement->tag == Ist_IMark) {
			Addr address = statement->Ist.IMark.addr;
			UInt length = statement->Ist.IMark.len;
			block.instructions++;
			mark_constant(&block, &code_pages, address);
			mark_constant(&block, &code_pages, address + (length ? length - 1 : 0));
		} else if (statement->tag == Ist_Exit) {
			end_stretch(&block, i);
			mark_jump(&block, statement->Ist.Exit.dst->Ico.U64,
				  statement->Ist.Exit.guard);
		} else {
			mark_statement(&block, statement);
		}
		addStmtToIRSB(block.out, statement);
	}
	end_stretch(&block, i);
	mark_last_jump(&block, in->next);
	return block.out;
}
