#include "plugins/memory/sink.h"

#include <errno.h>

#include "lib/base/text.h"
#include "plugins/memory/sink_words.h"
#include "plugins/memory/trace/allocators.h"
#include "plugins/memory/trace/decoder.h"
#include "plugins/memory/trace/kept.h"

struct sink {
	struct decoder decoder;
	struct kept *kept; /* or NULL */
	char *findings_path, *spill_path;
};

static bool find_allocators(void *context, const char *path, const char *build_id,
			    struct allocator_code *code)
{
	const struct sink *sink = context;
	if (!allocators_find(path, build_id, code))
		return false;
	if (sink->kept)
		kept_write_allocators(sink->kept, path, build_id, code);
	return true;
}

static bool start(struct sink *sink, const char *const *words, struct error *error)
{
	for (size_t i = 0; i < SINK_WORD_COUNT; i++)
		if (!words[i])
			return error_set(error, "the analysis needs %d words", SINK_WORD_COUNT);
	sink->findings_path = xstrdup(words[SINK_FINDINGS_PATH]);
	sink->spill_path = xstrdup(words[SINK_SPILL_PATH]);
	struct analyser_settings settings = {
		.spill_path = sink->spill_path,
		.lifetime_rows = strtoull(words[SINK_LIFETIME_ROWS], NULL, 10),
		.live_rows = strtoull(words[SINK_LIVE_ROWS], NULL, 10),
		.one_pool = str_equal(words[SINK_ONE_POOL], "1"),
	};
	sink->decoder.analyser = analyser_new(&settings, error);
	if (!sink->decoder.analyser || !decoder_start(&sink->decoder, error))
		return false;
	sink->decoder.stacks.find_allocators = find_allocators;
	sink->decoder.stacks.context = sink;
	return !words[SINK_TRACE_PATH][0] ||
	       (sink->kept = kept_create(words[SINK_TRACE_PATH], &sink->decoder.header, error));
}

struct sink *sink_open(const char *const *words, const struct trace_header *header,
		       struct error *error)
{
	struct sink *sink = xcalloc(1, sizeof *sink);
	sink->decoder.header = *header;
	if (start(sink, words, error))
		return sink;
	sink_free(sink);
	return NULL;
}

bool sink_feed(struct sink *sink, const struct trace_chunk *chunk, const void *payload,
	       struct error *error)
{
	if (!decoder_feed(&sink->decoder, chunk, payload, error))
		return false;
	/* Only now, so that it follows the allocators that were found for it. */
	if (sink->kept)
		kept_write_chunk(sink->kept, chunk, payload);
	return true;
}

/* A trace that could not be kept costs no figure. */
static bool close_kept(struct sink *sink)
{
	AUTO_ERROR struct error failure = { 0 };
	if (kept_close(STEAL(sink->kept), &failure))
		return true;
	AUTO_FREE char *message =
		xasprintf("%s; make room on that disk and trace again", failure.message);
	return findings_add_note(&sink->decoder.analyser->findings, "not_stored", message, false);
}

bool sink_finish(struct sink *sink, struct error *error)
{
	AUTO_FINDINGS struct findings findings = { 0 };
	if (!decoder_finish(&sink->decoder, false, error))
		return false;
	if (close_kept(sink) && analyser_finish(sink->decoder.analyser, &findings))
		return findings_save(&findings, sink->findings_path, error);
	analyser_explain(sink->decoder.analyser, error);
	return false;
}

void sink_free(struct sink *sink)
{
	if (!sink)
		return;
	kept_close(sink->kept, NULL);
	decoder_free(&sink->decoder);
	analyser_free(sink->decoder.analyser);
	free(sink->findings_path);
	free(sink->spill_path);
	free(sink);
}
