#include <math.h>

#include "lib/base/list.h"
#include "lib/heap/evidence.h"
#include "lib/heap/site.h"
#include "lib/valgrind/frame.h"
#include "tests/unit/unit.h"

static struct pairs facts;
static const char *caveat_kind;

static const char *fact(profrun_job *job, const char *key)
{
	return pairs_get(&facts, key);
}

static void caveat(profrun_job *job, const char *kind, const char *format, ...)
{
	caveat_kind = kind;
}

static void check(double total, double peak, const char *key, const char *value,
		  enum profrun_state state, const char *kind)
{
	profrun_job job = { .fact = fact, .caveat = caveat };
	caveat_kind = "";
	if (key)
		pairs_set(&facts, key, value);
	CU_ASSERT_EQUAL(heap_check_evidence(&job, &(struct heap_evidence){ total, peak, 200e6 }),
			state);
	ASSERT_TEXT(caveat_kind, kind);
	pairs_free(&facts);
}

TEST(totals_are_checked_against_the_workloads_count)
{
	const char *own = "workload.allocated_bytes", *unobserved = "allocator_traffic_unobserved";
	const char *partly = "allocator_traffic_partly_observed";
	check(0, 0, NULL, NULL, PROFRUN_OK, "");
	check(0, 0, own, "0", PROFRUN_OK, "");
	check(0, 0, own, "1", PROFRUN_EVIDENCE_INVALID, unobserved);
	check(10485, 1, own, "1048576", PROFRUN_EVIDENCE_INVALID, unobserved);
	check(10486, 1, own, "1048576", PROFRUN_OK, partly);
	check(524287, 1, own, "1048576", PROFRUN_OK, partly);
	check(524288, 1, own, "1048576", PROFRUN_OK, "");
	check(1, 1, own, "1048575", PROFRUN_OK, "");
	check(1000, 1, own, "4096", PROFRUN_OK, "");
	check(NAN, 1, own, "1048576", PROFRUN_OK, "");
	check(NAN, 0, own, "4096", PROFRUN_EVIDENCE_INVALID, unobserved);
}

TEST(peaks_are_checked_against_the_resident_set)
{
	check(4096, 4096, "plain.max_rss_bytes", "100000000", PROFRUN_OK, "memory_outside_heap");
	check(4096, 4096, "plain.max_rss_bytes", "9000000", PROFRUN_OK, "");
	check(5e7, 5e7, "plain.max_rss_bytes", "100000000", PROFRUN_OK, "");
	check(4096, 4096, "max_rss_bytes", "210000000", PROFRUN_OK, "");
	check(4096, 4096, "max_rss_bytes", "400000000", PROFRUN_OK, "memory_outside_heap");
}

static void check_frame(const char *text, const char *function, const char *place, uint32_t line)
{
	CLEANUP(valgrind_frame_free) struct valgrind_frame frame = valgrind_frame_parse(text);
	ASSERT_TEXT(frame.function, function);
	ASSERT_TEXT(frame.place ? frame.place : "", place);
	CU_ASSERT_EQUAL(frame.line, line);
}

TEST(frames_are_split_into_function_and_place)
{
	check_frame("0x10: f (a.c:17)", "f", "a.c", 17);
	check_frame("0x10: g(void (*)(int)) (/my (old) src/a.cc:3)", "g(void (*)(int))",
		    "/my (old) src/a.cc", 3);
	check_frame("0x10: (below main) (in /lib/c (1).so)", "(below main)", "/lib/c (1).so", 0);
	check_frame("0x10: a::b (src/main.rs:9:5)", "a::b", "src/main.rs", 9);
	check_frame("0x10: a::b (???:0:0)", "a::b", "", 0);
	check_frame("0x10: UnknownInlinedFun (src/m.rs:9)", "[inlined at m.rs:9]", "src/m.rs", 9);
	check_frame("0x1A: ??? (in /bin/sort)", "0x1a in sort", "/bin/sort", 0);
	check_frame("0x10: puts@@GLIBC_2.2.5 (a.c:1)", "puts", "a.c", 1);
	check_frame("0x10: puts@GLIBC_2.0 (a@B.c:1)", "puts", "a@B.c", 1);
	check_frame("0x1A: ???", "0x1a", "", 0);
	check_frame("0x10: void (int)", "void (int)", "", 0);
}

