#include "core/record/excerpt.h"

#include <string.h>

#include "core/record/codec.h"
#include "lib/base/text.h"

enum { KEY_LIMIT = 64 };

/* From an opening quote to just past the closing one; NULL if there is none. */
static const char *skip_string(const char *at)
{
	for (at++; *at != '"'; at++)
		if (!*at || (*at == '\\' && !*++at))
			return NULL;
	return at + 1;
}

/* The comma or the brace that ends the member; NULL if there is none. */
static const char *skip_member(const char *at)
{
	for (size_t depth = 0; at && *at;) {
		if (depth == 0 && (*at == ',' || *at == '}' || *at == ']'))
			return *at == ']' ? NULL : at;
		depth += *at == '{' || *at == '[';
		depth -= *at == '}' || *at == ']';
		at = *at == '"' ? skip_string(at) : at + 1;
	}
	return NULL;
}

static bool is_wanted(const char *member, const char *keys)
{
	size_t length = strcspn(member + 1, "\"");
	char word[KEY_LIMIT + 3] = " ";
	if (length > KEY_LIMIT)
		return false;
	memcpy(word + 1, member + 1, length);
	word[length + 1] = ' ';
	return strstr(keys, word) != NULL;
}

/* `keys` is like " a b c ". NULL for anything unusual. */
static json_object *parse_members(const char *text, const char *keys)
{
	AUTO_TEXT struct text kept = { 0 };
	const char *at = text;
	if (*at != '{')
		return NULL;
	do {
		const char *member = at + 1 + strspn(at + 1, " ");
		if (*member != '"' || !(at = skip_member(member)))
			return NULL;
		if (is_wanted(member, keys)) {
			text_add(&kept, kept.length ? "," : "{");
			text_add_bytes(&kept, member, (size_t)(at - member));
		}
	} while (*at == ',');
	text_add(&kept, at);
	return json_parse(kept.data, kept.length, "", 0, NULL);
}

#define NAME_KEYS " schema name variant params command gate status "

struct record *record_excerpt(const char *line, enum record_part part)
{
	static const char *const keys[] = {
		[RECORD_NAMES] = NAME_KEYS,
		[RECORD_CAVEATS] = NAME_KEYS "caveats captures ",
		[RECORD_FIGURES] = NAME_KEYS "exit_code failure threshold thresholds "
					     "executions benchmarks captures stdout_crc32 argv env "
					     "scratch load self_timed bench_min_time_ns ",
		[RECORD_MEDIANS] = NAME_KEYS "index threshold thresholds metrics benchmarks "
					     "captures load self_timed several_processes ",
	};
	AUTO_JSON json_object *json = keys[part] ? parse_members(line, keys[part]) : NULL;
	return json && record_check_schema(json, SCHEMA_WORKLOAD, "", NULL) ? record_from_json(json)
									    : NULL;
}
