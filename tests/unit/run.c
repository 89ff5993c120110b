#include <string.h>

#include "core/host/oom.h"
#include "core/process/output.h"
#include "core/run/bench_rows.h"
#include "lib/base/file.h"
#include "tests/unit/unit.h"

static void put(const char *name, const char *content)
{
	AUTO_FREE char *folder = path_directory(unit_temporary_path(name));
	CU_ASSERT_FATAL(directory_make(folder, NULL));
	unit_write_file(name, content);
}

static void assert_medians(const struct bench_rows *rows, const char *wanted)
{
	AUTO_TEXT struct text found = { 0 };
	EACH(median, rows->medians)
		text_addf(&found, "%s.%s=%g ", median->id, strchr(median->id, '\0') + 1,
			  median->value);
	ASSERT_TEXT(text_string(&found), wanted);
}

TEST(out_of_memory_kills_come_from_the_nearest_count)
{
	const char *root = unit_temporary_path("host");
	CU_ASSERT_EQUAL(oom_kill_count(root), -1);
	put("host/proc/vmstat", "pgfault 9\noom_kill 3\n");
	put("host/proc/self/cgroup", "4:memory:/old\n0::/job\n");
	CU_ASSERT_EQUAL(oom_kill_count(root), 3);
	put("host/sys/fs/cgroup/memory/old/memory.oom_control", "oom_kill_disable 0\noom_kill 2\n");
	CU_ASSERT_EQUAL(oom_kill_count(root), 2);
	put("host/sys/fs/cgroup/job/memory.events", "oom 5\noom_kill 1\noom_group_kill 0\n");
	CU_ASSERT_EQUAL(oom_kill_count(root), 1);
}

TEST(a_flood_keeps_its_last_lines_in_bounded_memory)
{
	CLEANUP(output_free) struct output output = { 0 };
	for (int i = 0; i < 2000000; i++) {
		char line[16];
		output_add(&output, line, (size_t)snprintf(line, sizeof line, "%d\n", i));
	}
	AUTO_FREE char *tail = output_last_lines(&output);
	CU_ASSERT(str_starts(tail, "1999990\n") && str_ends(tail, "\n1999999"));
	CU_ASSERT(output.head.capacity + output.tail.capacity < 4 << 20);
}

TEST(bad_rows_are_counted_and_the_rest_are_read)
{
	CLEANUP(bench_rows_free) struct bench_rows rows = { 0 };
	bench_rows_read(unit_write_file("rows",
					"\uFEFF{\"name\":\"a\",\"allocated_bytes\":4}\r\n\r\n"
					"[1]\n{\"name\":3}\n{\"name\":\"a\",\"x\":NaN}\n"
					"{\"allocated_bytes\":9,\"note\":\"7\"}\n{\"name\":\"cut"),
			&rows);
	CU_ASSERT(rows.allocated_bytes == 9 && rows.error_count + rows.row_count == 6);
	ASSERT_TEXT(rows.first_error, "line 3: not a JSON object");
	assert_medians(&rows, "a.allocated_bytes=4 default.allocated_bytes=9 ");
}

TEST(a_row_past_a_limit_costs_only_itself)
{
	static const char *const cases[][2] = {
		{ " ", "line 2: longer than the limit of 1 MiB" },
		{ "[", "line 2: nested deeper than the limit of 64" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_TEXT struct text content = { 0 };
		text_add(&content, "{\"x\":1}\n{\"x\":");
		for (int count = i ? 100 : BENCH_LINE_LIMIT; count; count--)
			text_add(&content, cases[i][0]);
		text_add(&content, "0}\n{\"x\":5}\n{\"x\":6}\n");
		CLEANUP(bench_rows_free) struct bench_rows rows = { 0 };
		bench_rows_read(unit_write_file("rows", content.data), &rows);
		ASSERT_TEXT(rows.first_error, cases[i][1]);
		assert_medians(&rows, "default.x=5 ");
	}
}

TEST(a_figure_in_quotes_is_a_bad_row)
{
	CLEANUP(bench_rows_free) struct bench_rows rows = { 0 };
	bench_rows_read(unit_write_file("rows", "{\"name\":\"a\",\"ns_per_op\":\"12\"}\n"), &rows);
	CU_ASSERT(rows.error_count == 1 && rows.row_count == 0);
	ASSERT_TEXT(rows.first_error, "ns_per_op of a is \"12\", not a number");
}

TEST(a_keys_name_says_which_way_is_better)
{
	static const char *const cases[][2] = {
		{ "ns_per_op", "lower" },	 { "bytes_per_second", "higher" },
		{ "bytes_per_op", "lower" },	 { "bytes_per_ns", "neutral" },
		{ "elapsed_ms", "lower" },	 { "columns", "neutral" },
		{ "ms_per_frame", "lower" },	 { "throughput_mb_s", "neutral" },
		{ "ops_sec", "neutral" },	 { "item_per_ms", "neutral" },
		{ "hits_per_bytes", "neutral" }, { "elapsed_s", "lower" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		ASSERT_TEXT(better_name(key_meaning_of(cases[i][0]).better), cases[i][1]);
}
