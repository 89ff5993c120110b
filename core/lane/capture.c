/* The runner's side of a capture. The worker's side starts in operation.c. */
#include "core/lane/capture.h"

#include "core/lane/artifacts.h"
#include "core/lane/operation.h"
#include "core/lane/option.h"
#include "core/record/codec.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"

#define QUICK_OPERATION_TIMEOUT_NS (10 * NS_PER_S)
#define SUMMARIZE_TIMEOUT_NS (600 * NS_PER_S)

enum { LANE_SLOWDOWN_ALLOWED = 100, LOG_LIMIT_BYTES = 1 << 20 };

/* 0 if it was not given. */
static int64_t timeout_option_ns(const struct capture *capture)
{
	const struct lane_option duration = { .type = PROFRUN_DURATION };
	return option_number(&duration, pairs_get(&capture->options, OPTION_TIMEOUT)).whole;
}

int64_t capture_timeout_ns(const struct capture *capture)
{
	int64_t limit = timeout_option_ns(capture), plain = capture->request.workload_timeout_ns;
	if (limit)
		return limit;
	/* Half of the range, so that a caller can add the time of day. */
	return plain < INT64_MAX / 2 / LANE_SLOWDOWN_ALLOWED ? plain * LANE_SLOWDOWN_ALLOWED
							     : INT64_MAX / 2;
}

static int64_t operation_timeout_ns(const struct capture *capture, enum operation operation)
{
	int64_t limit = timeout_option_ns(capture);
	if (operation == OPERATION_SUMMARIZE)
		return limit ? limit : SUMMARIZE_TIMEOUT_NS;
	return limit && limit < QUICK_OPERATION_TIMEOUT_NS ? limit : QUICK_OPERATION_TIMEOUT_NS;
}

static void record_fault(struct capture *capture, enum operation operation, enum worker_end end,
			 const char *what, const struct text *log)
{
	static const char report[] = "Report this to the lane's author";
	static const struct {
		const char *kind, *remedy;
	} faults[] = {
		[WORKER_REFUSED] = { "lane_unloadable", "Check it with `profrun lanes`" },
		[WORKER_MISUSED] = { "lane_misuse", report },
		[WORKER_FLOODED] = { "lane_flooded", report },
		[WORKER_CRASHED] = { "lane_crashed", report },
		[WORKER_TIMED_OUT] = { "lane_timed_out",
				       "If it needs longer, raise the lane's option `timeout`" },
		[WORKER_CANCELLED] = { "interrupted", "Run it again for its results" },
		[WORKER_NOT_STARTED] = { "lane_not_started",
					 "Check the limits on memory, processes and open files" },
	};
	AUTO_TEXT struct text message = { 0 };
	text_addf(&message, "the %s lane's %s %s%s", capture->request.lane->name,
		  operation_name(operation), end == WORKER_REFUSED ? "could not be loaded: " : "",
		  what);
	AUTO_FREE char *last_words = output_last_words(log->data, log->length);
	if (last_words && end == WORKER_CRASHED)
		text_addf(&message, " after printing \"%s\"", last_words);
	bool limit_is_fixed =
		end == WORKER_TIMED_OUT && operation != OPERATION_SUMMARIZE &&
		operation_timeout_ns(capture, operation) == QUICK_OPERATION_TIMEOUT_NS;
	text_addf(&message, ". %s", limit_is_fixed ? report : faults[end].remedy);
	capture->faulty = true;
	capture_data_fail(capture, PROFRUN_TOOL_FAILED, faults[end].kind, message.data);
}

static void run_in_worker(void *order)
{
	operation_run(order);
}

static void receive(void *order, const struct worker_message *message)
{
	capture_data_apply(((struct operation_order *)order)->capture, message);
}

