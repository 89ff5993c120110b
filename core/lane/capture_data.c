#include "core/lane/capture_data.h"

#include <string.h>

#include "lib/base/file.h"

static size_t caveat_index(const struct capture *capture, const char *kind, const char *message)
{
	size_t i = 0;
	for (const struct record_caveat *known = capture->caveats.items; i < capture->caveats.count;
	     i++)
		if (str_equal(known[i].kind, kind) && str_equal(known[i].message, message))
			break;
	return i;
}

bool capture_data_has_caveat(const struct capture *capture, const char *kind, const char *message)
{
	return caveat_index(capture, kind, message) < capture->caveats.count;
}

void capture_caveat(struct capture *capture, const char *kind, const char *message)
{
	caveat_add(&capture->caveats, kind, "%s", message);
}

void capture_data_fail(struct capture *capture, enum profrun_state state, const char *kind,
		       const char *message)
{
	capture_caveat(capture, kind, message);
	if (capture->state != PROFRUN_OK)
		return;
	capture->state = state;
	struct record_caveat *caveats = capture->caveats.items;
	size_t index = caveat_index(capture, kind, message);
	struct record_caveat reason = caveats[index];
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

void capture_data_apply(struct capture *capture, const struct worker_message *message)
{
	const char *name = message->name, *value = message->value;
	switch ((enum capture_change)message->tag) {
	case CHANGE_CAVEAT:
		capture_caveat(capture, name, value);
		break;
	case CHANGE_FAILURE:
		capture_data_fail(capture, (enum profrun_state)message->number, name, value);
		break;
	case CHANGE_TOOL:
		set_tool(capture, name, value);
		break;
	case CHANGE_ARTIFACT:
		add_artifact(capture, name, value, (unsigned)message->number);
		break;
	case CHANGE_LOAD_ONLY:
		capture->load_only = true;
		break;
	case CHANGE_UNTIMED:
		capture->untimed = true;
		break;
	case CHANGE_REPEAT:
		capture->repeat_ns = message->number;
		break;
	case CHANGE_ARG:
		strlist_add(&capture->command.argv, value);
		break;
	case CHANGE_ENV:
		pairs_set(&capture->command.env, name, value);
		break;
	case CHANGE_ENV_CLEAR:
		capture->command.clear_env = true;
		break;
	case CHANGE_DONE:
		capture->done = true;
		break;
	case CHANGE_METRIC:
		*ARRAY_ADD(capture->metrics.items, capture->metrics.count) =
			(struct named_number){ xstrdup(name), double_from_bits(message->number) };
		break;
	case CHANGE_SUMMARY_STORED:
		capture->summary_stored = true;
		break;
	case CHANGE_STORE_ERROR:
		error_format(&capture->store_error, "%s", value);
		break;
	}
}

const struct artifact *capture_data_artifact(const struct capture *capture, const char *name)
{
	for (size_t i = 0; i < capture->artifact_count; i++)
		if (str_equal(capture->artifacts[i].name, name))
			return &capture->artifacts[i];
	return NULL;
}

const char *capture_data_fact(const struct capture *capture, const char *key)
{
	size_t count = capture->execution_count;
	return count ? pairs_get(&capture->execution_facts[count - 1], key) : NULL;
}

static char *own_file(const struct capture *capture, const char *directory, const char *suffix)
{
	AUTO_FREE char *name = xasprintf("%s.%s", capture->request.lane->name, suffix);
	return path_join(directory, name);
}

char *capture_data_path(const struct capture *capture, const char *suffix)
{
	return own_file(capture, capture->directory, suffix);
}

char *capture_data_relative_path(const struct capture *capture, const char *suffix)
{
	return own_file(capture, capture->request.artifact_root, suffix);
}

enum capture_state capture_data_stored_state(const struct capture *capture)
{
	switch (capture->state) {
	case PROFRUN_OK:
		return CAPTURE_SUMMARY_WRITTEN;
	case PROFRUN_TOOL_MISSING:
		return CAPTURE_TOOL_MISSING;
	case PROFRUN_EVIDENCE_INVALID:
		return CAPTURE_EVIDENCE_INVALID;
	default:
		return CAPTURE_TOOL_FAILED;
	}
}

bool capture_data_store_summary(const struct capture *capture, struct lane_summary *summary,
				struct error *error)
{
	AUTO_FREE char *path = capture_data_path(capture, "summary.json");
	text_replace(&summary->lane, capture->request.lane->name);
	summary->state = capture_data_stored_state(capture);
	caveat_add_all(&summary->caveats, &capture->caveats);
	return lane_summary_write(path, summary, error);
}
