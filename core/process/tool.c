#include "core/process/tool.h"

#include "core/process/spawner.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"

static bool run_tool(const char *const *argv, const char *cwd, struct execution *execution,
		     struct error *error)
{
	AUTO_FREE char *program = path_find_program(argv[0], NULL, NULL);
	struct spawn_request request = {
		.program = program,
		.argv = argv,
		.envp = (const char *const *)environ,
		.cwd = cwd ? cwd : ".",
		.stdin_path = "/dev/null",
		.limits.grace_ns = 2 * NS_PER_S,
		.outlives_interrupt = true,
	};
	struct spawner spawner = { 0 };
	bool ran = spawner_run(&spawner, &request, execution, error);
	spawner_close(&spawner);
	return ran;
}

bool tool_checksum(const char *const *argv, const char *cwd, uint32_t *checksum)
{
	AUTO_EXECUTION struct execution execution = { 0 };
	bool ran = run_tool(argv, cwd, &execution, NULL);
	*checksum = execution.out.checksum;
	return ran && execution.exit_code == 0;
}

char *tool_output(const char *const *argv, const char *cwd, struct error *error)
{
	AUTO_EXECUTION struct execution execution = { 0 };
	if (!run_tool(argv, cwd, &execution, error))
		return NULL;
	if (execution.exit_code != 0 || output_is_capped(&execution.out)) {
		AUTO_FREE char *ending = execution_describe(&execution);
		AUTO_FREE char *tail = output_last_lines(&execution.err);
		error_format(error, "%s %s%s%s", argv[0],
			     execution.exit_code ? ending : "printed over 1 MiB", *tail ? ": " : "",
			     tail);
		return NULL;
	}
	struct text *text = &execution.out.head;
	text_add_bytes(text, execution.out.tail.data, execution.out.tail.length);
	if (text->length && text->data[text->length - 1] == '\n')
		text_truncate(text, text->length - 1);
	return text_take(text);
}
