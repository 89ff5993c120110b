#include <errno.h>
#include <fcntl.h>

#include "lib/base/file.h"
#include "plugins/memory/report/report.h"
#include "plugins/memory/trace/read.h"
#include "tests/unit/unit.h"

static long calls, failing_call, blocks_held;

static void *counted_resize(void *block, size_t size)
{
	if (++calls == failing_call)
		return NULL;
	blocks_held += !block;
	return realloc(block, size);
}

static void counted_release(void *block)
{
	blocks_held -= block != NULL;
	free(block);
}

/* The whole way of a live run: analysis, the hand-over as a file, and the choice of rows. */
static bool analyse(const char *trace, struct error *error)
{
	static const char *spill, *saved;
	spill = spill ? spill : unit_temporary_path("spill");
	saved = saved ? saved : unit_temporary_path("findings");
	AUTO_FINDINGS struct findings findings = { 0 }, loaded = { 0 };
	AUTO_REPORT struct report report = { 0 };
	if (!trace_analyse(trace, &(struct analyser_settings){ spill, 5, 5 }, NULL, &findings,
			   error))
		return false;
	VECTOR_EACH(pool, findings.pools)
		pool->name = pool->name == NO_NUMBER ? 0 : pool->name;
	return findings_save(&findings, saved, error) && findings_load(&loaded, saved, error) &&
	       report_select(&report, &loaded, &(struct report_options){ 5, 5, .sort = "live" },
			     spill, error);
}

static void fail_each_allocation(const char *trace)
{
	struct store_allocator usual = store_allocator;
	store_allocator = (struct store_allocator){ counted_resize, counted_release };
	for (failing_call = 1;; failing_call++) {
		AUTO_ERROR struct error error = { 0 };
		calls = blocks_held = 0;
		bool done = analyse(trace, &error);
		CU_ASSERT_EQUAL(blocks_held, 0);
		CU_ASSERT_EQUAL(done, calls < failing_call);
		if (calls < failing_call)
			break;
		CU_ASSERT(error.message && (strstr(error.message, "not enough memory") ||
					    strstr(error.message, strerror(ENOMEM))));
	}
	CU_ASSERT(failing_call > 30);
	store_allocator = usual;
}

TEST(each_allocation_may_fail_on_json_lines)
{
	fail_each_allocation(unit_data_path("memory/high-water.jsonl"));
	fail_each_allocation(unit_data_path("memory/flight.jsonl"));

	/* Enough to make every table grow, with an exec and a line cut short. */
	AUTO_TEXT struct text trace = { 0 };
	for (int i = 0; i < 400; i++)
		text_addf(&trace,
			  "{\"kind\":\"%s\",\"time_ns\":%d,\"name\":\"\\t%d\",\"address\":%d,"
			  "\"size\":8,\"thread\":%d,\"heap\":%d}\n",
			  i < 300 ? "alloc" : "free", i, i % 6, i % 300 + 1, i % 7, i % 2);
	text_add(&trace, "{\"kind\":\"stop\",\"ending\":\"exec\"}\n{\"kind");
	fail_each_allocation(unit_write_file("grown.jsonl", text_string(&trace)));
}

TEST(each_allocation_may_fail_on_a_binary_trace)
{
	fail_each_allocation(unit_data_path("memory/pools-v1.trace.zst"));
	fail_each_allocation(unit_data_path("memory/tree-v2.trace.zst"));
}

TEST(a_full_disk_is_an_error)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_FINDINGS struct findings findings = { 0 };
	CU_ASSERT_FALSE(trace_analyse(unit_data_path("memory/percentiles.jsonl"),
				      &(struct analyser_settings){ "/dev/full" }, NULL, &findings,
				      &error));
	ASSERT_CONTAINS(error.message, "cannot spill the lifetimes to /dev/full");
}

static uint64_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005U + 1442695040888963407U;
	return *state ^ *state >> 32;
}

static int compare_numbers(const void *a, const void *b)
{
	return order_of(*(const uint64_t *)a, *(const uint64_t *)b);
}

