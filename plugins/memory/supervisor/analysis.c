#include "plugins/memory/supervisor/analysis.h"

#include <errno.h>

#include "lib/base/text.h"
#include "plugins/memory/analysis_arguments.h"
#include "plugins/memory/supervisor/module_code.h"
#include "plugins/memory/trace/stream.h"
#include "plugins/memory/trace/trace_file.h"

struct analysis {
	struct decoder decoder;
	struct trace_file *kept; /* or NULL */
	struct module_code *modules;
	char *findings_path, *spill_path;
};

static void meet_module(void *context, int pid, const char *path, const char *build_id)
{
	const struct analysis *analysis = context;
	module_code_meet(analysis->modules, pid, path, build_id);
}

static bool find_allocators(void *context, const char *path, const char *build_id,
			    struct code_ranges *code)
{
	const struct analysis *analysis = context;
	if (!module_code_find_allocators(analysis->modules, path, build_id, code))
		return false;
	if (analysis->kept)
		trace_file_write_allocators(analysis->kept, path, build_id, code);
	return true;
}

static bool is_runtime(void *context, const char *path, const char *build_id, uint64_t offset)
{
	const struct analysis *analysis = context;
	bool answer = module_code_is_runtime(analysis->modules, path, build_id, offset);
	if (answer && analysis->kept)
		trace_file_write_runtime_frame(analysis->kept, path, build_id, offset);
	return answer;
}

const struct analyser *analysis_analyser(const struct analysis *analysis)
{
	return analysis->decoder.analyser;
}

const struct process *analysis_process(const struct analysis *analysis, uint32_t number)
{
	const struct decoder *decoder = &analysis->decoder;
	const struct stream *stream =
		number < decoder->streams.count ? decoder->streams.items[number] : NULL;
	return stream && !stream->has_end ? stream->process : NULL;
}

bool analysis_is_up_to_date(const struct analysis *analysis, uint32_t number)
{
	const struct stream *stream = analysis->decoder.streams.items[number];
	VECTOR_EACH(writer, stream->writers)
		if (writer->next < writer->words.count)
			return false;
	return stream->has_begun;
}

bool analysis_has_pending_snapshot(const struct analysis *analysis)
{
	return analysis->decoder.snapshot_time != 0;
}

const char *analysis_identify_module(struct analysis *analysis, int pid, uint64_t address)
{
	return module_code_identify(analysis->modules, pid, address);
}

static bool start(struct analysis *analysis, const char *const *words, struct error *error)
{
	for (size_t i = 0; i < ANALYSIS_ARGUMENT_COUNT; i++)
		if (!words[i])
			return error_set(error, "the analysis needs %d words",
					 ANALYSIS_ARGUMENT_COUNT);
	analysis->findings_path = xstrdup(words[ANALYSIS_FINDINGS_PATH]);
	analysis->spill_path = xstrdup(words[ANALYSIS_SPILL_PATH]);
	struct analyser_settings settings = {
		.spill_path = analysis->spill_path,
		.lifetime_rows = strtoull(words[ANALYSIS_LIFETIME_ROWS], NULL, 10),
		.live_rows = strtoull(words[ANALYSIS_LIVE_ROWS], NULL, 10),
		.one_pool = str_equal(words[ANALYSIS_ONE_POOL], "1"),
	};
	analysis->decoder.analyser = analyser_new(&settings, error);
	if (!analysis->decoder.analyser || !decoder_start(&analysis->decoder, error))
		return false;
	analysis->modules = module_code_new(words[ANALYSIS_MODULES_PATH]);
	analysis->decoder.stacks.live =
		(struct live_modules){ analysis, meet_module, find_allocators, is_runtime };
	return !words[ANALYSIS_TRACE_PATH][0] ||
	       (analysis->kept = trace_file_create(words[ANALYSIS_TRACE_PATH],
						   &analysis->decoder.header, error));
}

struct analysis *analysis_open(const char *const *words, const struct trace_header *header,
			       struct error *error)
{
	struct analysis *analysis = xcalloc(1, sizeof *analysis);
	analysis->decoder.header = *header;
	if (start(analysis, words, error))
		return analysis;
	analysis_free(analysis);
	return NULL;
}

bool analysis_feed(struct analysis *analysis, const struct trace_chunk *chunk, const void *payload,
		   struct error *error)
{
	if (!decoder_feed(&analysis->decoder, chunk, payload, error))
		return false;
	/* Only now, so that it follows the allocators that were found for it. */
	if (analysis->kept)
		trace_file_write_chunk(analysis->kept, chunk, payload);
	return true;
}

/* A trace that could not be kept costs no figure. */
static bool close_kept(struct analysis *analysis)
{
	AUTO_ERROR struct error failure = { 0 };
	if (trace_file_close(STEAL(analysis->kept), &failure))
		return true;
	AUTO_FREE char *message =
		xasprintf("%s; make room on that disk and trace again", failure.message);
	return findings_add_note(&analysis->decoder.analyser->findings, "not_stored", message,
				 false);
}

bool analysis_finish(struct analysis *analysis, struct error *error)
{
	AUTO_FINDINGS struct findings findings = { 0 };
	if (!decoder_finish(&analysis->decoder, false, error))
		return false;
	if (close_kept(analysis) && analyser_finish(analysis->decoder.analyser, &findings))
		return findings_save(&findings, analysis->findings_path, error);
	analyser_explain(analysis->decoder.analyser, error);
	return false;
}

void analysis_free(struct analysis *analysis)
{
	if (!analysis)
		return;
	trace_file_close(analysis->kept, NULL);
	module_code_finish(analysis->modules);
	decoder_free(&analysis->decoder);
	analyser_free(analysis->decoder.analyser);
	free(analysis->findings_path);
	free(analysis->spill_path);
	free(analysis);
}