TEST(inlining_is_told_from_recursion)
{
	const char *texts[] = { "0x1: malloc (vg_replace_malloc.c:3)", "0x2: inner (a.c:1)",
				"0x2: outer (a.c:2)", "0x3: main (a.c:3)" };
	struct valgrind_frame table[COUNT_OF(texts)];
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		table[i] = valgrind_frame_parse(texts[i]);
	const uint32_t indexes[] = { 0, 1, 2, 1, 2, 3 };
	CLEANUP(valgrind_stack_free) struct valgrind_stack stack = { 0 };
	valgrind_stack_set(&stack, table, indexes, 6, 4);
	CU_ASSERT_EQUAL(stack.depth, 5);
	for (size_t i = 0; i < stack.depth; i++)
		CU_ASSERT_EQUAL(stack.frames[i].flags, i == 0 || i == 2 ? PROFRUN_INLINED : 0);
	valgrind_stack_set(&stack, table, indexes, 5, 4);
	CU_ASSERT_FALSE(stack.truncated);
	valgrind_stack_set(&stack, table, indexes, 5, 3);
	CU_ASSERT_EQUAL(stack.frames[3].flags, PROFRUN_TRUNCATED);
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		valgrind_frame_free(&table[i]);
}

#define VECTOR_H "/usr/include/c++/12/bits/stl_vector.h"

TEST(frames_of_the_standard_libraries_are_not_sites)
{
	static const struct profrun_frame frames[] = {
		{ "operator new(unsigned long)" },
		{ "allocate", VECTOR_H, .flags = PROFRUN_INLINED },
		{ "_M_run", "/usr/bin/../include/c++/v1/thread", "/app" },
		{ "void std::vector<int>::_M_realloc_insert<int const&>(int const&)", NULL,
		  "/app" },
		{ "std::ostream& std::operator<< <char>(std::ostream&, char)", NULL, "/app" },
		{ "0x49037b9 in libstdc++.so.6", NULL, "/usr/lib/libstdc++.so.6" },
		{ "parse_branch", "posix/./posix/regcomp.c" },
		{ "strdup", "strdup.c" },
		{ "0x1ffeffcf92" },
		{ "getline", "/usr/include/x86_64-linux-gnu/bits/stdio.h", "/app" },
		{ "with_capacity<u8>", "/rustc/5980/library/alloc/src/vec/mod.rs" },
		{ "alloc::raw_vec::RawVec<T,A>::grow_one", NULL, "/app" },
		{ "<alloc::vec::Vec<app::Row> as core::clone::Clone>::clone", NULL, "/app" },
		{ "<T as alloc::string::ToString>::to_string", NULL, "/app" },
		{ "<str>::to_uppercase", NULL, "/app" },
		{ "hashbrown::raw::RawTable<T,A>::reserve_rehash", NULL, "/app" },
	};
	for (size_t i = 0; i < COUNT_OF(frames); i++)
		ASSERT_TEXT(heap_is_runtime_frame(&frames[i]) ? "" : frames[i].function, "");
	CU_ASSERT_EQUAL(heap_site_index(frames, COUNT_OF(frames)), 0);
}

TEST(frames_that_only_look_like_them_are_sites)
{
	static const struct profrun_frame frames[] = {
		{ "std::vector<int, std::allocator<int> > make<int>(int)", NULL, "/app" },
		{ "(anonymous namespace)::parse(std::string const&)", NULL, "/app" },
		{ "parse(int)", VECTOR_H },
		{ "core::Parser::read", NULL, "/app" },
		{ "getline", "/src/app/io.c" },
		{ "getline", NULL, "/app" },
		{ "fill", "./io/fill.c" },
		{ "<app::Row as core::clone::Clone>::clone", NULL, "/app" },
		{ "<T as app::Render>::render", NULL, "/app" },
		{ "0x1234 in app", NULL, "/app" },
	};
	for (size_t i = 0; i < COUNT_OF(frames); i++) {
		const struct profrun_frame stack[] = { { "malloc" }, frames[i], { "main" } };
		ASSERT_TEXT(stack[heap_site_index(stack, COUNT_OF(stack))].function,
			    frames[i].function);
	}
}
