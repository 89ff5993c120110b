#include <math.h>
#include <string.h>
#include <zlib.h>

#include "lib/base/compressed.h"
#include "lib/base/file.h"
#include "lib/base/json_stream.h"
#include "lib/base/lines.h"
#include "lib/base/shell.h"
#include "lib/base/units.h"
#include "lib/stats/describe.h"
#include "tests/unit/unit.h"

static int64_t parsed(bool (*parse)(const char *, int64_t *, struct error *), const char *text)
{
	int64_t value;
	return parse(text, &value, NULL) ? value : -1;
}

TEST(quantities_read_as_people_type_them)
{
	CU_ASSERT_EQUAL(parsed(units_parse_duration, "1.5s"), 1500000000);
	CU_ASSERT_EQUAL(parsed(units_parse_duration, " 250 ms "), 250000000);
	CU_ASSERT_EQUAL(parsed(units_parse_duration, "2min"), 120000000000);
	CU_ASSERT_EQUAL(parsed(units_parse_size, "64MiB"), 64 << 20);
	CU_ASSERT_EQUAL(parsed(units_parse_size, "10 MB"), 10000000);
	CU_ASSERT_EQUAL(parsed(units_parse_int, "1_000"), 1000);
	CU_ASSERT_EQUAL(parsed(units_parse_int, "010"), 10);
}

TEST(ambiguous_quantities_are_refused)
{
	static const char *const texts[] = { "",    "1,000", "1.000", "1.5",
					     "1 2", "nan",   "0x10",  "1e30" };
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		CU_ASSERT_EQUAL(parsed(units_parse_int, texts[i]), -1);
	CU_ASSERT_EQUAL(parsed(units_parse_duration, "-2s"), -1);
	CU_ASSERT_EQUAL(parsed(units_parse_duration, "1m30s"), -1);
	CU_ASSERT_EQUAL(parsed(units_parse_size, "3 ms"), -1);
}

TEST(quantities_print_in_human_units)
{
	ASSERT_TEXT(units_format(1536, "bytes").text, "1.50 KiB");
	ASSERT_TEXT(units_format(12, "bytes").text, "12 B");
	ASSERT_TEXT(units_format(999999999, "ns").text, "1.00 s");
	ASSERT_TEXT(units_format(-1234567, "count").text, "-1,234,567");
	ASSERT_TEXT(units_format(0.125, "ratio").text, "12.5%");
	ASSERT_TEXT(units_format(NAN, "ns").text, "-");
}

TEST(shell_words_stay_words)
{
	AUTO_FREE char *line =
		shell_join((const char *[]){ "a=b", "", "it's", "$x", "-o=1", NULL });
	ASSERT_TEXT(line, "'a=b' '' 'it'\\''s' '$x' -o=1");
}

TEST(written_json_is_always_valid)
{
	AUTO_JSON json_object *object = json_object_new_object();
	json_set_string(object, "k\xff", "\xed\xa0\x80");
	json_set_number(object, "absent", NAN);
	json_set_number(object, "tenth", 0.1);
	ASSERT_TEXT(json_line(object), "{\"k\uFFFD\":\"\uFFFD\uFFFD\uFFFD\",\"tenth\":0.1}");
	CU_ASSERT(isnan(json_get_number(object, "k\uFFFD")));
}

TEST(bad_json_names_its_line)
{
	static const char *const texts[] = { "{}\n x", "{\n\"a\":", "\n{\"a\" 1}" };
	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		AUTO_ERROR struct error error = { 0 };
		CU_ASSERT_PTR_NULL(json_parse(texts[i], strlen(texts[i]), "f", 1, &error));
		ASSERT_CONTAINS(error.message, "f:2: not valid JSON");
	}
}

static double sum_items(const char *content, struct error *error)
{
	struct json_stream *stream = json_stream_open(unit_write_file("s.json", content), 1000);
	double sum = 0;
	json_stream_enter(stream, '{');
	for (const char *key; (key = json_stream_key(stream));) {
		if (!str_equal(key, "items")) {
			json_stream_skip(stream);
			continue;
		}
		json_stream_enter(stream, '[');
		while (json_stream_item(stream)) {
			AUTO_JSON json_object *item = json_stream_value(stream);
			sum += json_as_number(item);
		}
	}
	return json_stream_close(stream, error) ? sum : -1;
}

TEST(json_beyond_ascii_is_read_and_still_checked)
{
	static const char good[] = "{\"\u00e9\":\"5 \u00b5s\"}", bad[] = "{\"\u00e9\":1,}";
	AUTO_JSON json_object *value = json_parse(good, strlen(good), "f", 1, NULL);
	ASSERT_TEXT(json_get_string(value, "\u00e9"), "5 \u00b5s");
	CU_ASSERT_PTR_NULL(json_parse(bad, strlen(bad), "f", 1, NULL));
}

TEST(a_json_stream_stops_at_its_size_limit)
{
	const char *paths[] = { unit_write_file("s.json", "[1, 2, 3]"), "/proc/self/status" };
	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		AUTO_ERROR struct error error = { 0 };
		struct json_stream *stream = json_stream_open(paths[i], 1000);
		json_stream_limit_size(stream, 8);
		CU_ASSERT(!json_stream_close(stream, &error) &&
			  str_ends(error.message, ": larger than the limit of 8 bytes"));
	}
}