struct sampled_pool {
	size_t count;
	uint64_t base;
	unsigned bits; /* above the base; 0 for every magnitude */
	uint64_t *samples;
	struct lifetimes lifetimes;
	struct lifetime_buffer buffer;
};

static void add_sample(struct sampled_pool *pool, size_t i, uint64_t *state, struct spill *spill)
{
	uint64_t shift = pool->bits ? 64 - pool->bits : next_random(state) % 64;
	pool->samples[i] = pool->base + (next_random(state) >> shift);
	if (!lifetimes_has_room(&pool->buffer))
		CU_ASSERT(lifetimes_make_room(&pool->lifetimes, &pool->buffer, spill));
	lifetimes_add(&pool->buffer, pool->samples[i]);
}

static void check_against_sorting(struct sampled_pool *pool, int spill_fd)
{
	static const size_t percents[] = { 50, 90, 99 };
	qsort(pool->samples, pool->count, sizeof *pool->samples, compare_numbers);
	CU_ASSERT(lifetimes_find_percentiles(&pool->lifetimes, spill_fd));
	CU_ASSERT_EQUAL(pool->lifetimes.samples, pool->count);
	CU_ASSERT_EQUAL(pool->lifetimes.min_ns, pool->samples[0]);
	CU_ASSERT_EQUAL(pool->lifetimes.max_ns, pool->samples[pool->count - 1]);
	for (size_t i = 0; i < COUNT_OF(percents); i++)
		CU_ASSERT_EQUAL(pool->lifetimes.percentiles_ns[i],
				pool->samples[(percents[i] * pool->count + 99) / 100 - 1]);
}

TEST(spilled_percentiles_are_exact)
{
	enum { MOST = 200000 };
	struct sampled_pool pools[] = { { 1, 0, 8 },
					{ 2, 0, 64 },
					{ 101, 0, 0 },
					{ 5000, 7, 1 },
					{ MOST, 0, 20 },
					{ MOST, 0, 0 },
					{ 70001, 0, 64 },
					{ 40000, LIFETIME_ESCAPE - 2, 2 },
					{ 9, UINT64_MAX - 3, 2 } };
	struct sampled_pool *end = pools + COUNT_OF(pools);
	AUTO_FCLOSE FILE *file = fopen(unit_temporary_path("lifetimes"), "w+e");
	struct spill spill = { file };
	uint64_t state = 1;
	for (struct sampled_pool *pool = pools; pool < end; pool++)
		pool->samples = xcalloc(pool->count, sizeof *pool->samples);
	for (size_t i = 0; i < MOST; i++)
		for (struct sampled_pool *pool = pools; pool < end; pool++)
			if (i < pool->count)
				add_sample(pool, i, &state, &spill);
	for (struct sampled_pool *pool = pools; pool < end; pool++) {
		CU_ASSERT(lifetimes_flush(&pool->lifetimes, &pool->buffer, &spill));
		CU_ASSERT_EQUAL(fflush(file), 0);
		check_against_sorting(pool, fileno(file));
		free(pool->samples);
		store_free(pool->buffer.words);
	}
}

static unsigned longest_chain(const struct blocks *blocks)
{
	unsigned longest = 0;
	for (uint64_t bucket = 0; bucket <= blocks->mask; bucket++) {
		unsigned length = 0;
		for (uint32_t slot = blocks->buckets[bucket]; slot; slot = blocks->slots[slot].next)
			length++;
		longest = length > longest ? length : longest;
	}
	return longest;
}

TEST(no_stride_of_addresses_piles_blocks_up)
{
	for (unsigned bits = 0; bits < 50; bits++) {
		struct blocks blocks = { 0 };
		for (uint64_t i = 1; i <= 10000; i++) {
			if (blocks_full(&blocks))
				CU_ASSERT_FATAL(blocks_grow(&blocks));
			*blocks_insert(&blocks, blocks_find(&blocks, i << bits)) =
				(struct block){ .address = i << bits };
		}
		CU_ASSERT(longest_chain(&blocks) <= 8);
		blocks_free(&blocks);
	}
}
