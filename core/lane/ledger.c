#include "core/lane/ledger.h"

#include <string.h>

#include "core/record/record.h"
#include "lib/base/file.h"

static size_t caveat_index(const struct capture *capture, const char *kind, const char *message)
{
	size_t i = 0;
	for (const struct pair *known = capture->caveats.items; i < capture->caveats.count; i++)
		if (str_equal(known[i].name, kind) && str_equal(known[i].value, message))
			break;
	return i;
}

bool ledger_has_caveat(const struct capture *capture, const char *kind, const char *message)
{
	return caveat_index(capture, kind, message) < capture->caveats.count;
}

void capture_caveat(struct capture *capture, const char *kind, const char *message)
{
	if (!ledger_has_caveat(capture, kind, message))
		*ARRAY_ADD(capture->caveats.items, capture->caveats.count) =
			(struct pair){ xstrdup(kind), xstrdup(message) };
}

void ledger_fail(struct capture *capture, enum profrun_state state, const char *kind,
		 const char *message)
{
	capture_caveat(capture, kind, message);
	if (capture->state != PROFRUN_OK)
		return;
	capture->state = state;
	struct pair *caveats = capture->caveats.items;
	size_t index = caveat_index(capture, kind, message);
	struct pair reason = caveats[index];
	memmove(caveats + 1, caveats, index * sizeof *caveats);
	caveats[0] = reason;
}

static void add_artifact(struct capture *capture, const char *name, const char *filename,
			 unsigned flags)
{
	bool is_input = capture->request.input && flags & PROFRUN_INPUT;
	for (size_t i = 0; i < capture->artifact_count; i++)
		is_input = is_input && !capture->artifacts[i].is_input;
	struct artifact *artifact = ARRAY_ADD(capture->artifacts, capture->artifact_count);
	artifact->name = xstrdup(name);
	artifact->filename = xstrndup(filename, strcspn(filename, "/"));
	artifact->path = is_input ? path_absolute(capture->request.input)
				  : path_join(capture->directory, artifact->filename);
	artifact->flags = flags;
	artifact->is_directory = str_ends(filename, "/");
	artifact->is_input = is_input;
}

static void set_tool(struct capture *capture, const char *name, const char *version)
{
	if (version[0] || !str_equal(name, capture->tool.name)) {
		free(capture->tool.value);
		capture->tool.value = version[0] ? xstrdup(version) : NULL;
	}
	free(capture->tool.name);
	capture->tool.name = xstrdup(name);
}

static double double_from_bits(int64_t bits)
{
	double value;
	memcpy(&value, &bits, sizeof value);
	return value;
}

void ledger_apply(struct capture *capture, const struct worker_message *message)
{
	const char *name = message->name, *value = message->value;
	switch ((enum ledger_tag)message->tag) {
	case LEDGER_CAVEAT:
		capture_caveat(capture, name, value);
		break;
	case LEDGER_FAILURE:
		ledger_fail(capture, (enum profrun_state)message->number, name, value);
		break;
	case LEDGER_TOOL:
		set_tool(capture, name, value);
		break;
	case LEDGER_ARTIFACT:
		add_artifact(capture, name, value, (unsigned)message->number);
		break;
	case LEDGER_UNTIMED:
		capture->untimed = true;
		break;
	case LEDGER_REPEAT:
		capture->repeat_ns = message->number;
		break;
	case LEDGER_ARG:
		strlist_add(&capture->command.argv, value);
		break;
	case LEDGER_ENV:
		pairs_set(&capture->command.env, name, value);
		break;
	case LEDGER_ENV_CLEAR:
		capture->command.clear_env = true;
		break;
	case LEDGER_DONE:
		capture->done = true;
		break;
	case LEDGER_METRIC:
		json_set_number(capture->metrics, name, double_from_bits(message->number));
		break;
	case LEDGER_SUMMARY_STORED:
		capture->summary_stored = true;
		break;
	case LEDGER_STORE_ERROR:
		error_format(&capture->store_error, "%s", value);
		break;
	}
}

const struct artifact *ledger_artifact(const struct capture *capture, const char *name)
{
	for (size_t i = 0; i < capture->artifact_count; i++)
		if (str_equal(capture->artifacts[i].name, name))
			return &capture->artifacts[i];
	return NULL;
}

const char *ledger_execution_fact(const struct capture *capture, const char *key)
{
	size_t count = capture->execution_count;
	return count ? pairs_get(&capture->execution_facts[count - 1], key) : NULL;
}

static char *own_file(const struct capture *capture, const char *directory, const char *suffix)
{
	AUTO_FREE char *name = xasprintf("%s.%s", capture->request.lane->name, suffix);
	return path_join(directory, name);
}

char *ledger_path(const struct capture *capture, const char *suffix)
{
	return own_file(capture, capture->directory, suffix);
}

char *ledger_relative_path(const struct capture *capture, const char *suffix)
{
	return own_file(capture, capture->request.artifact_root, suffix);
}

const char *ledger_state_name(const struct capture *capture)
{
	switch (capture->state) {
	case PROFRUN_OK:
		return "summary_written";
	case PROFRUN_TOOL_MISSING:
		return "tool_missing";
	case PROFRUN_EVIDENCE_INVALID:
		return "evidence_invalid";
	default:
		return "tool_failed";
	}
}

json_object *ledger_caveats(const struct capture *capture)
{
	json_object *caveats = json_object_new_array();
	for (size_t i = 0; i < capture->caveats.count; i++) {
		json_object *caveat = json_object_new_object();
		json_set_string(caveat, "kind", capture->caveats.items[i].name);
		json_set_string(caveat, "message", capture->caveats.items[i].value);
		json_push(caveats, caveat);
	}
	return caveats;
}

json_object *ledger_summary(const struct capture *capture)
{
	json_object *summary = json_object_new_object();
	json_set_string(summary, "schema", SCHEMA_SUMMARY);
	json_set_string(summary, "kind", capture->request.lane->name);
	json_set_string(summary, "state", ledger_state_name(capture));
	json_set_string(summary, "failure",
			capture->state == PROFRUN_OK ? NULL : capture_reason_kind(capture));
	json_set(summary, "caveats", ledger_caveats(capture));
	json_ensure_array(summary, "headline");
	json_ensure_object(summary, "metrics");
	json_ensure_object(summary, "tables");
	json_ensure_object(summary, "series");
	json_ensure_object(summary, "profiles");
	return summary;
}

bool ledger_store_summary(const struct capture *capture, json_object *summary, struct error *error)
{
	AUTO_FREE char *path = ledger_path(capture, "summary.json");
	return json_write_file(path, summary, error);
}