static void run_operation(struct capture *capture, enum operation operation,
			  const char *const *argv)
{
	struct operation_order order = { capture, operation, argv };
	AUTO_TEXT struct text log = { 0 };
	struct worker_task task = { .run = run_in_worker,
				    .receive = receive,
				    .context = &order,
				    .timeout_ns = operation_timeout_ns(capture, operation),
				    .cancelled = capture->request.cancelled,
				    .log = &log };
	AUTO_FREE char *what = NULL;
	enum worker_end end = worker_run(&task, &what);
	if (end != WORKER_RETURNED)
		record_fault(capture, operation, end, what, &log);
	/* Only wrapArgv runs an unbounded number of times. */
	if (log.length && (operation != OPERATION_WRAP || capture->log.length < LOG_LIMIT_BYTES))
		text_add_bytes(&capture->log, log.data, log.length);
}

static void refuse_use(struct capture *capture, const char *why)
{
	AUTO_FREE char *message = xasprintf("the %s lane %s", capture->request.lane->name, why);
	capture_data_fail(capture, PROFRUN_BAD_OPTION, "unsupported_use", message);
}

static bool has_input(const struct capture *capture)
{
	for (size_t i = 0; i < capture->artifact_count; i++)
		if (capture->artifacts[i].is_input)
			return true;
	return false;
}

struct capture *capture_new(const struct capture_request *request)
{
	struct capture *capture = xcalloc(1, sizeof *capture);
	capture->request = *request;
	if (!request->artifact_root || str_equal(request->artifact_root, "."))
		capture->request.artifact_root = "";
	capture->directory = path_join(request->run_directory ? request->run_directory : "/",
				       capture->request.artifact_root);
	options_resolve(request->lane, request->options, &capture->options);

	if (!request->lane->can_attach && request->facts &&
	    pairs_get(request->facts, FACT_ATTACH_PID))
		refuse_use(capture,
			   "cannot attach to a running process; let profrun start the program");
	else if (request->lane->offline_only && !request->input)
		refuse_use(capture, "only reads files made elsewhere; use `profrun analyze`");
	else
		run_operation(capture, OPERATION_PLAN, NULL);
	if (request->input && capture->state == PROFRUN_OK && !has_input(capture))
		refuse_use(capture, "reads no file made elsewhere; use it in a run, with --lanes");
	return capture;
}

void capture_free(struct capture *capture)
{
	if (!capture)
		return;
	for (size_t i = 0; i < capture->artifact_count; i++) {
		free(capture->artifacts[i].name);
		free(capture->artifacts[i].filename);
		free(capture->artifacts[i].path);
	}
	for (size_t i = 0; i < capture->execution_count; i++)
		pairs_free(&capture->execution_facts[i]);
	free(capture->artifacts);
	free(capture->execution_facts);
	free(capture->directory);
	free(capture->tool.name);
	free(capture->tool.value);
	pairs_free(&capture->options);
	caveat_list_free(&capture->caveats);
	text_free(&capture->log);
	error_clear(&capture->store_error);
	wrapped_command_free(&capture->command);
	strlist_free(&capture->argv);
	execution_list_free(&capture->executions);
	number_map_free(&capture->metrics);
	free(capture);
}

enum profrun_state capture_state(const struct capture *capture)
{
	return capture->state;
}

const char *capture_reason(const struct capture *capture)
{
	return capture->caveats.count ? capture->caveats.items[0].message : NULL;
}

const char *capture_reason_kind(const struct capture *capture)
{
	return capture->caveats.count ? capture->caveats.items[0].kind : NULL;
}

bool capture_is_faulty(const struct capture *capture)
{
	return capture->faulty;
}

struct pair capture_tool(const struct capture *capture)
{
	return capture->tool;
}

bool capture_is_untimed(const struct capture *capture)
{
	return capture->untimed;
}

bool capture_is_load_only(const struct capture *capture)
{
	return capture->load_only;
}

void capture_fail(struct capture *capture, const char *kind, const char *message)
{
	capture->state = PROFRUN_OK; /* so that this reason goes before any other */
	capture_data_fail(capture, PROFRUN_TOOL_FAILED, kind, message);
}

static bool prepare(struct capture *capture)
{
	if (!capture->prepared && !capture->request.dry_run &&
	    !artifacts_prepare(capture, &capture->store_error))
		capture_data_fail(capture, PROFRUN_TOOL_FAILED, "not_stored",
				  capture->store_error.message);
	capture->prepared = true;
	return capture->state == PROFRUN_OK;
}

