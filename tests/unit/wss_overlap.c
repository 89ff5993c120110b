#include "lib/base/alloc.h"
#include "plugins/wss/sampler/overlap.h"
#include "tests/unit/unit.h"

/* A mapping of 100 pages, all resident, that `sharers` processes have. */
static struct mapping_usage anonymous(int pid, int64_t referenced, int sharers)
{
	return (struct mapping_usage){ .pid = pid,
				       .end = 100,
				       .referenced = referenced,
				       .resident = 100,
				       .proportional = 100 / sharers,
				       .shared = sharers > 1 ? 100 : 0 };
}

static struct mapping_usage ended(struct mapping_usage mapping)
{
	mapping.has_ended = true;
	return mapping;
}

static struct mapping_usage in_file(int pid, uint64_t inode, uint64_t offset)
{
	struct mapping_usage mapping = anonymous(pid, 100, 50);
	mapping.kind = MEMORY_FILE;
	mapping.inode = inode;
	mapping.start += offset;
	mapping.end += offset;
	return mapping;
}

#define CHECK(kind, wanted, wanted_doubt, ...) \
	do { \
		struct mapping_usage mappings[] = { __VA_ARGS__ }; \
		struct touched sum = overlap_sum(mappings, COUNT_OF(mappings)); \
		CU_ASSERT_EQUAL(sum.by_kind[kind], wanted); \
		CU_ASSERT_EQUAL(sum.doubtful[kind], wanted_doubt); \
	} while (0)

TEST(private_memory_at_one_address_adds_up)
{
	CHECK(MEMORY_ANONYMOUS, 130, 0, anonymous(1, 100, 1), ended(anonymous(2, 30, 1)));
}

TEST(shared_memory_that_all_touch_counts_once)
{
	CHECK(MEMORY_ANONYMOUS, 100, 0, anonymous(1, 100, 2), anonymous(2, 100, 2));
}

TEST(shared_memory_counts_once_when_its_users_end_in_turn)
{
	CHECK(MEMORY_ANONYMOUS, 100, 0, ended(anonymous(1, 100, 1)), ended(anonymous(2, 100, 2)),
	      ended(anonymous(3, 100, 3)));
}

TEST(shared_memory_that_one_touches_is_exact)
{
	CHECK(MEMORY_ANONYMOUS, 30, 0, anonymous(1, 0, 2), anonymous(2, 30, 2));
}

TEST(parts_of_shared_memory_may_or_may_not_be_the_same)
{
	CHECK(MEMORY_ANONYMOUS, 50, 20, anonymous(1, 20, 2), anonymous(2, 30, 2));
	CHECK(MEMORY_ANONYMOUS, 100, 20, anonymous(1, 80, 2), anonymous(2, 70, 2));
}

/* The share of a process that had these 100 pages alone, once it has another mapping instead. */
static int64_t share_after(uint64_t address, int64_t pages, int sharers)
{
	struct mapping_usage old = anonymous(1, 100, 1);
	struct mapping_usage now = { .address = address,
				     .end_address = address + (uint64_t)pages,
				     .resident = pages,
				     .proportional = pages / sharers,
				     .shared = sharers > 1 ? pages : 0 };
	old.address = 1000;
	old.end_address = 1100;
	overlap_update_shares(&(struct usage){ &old, 1 }, &(struct usage){ &now, 1 });
	CU_ASSERT_EQUAL(old.referenced, 100);
	return old.proportional;
}

TEST(pages_that_were_shared_later_count_by_their_later_share)
{
	CU_ASSERT_EQUAL(share_after(1000, 100, 4), 25);
	CU_ASSERT_EQUAL(share_after(1000, 120, 4), 120 / 4);
	CU_ASSERT_EQUAL(share_after(1000, 120, 1), 100);
}

TEST(pages_that_are_gone_keep_their_share)
{
	CU_ASSERT_EQUAL(share_after(1020, 80, 4), 20 + 80 / 4);
	CU_ASSERT_EQUAL(share_after(900, 100, 4), 100);
	CU_ASSERT_EQUAL(share_after(1100, 100, 4), 100);
}

TEST(a_file_counts_by_the_range_that_is_mapped)
{
	CHECK(MEMORY_FILE, 100, 0, in_file(1, 7, 0), in_file(2, 7, 0));
	CHECK(MEMORY_FILE, 200, 0, in_file(1, 7, 0), in_file(2, 8, 0));
	CHECK(MEMORY_FILE, 200, 0, in_file(1, 7, 0), in_file(2, 7, 100));
	CHECK(MEMORY_FILE, 150, 50, in_file(1, 7, 0), in_file(2, 7, 50));
}
