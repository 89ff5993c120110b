#include "plugins/zones/read/read.h"

#include "lib/base/encoding.h"

static const char *skip_space(const char *at, const char *end)
{
	while (at < end && (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\n'))
		at++;
	return at;
}

static bool is_chrome(const struct input *input)
{
	static const char key[] = "\"traceEvents\"";
	const char *end = input->end;
	const char *at = skip_space(input->at + utf8_bom_length(input->at, input_held(input)), end);
	if (at < end && *at == '[')
		return true;
	while ((at = memmem(at, (size_t)(end - at), key, strlen(key)))) {
		at = skip_space(at + strlen(key), end);
		if (at < end && *at == ':')
			return true;
	}
	return false;
}

bool trace_read(const char *path, struct findings *findings, struct trace_state *state,
		struct error *error)
{
	AUTO_INPUT struct input input = { 0 };
	if (!input_open(&input, path, error) || !input_want(&input, 1 << 20, error))
		return false;
	struct analysis analysis;
	analysis_init(&analysis);
	state->is_json_lines = !is_chrome(&input);
	bool done = state->is_json_lines ? json_lines_read(&input, &analysis, state, error)
					 : chrome_read(&input, &analysis, state, error);
	analysis_finish(&analysis, 0, 0, 1, findings);
	return done;
}

void trace_state_free(struct trace_state *state)
{
	free(state->flight_report);
	free(state->cut);
}