TEST(a_json_stream_checks_what_it_skips)
{
	static const char *const bad[] = { "nul", "truer", "1x", "\"\\q\"", "", "[1 2]", "{1:2}" };
	CU_ASSERT_EQUAL(
		sum_items("{\"a\":[\"\",\"\\\"]\",1,1.5,true,null],\"\":0,\"it\\u0065ms\":[2]}",
			  NULL),
		2);
	for (size_t i = 0; i < COUNT_OF(bad); i++) {
		AUTO_FREE char *content = xasprintf("{\"a\":%s,\"items\":[2]}", bad[i]);
		CU_ASSERT_EQUAL(sum_items(content, NULL), -1);
	}
}

TEST(json_streams_across_buffers)
{
	AUTO_TEXT struct text content = { 0 };
	text_add(&content, "\xef\xbb\xbf{\"skip\": [{\"a\": [], \"b\": null}], \"items\": [0");
	for (int i = 0; i < 50000; i++)
		text_add(&content, ",\r\n123");
	text_add(&content, "]}\n");
	CU_ASSERT_EQUAL(sum_items(content.data, NULL), 123 * 50000);

	AUTO_ERROR struct error error = { 0 };
	CU_ASSERT_EQUAL(sum_items("{\"items\": [1,\n2", &error), -1);
	ASSERT_CONTAINS(error.message, "s.json:2: the file is cut short");
}

TEST(lines_lose_their_bom_and_endings)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_LINES struct lines lines = { 0 };
	CU_ASSERT_FATAL(lines_open(&lines, unit_write_file("l", "\uFEFFa\r\n\nb"), 9, &error));
	CU_ASSERT(lines_next(&lines, &error) && str_equal(lines.line, "a") && !lines.cut);
	CU_ASSERT(lines_next(&lines, &error) && lines.length == 0);
	CU_ASSERT(lines_next(&lines, &error) && str_equal(lines.line, "b") && lines.cut);
	CU_ASSERT(!lines_next(&lines, &error) && !error.message);
}

TEST(lines_that_end_in_cr_alone_are_named)
{
	static const char *const refused[] = { "a\rb\r", "a\rb", "abcd\refgh\rijkl\r" };
	static const char *const accepted[] = { "a\r", "a\rb\n", "a\nb\rc" };
	for (size_t i = 0; i < COUNT_OF(refused); i++) {
		AUTO_ERROR struct error error = { 0 };
		AUTO_LINES struct lines good = { 0 };
		CU_ASSERT_FATAL(lines_open(&good, unit_write_file("l", accepted[i]), 9, &error));
		while (lines_next(&good, &error))
			continue;
		CU_ASSERT(good.number > 0 && !error.message);
		AUTO_LINES struct lines bad = { 0 };
		CU_ASSERT_FATAL(lines_open(&bad, unit_write_file("l", refused[i]), 9, &error));
		CU_ASSERT_FALSE(lines_next(&bad, &error));
		ASSERT_CONTAINS(error.message, "l:1: the lines end in CR alone");
	}
}

TEST(gzip_members_read_as_one_file_and_a_cut_shows)
{
	const char *path = unit_temporary_path("members.gz");
	for (int member = 0; member < 2; member++) {
		gzFile file = gzopen(path, "ab");
		gzprintf(file, "line %d\n", member);
		gzclose(file);
	}
	AUTO_TEXT struct text whole = { 0 };
	CU_ASSERT_FATAL(file_read(path, 1000, &whole, NULL));
	for (size_t missing = 0; missing < 2; missing++) {
		AUTO_ERROR struct error error = { 0 };
		AUTO_LINES struct lines lines = { 0 };
		CU_ASSERT_FATAL(file_write(path, whole.data, whole.length - missing, NULL) &&
				lines_open_compressed(&lines, path, 9, &error));
		CU_ASSERT(lines_next(&lines, &error) && str_equal(lines.line, "line 0"));
		CU_ASSERT(lines_next(&lines, &error) && str_equal(lines.line, "line 1"));
		CU_ASSERT(!lines_next(&lines, &error) && !error.message);
		CU_ASSERT_EQUAL(decompressor_is_cut(lines.source), missing > 0);
	}
}

TEST(an_endless_line_is_refused)
{
	AUTO_ERROR struct error error = { 0 };
	AUTO_LINES struct lines lines = { 0 };
	CU_ASSERT_FATAL(lines_open(&lines, "/dev/zero", 100000, &error));
	CU_ASSERT_FALSE(lines_next(&lines, &error));
	ASSERT_CONTAINS(error.message, "/dev/zero:1: the line is longer");
}

TEST(slips_find_their_nearest_name)
{
	static const char *const names[] = { "runs", "warmup", "timeout", NULL };
	ASSERT_TEXT(str_nearest("warmpu", names), "warmup");
	ASSERT_TEXT(str_nearest("colour", names), NULL);
}

/* The ranks are those of the sign test's tables: 2 and 9 of 10, 40 and 61 of 100. */
TEST(the_median_interval_uses_the_right_ranks)
{
	double values[100];
	for (int i = 0; i < 100; i++)
		values[i] = i + 1;
	struct description ten = stats_describe(values, 10), all = stats_describe(values, 100);
	CU_ASSERT(ten.median == 5.5 && ten.low == 2 && ten.high == 9);
	CU_ASSERT_DOUBLE_EQUAL(ten.stddev, 3.0276503541, 1e-9);
	CU_ASSERT(all.low == 40 && all.high == 61);
	CU_ASSERT(isnan(stats_describe(values, 5).low) && isnan(stats_describe(values, 1).stddev));
}
