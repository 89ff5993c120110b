#include "core/run/dry_run.h"

#include <inttypes.h>
#include <string.h>

#include "core/run/facts.h"
#include "core/run/server.h"
#include "lib/base/file.h"
#include "lib/base/shell.h"

static void print_comment(FILE *stream, const char *indent, const char *text)
{
	AUTO_FREE char *printable = str_printable(text);
	fprintf(stream, "%s# %s\n", indent, printable);
}

static char *describe_command(const struct launch *launch, const char *const *argv,
			      const struct wrapped_command *wrapped, const char *stdin_path)
{
	AUTO_PAIRS struct pairs variables = { 0 };
	pairs_set_all(&variables, &launch->env);
	if (wrapped)
		pairs_set_all(&variables, &wrapped->env);

	AUTO_TEXT struct text line = { 0 };
	text_add(&line, "(cd ");
	shell_quote(&line, launch->cwd);
	/* env also keeps the shell from running a builtin of the same name. */
	text_add(&line, launch->load ? " && exec " : " && "); /* so that $! is the server */
	text_add(&line, wrapped && wrapped->clear_env ? "env -i \"PATH=$PATH\" " : "env ");
	for (size_t i = 0; i < variables.count; i++) {
		AUTO_FREE char *word =
			xasprintf("%s=%s", variables.items[i].name, variables.items[i].value);
		shell_quote(&line, word);
		text_add(&line, " ");
	}
	AUTO_FREE char *command = shell_join(argv);
	text_addf(&line, "%s < ", command);
	shell_quote(&line, stdin_path);
	text_add(&line, ")");
	return text_take(&line);
}

static char *describe_script(const struct launch *launch, const char *script)
{
	return describe_command(launch, (const char *[]){ "/bin/sh", "-c", script, NULL }, NULL,
				"/dev/null");
}

static void print_execution(FILE *stream, const struct workload *workload,
			    const struct launch *launch, const struct wrapped_command *wrapped)
{
	AUTO_FREE char *command =
		describe_command(launch, strlist_words(wrapped ? &wrapped->argv : &launch->argv),
				 wrapped, launch->stdin_path);
	if (!launch->load) {
		fprintf(stream, "  %s\n", command);
		return;
	}
	AUTO_FREE char *ready =
		launch->ready ? describe_script(launch, launch->ready) : xstrdup("sleep 1");
	AUTO_FREE char *load = describe_script(launch, launch->load);
	fprintf(stream, "  %s & server=$!\n  until %s; do sleep 0.1; done\n  %s\n", command, ready,
		load);
	/* A lane's supervisor passes no signal on. */
	fprintf(stream,
		"  kill -%d $server $(cat /proc/$server/task/*/children) && wait $server || true\n",
		workload->spec->stop_signal);
}

static void print_hook(FILE *stream, const struct launch *launch, const char *name,
		       const char *script)
{
	if (!script)
		return;
	print_comment(stream, "  ", name);
	AUTO_FREE char *command = describe_script(launch, script);
	fprintf(stream, "  %s\n", command);
}

static void print_make_folder(FILE *stream, const char *path)
{
	AUTO_FREE char *command = shell_join((const char *[]){ "mkdir", "-p", path, NULL });
	fprintf(stream, "  %s\n", command);
}

/* A script cannot read the clock, so this is a load that began at 1 ns and has not ended. */
static void print_open_window(FILE *stream, const char *path)
{
	unsigned char window[2 * sizeof(int64_t)] = { 0 };
	memcpy(window, &(int64_t){ 1 }, sizeof(int64_t));
	AUTO_TEXT struct text line = { 0 };
	text_add(&line, "printf '");
	for (size_t i = 0; i < sizeof window; i++)
		text_addf(&line, "\\%o", window[i]);
	text_add(&line, "' > ");
	shell_quote(&line, path);
	fprintf(stream, "  %s\n", line.data);
}

static void print_lane(FILE *stream, const struct workload *workload, const struct launch *launch,
		       const struct capture_request *request)
{
	struct capture *capture = capture_new(request);
	CLEANUP(wrapped_command_free) struct wrapped_command wrapped = { 0 };
	bool runs = capture_next(capture, strlist_words(&launch->argv), &wrapped);
	const char *reason = capture_reason(capture);
	AUTO_FREE char *title =
		xasprintf("lane %s%s%s", request->lane->name,
			  runs ? "" : " would not run: ", !runs && reason ? reason : "");
	print_comment(stream, "  ", title);
	if (runs) {
		AUTO_STRLIST struct strlist folders = { 0 };
		capture_directories(capture, &folders);
		for (size_t i = 0; i < folders.count; i++)
			print_make_folder(stream, folders.items[i]);
		const char *window = pairs_get(request->facts, "load_window_path");
		if (window)
			print_open_window(stream, window);
		print_execution(stream, workload, launch, &wrapped);
	}
	capture_free(capture);
}

static void print_workload(FILE *stream, const struct workload *workload, const char *run_directory,
			   uint64_t seed)
{
	const struct workload_spec *spec = workload->spec;
	AUTO_FREE char *label = trial_label(workload);
	AUTO_FREE char *root = store_artifact_root(workload->index, label);
	AUTO_FREE char *scratch = trial_scratch_path(run_directory, workload);
	CLEANUP(launch_free) struct launch launch = { 0 };
	CLEANUP(port_release) struct port port = { 0 };
	if (spec->load)
		port_choose(&port, NULL);
	workload_launch_on_port(workload, scratch, port.number, &launch);

	print_comment(stream, "", label);
	if (launch.uses_scratch)
		print_make_folder(stream, scratch);
	print_hook(stream, &launch, "setup", launch.setup);
	print_hook(stream, &launch, "prepare, before every execution", launch.prepare);
	if (spec->runs != 0) {
		print_comment(stream, "  ", "warm-ups and timed executions");
		print_execution(stream, workload, &launch, NULL);
	}
	AUTO_FREE char *directory = path_join(run_directory, root),
		       *window = server_window_path(directory);
	AUTO_FREE char *program =
		path_find_program(launch.argv.items[0], pairs_get(&launch.env, "PATH"), launch.cwd);
	for (size_t i = 0; i < spec->lane_count; i++) {
		AUTO_PAIRS struct pairs facts = { 0 };
		facts_of_launch(&facts, workload, &launch, program, seed);
		if (launch.load)
			pairs_set(&facts, "load_window_path", window);
		print_lane(stream, workload, &launch,
			   &(struct capture_request){ .lane = spec->lanes[i].lane,
						      .options = &spec->lanes[i].options,
						      .run_directory = run_directory,
						      .artifact_root = root,
						      .facts = &facts,
						      .dry_run = true });
	}
	print_hook(stream, &launch, "reset, after every execution", launch.reset);
	print_hook(stream, &launch, "cleanup", launch.cleanup);
}

void dry_run_print(FILE *stream, const struct catalog *catalog, const char *run_directory,
		   uint64_t seed)
{
	for (size_t i = 0; i < catalog->workload_count; i++)
		print_workload(stream, &catalog->workloads[i], run_directory, seed);
}
