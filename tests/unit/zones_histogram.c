#include "plugins/zones/analysis/histogram.h"
#include "tests/unit/unit.h"

TEST(a_value_alone_in_its_bucket_is_exact_at_every_size)
{
	struct histogram histogram = { 0 };
	for (unsigned bits = 0; bits < 64; bits++)
		histogram_add(&histogram, UINT64_MAX >> bits);
	histogram_add(&histogram, 0);
	CU_ASSERT(histogram_count(&histogram) == 65 && histogram_at_rank(&histogram, 1) == 0);
	for (unsigned bits = 0; bits < 64; bits++)
		CU_ASSERT(histogram_at_rank(&histogram, 65 - bits) == UINT64_MAX >> bits);
	histogram_free(&histogram);
}

TEST(every_rank_is_within_a_128th)
{
	struct histogram histogram = { 0 };
	for (uint64_t value = 1; value <= 20000; value++)
		histogram_add(&histogram, value);
	for (uint64_t rank = 1; rank <= 20000; rank++) {
		uint64_t found = histogram_at_rank(&histogram, rank);
		CU_ASSERT(larger(found, rank) - smaller(found, rank) <= rank / 128);
	}
	histogram_free(&histogram);
}
