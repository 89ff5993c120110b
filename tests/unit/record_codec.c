#include <math.h>
#include <string.h>

#include "core/record/codec.h"
#include "core/record/stored_run.h"
#include "lib/base/file.h"
#include "tests/unit/unit.h"

static void assert_written_as_read(const struct codec *codec, json_object *stored)
{
	void *value = codec_new(codec);
	CU_ASSERT(codec_read(codec, value, stored));
	AUTO_JSON json_object *written = codec_write(codec, value);
	if (!json_object_equal(written, stored))
		ASSERT_TEXT(json_line(written), json_line(stored));
	codec_free(codec, value);
}

static json_object *released_file(const char *relative)
{
	AUTO_FREE char *path = path_join(unit_data_path("runs/v1"), relative);
	json_object *json = json_read_file(path, 1 << 24, NULL);
	CU_ASSERT_PTR_NOT_NULL_FATAL(json);
	return json;
}

static struct record *record_of(const char *text)
{
	AUTO_JSON json_object *json = json_parse(text, strlen(text), "test", 1, NULL);
	CU_ASSERT_PTR_NOT_NULL_FATAL(json);
	return record_from_json(json);
}

TEST(the_first_release_is_written_as_it_was_read)
{
	AUTO_JSON json_object *info = released_file("run.json");
	assert_written_as_read(&run_info_codec, info);

	AUTO_ERROR struct error error = { 0 };
	AUTO_RECORD_LIST struct record_list records = { 0 };
	CU_ASSERT(stored_records_load(unit_data_path("runs/v1/results.jsonl"), &records, &error));
	size_t summaries = 0;
	EACH(record, records) {
		AUTO_JSON json_object *stored = released_file((*record)->result_path);
		assert_written_as_read(&record_codec, stored);
		CU_ASSERT_PTR_NULL((*record)->unknown);
		EACH(capture, (*record)->captures) {
			AUTO_JSON json_object *summary = released_file(capture->summary_path);
			assert_written_as_read(&lane_summary_codec, summary);
			summaries++;
		}
	}
	CU_ASSERT(summaries >= 2);
}

TEST(what_is_missing_is_absent_and_not_zero)
{
	AUTO_RECORD struct record *record =
		record_of("{\"executions\":[{},7,{\"wall_ns\":5}],\"captures\":[{}]}");
	ASSERT_TEXT(record->name, "");
	CU_ASSERT(record->status == RECORD_UNKNOWN && record->exit_code == NO_INTEGER);
	CU_ASSERT(isnan(record->threshold) && !record->gate && !record->failure);
	CU_ASSERT_EQUAL_FATAL(record->executions.count, 3);
	const struct record_execution *executions = record->executions.items;
	CU_ASSERT(isnan(executions[0].wall_ns) && isnan(executions[1].wall_ns));
	CU_ASSERT(executions[2].wall_ns == 5 && isnan(executions[2].user_ns));
	CU_ASSERT(isnan(record->captures.items->perturbation.ratio));
}

TEST(what_a_later_release_stored_is_written_back)
{
	AUTO_RECORD struct record *record = record_of(
		"{\"status\":\"paused\",\"threshold\":\"auto\",\"energy\":{\"joules\":[1,null]},"
		"\"gate\":[],\"executions\":[{\"cycles\":18446744073709551615}],"
		"\"metrics\":{\"joules\":{\"median\":2,\"p99\":3}},"
		"\"captures\":[{\"kind\":\"x\",\"state\":\"later\",\"options\":{\"a\":[\"b\"]},"
		"\"caveats\":[{\"kind\":\"k\",\"message\":\"m\",\"url\":\"u\"}]}]}");
	ASSERT_TEXT(record_status_name(record), "paused");
	CU_ASSERT(record->captures.items->state == CAPTURE_UNKNOWN);
	AUTO_FREE char *line = record_to_line(record);
	static const char *const kept[] = {
		"\"status\":\"paused\"",
		"\"threshold\":\"auto\"",
		"\"energy\":{\"joules\":[1,null]}",
		"\"gate\":[]",
		"\"cycles\":18446744073709551615",
		"\"joules\":{\"median\":2,\"p99\":3}",
		"\"state\":\"later\"",
		"\"options\":{\"a\":[\"b\"]}",
		"\"message\":\"m\",\"url\":\"u\"",
	};
	for (size_t i = 0; i < COUNT_OF(kept); i++)
		ASSERT_CONTAINS(line, kept[i]);

	record->status = RECORD_FAILED;
	AUTO_FREE char *changed = record_to_line(record);
	ASSERT_CONTAINS(changed, "\"status\":\"failed\"");
	CU_ASSERT_PTR_NULL(strstr(changed, "paused"));
}