static bool execution_is_due(const struct capture *capture)
{
	if (capture->state != PROFRUN_OK || capture->done || capture->request.input)
		return false;
	if (capture->command_count == 0)
		return true;
	return !capture->request.dry_run && !capture_data_fact(capture, "failed") &&
	       clock_monotonic_ns() - capture->first_command_ns < capture->repeat_ns;
}

bool capture_next(struct capture *capture, const char *const *argv, struct wrapped_command *command)
{
	*command = (struct wrapped_command){ 0 };
	if (!execution_is_due(capture) || !prepare(capture))
		return false;
	run_operation(capture, OPERATION_WRAP, argv);
	if (capture->state != PROFRUN_OK || capture->command.argv.count == 0) {
		wrapped_command_free(&capture->command);
		return false;
	}
	if (capture->command_count++ == 0) {
		capture->first_command_ns = clock_monotonic_ns();
		strlist_add_all(&capture->argv, strlist_words(&capture->command.argv));
	}
	*command = capture->command;
	capture->command = (struct wrapped_command){ 0 };
	return true;
}

void wrapped_command_free(struct wrapped_command *command)
{
	strlist_free(&command->argv);
	pairs_free(&command->env);
	command->clear_env = false;
}

void capture_add_execution(struct capture *capture, const struct pairs *facts,
			   const struct record_execution *execution)
{
	pairs_set_all(ARRAY_ADD(capture->execution_facts, capture->execution_count), facts);
	codec_copy(&execution_codec, execution_list_add(&capture->executions), execution);
}

static void describe_options(const struct capture *capture, struct record_capture *described)
{
	EACH(given, capture->options) {
		const struct lane_option *option =
			option_find(capture->request.lane, given->name, NULL);
		struct option_number number = option_number(
			option, option_is_numeric(option->type) ? given->value : NULL);
		record_capture_add_option(described, given, option->type, number.whole,
					  number.real);
	}
}

static struct record_capture *describe(struct capture *capture)
{
	const struct lane *lane = capture->request.lane;
	struct record_capture *described = record_capture_new();
	described->lane = xstrdup(lane->name);
	described->lane_version = xstrdup(lane->version);
	described->tool = xstrdup(capture->tool.name ? capture->tool.name : lane->name);
	described->tool_version = xstrdup(capture->tool.value);
	described->state = capture_data_stored_state(capture);
	caveat_add_all(&described->caveats, &capture->caveats);
	describe_options(capture, described);
	described->capture_path = artifacts_capture_path(capture);
	described->summary_path = capture_data_relative_path(capture, "summary.json");
	if (capture->log.length)
		described->log_path = capture_data_relative_path(capture, "log");
	strlist_add_all(&described->argv, strlist_words(&capture->argv));
	execution_list_take(&described->executions, &capture->executions);
	if (capture->state == PROFRUN_OK) {
		described->metrics = capture->metrics;
		capture->metrics = (struct number_map){ 0 };
	}
	return described;
}

static bool store(const struct capture *capture, struct error *error)
{
	if (capture->store_error.message)
		return error_set(error, "%s", capture->store_error.message);
	if (!directory_make(capture->directory, error))
		return false;
	AUTO_FREE char *log_path = capture_data_path(capture, "log");
	if (capture->log.length &&
	    !file_write(log_path, capture->log.data, capture->log.length, error))
		return false;
	if (capture->summary_stored)
		return true;
	AUTO_LANE_SUMMARY struct lane_summary *summary = lane_summary_new();
	return capture_data_store_summary(capture, summary, error);
}

struct record_capture *capture_result(struct capture *capture, struct error *error)
{
	if (capture->request.dry_run)
		return describe(capture);
	if (capture->state == PROFRUN_OK && prepare(capture))
		artifacts_check_required(capture);
	if (capture->state == PROFRUN_OK)
		run_operation(capture, OPERATION_SUMMARIZE, NULL);
	if (capture->prepared)
		artifacts_remove_temporary(capture);
	return store(capture, error) ? describe(capture) : NULL;
}
