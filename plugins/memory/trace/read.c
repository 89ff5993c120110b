#include "plugins/memory/trace/read.h"

#include "plugins/memory/trace/decoder.h"

static bool read_header(struct input *input, struct trace_header *header, struct error *error)
{
	if (input_held(input) < sizeof *header)
		return error_set(error, "%s: the trace is cut short inside its header",
				 input->path);
	memcpy(header, input->at, sizeof *header);
	if (header->version > TRACE_VERSION)
		return error_set(error,
				 "%s is a memory trace of format %u, and this profrun reads up to "
				 "format %d; analyse it with a newer profrun",
				 input->path, header->version, TRACE_VERSION);
	bool sized = header->size >= sizeof *header && header->size <= TRACE_MAX_PAYLOAD &&
		     header->size % 8 == 0;
	if (sized && !input_want(input, header->size, error))
		return false;
	if (!sized || !header->version || input_held(input) < header->size)
		return error_set(error, "%s: the trace's header is damaged", input->path);
	input->at += header->size;
	return true;
}

static bool read_chunks(struct input *input, uint64_t offset, struct decoder *decoder,
			struct error *error)
{
	for (struct trace_chunk chunk;; offset += sizeof chunk + chunk.size) {
		if (!input_want(input, sizeof chunk, error))
			return false;
		if (input_held(input) < sizeof chunk)
			return true;
		memcpy(&chunk, input->at, sizeof chunk);
		size_t size = sizeof chunk + smaller(chunk.size, TRACE_MAX_PAYLOAD);
		if (!input_want(input, size, error))
			return false;
		if (input_held(input) < size)
			return true;
		if (!decoder_feed(decoder, &chunk, input->at + sizeof chunk, error))
			return error_set(error, "%s: at byte %llu: %s", input->path,
					 (unsigned long long)offset, error ? error->message : "");
		input->at += size;
	}
}

static bool binary_read(struct input *input, struct analyser *analyser, struct jsonl_writer *copy,
			struct error *error)
{
	struct trace_header header;
	if (!read_header(input, &header, error))
		return false;
	struct decoder decoder = { .analyser = analyser, .header = header, .copy = copy };
	bool done = decoder_start(&decoder, error) &&
		    read_chunks(input, header.size, &decoder, error) &&
		    decoder_finish(&decoder, input->cut || input_held(input), error);
	decoder_free(&decoder);
	return done;
}

bool trace_analyse(const char *path, const struct analyser_settings *settings,
		   struct jsonl_writer *copy, struct findings *findings, struct error *error)
{
	AUTO_INPUT struct input input = { 0 };
	if (!input_open(&input, path, error) ||
	    !input_want(&input, sizeof(struct trace_header), error))
		return false;
	struct analyser *analyser = analyser_new(settings, error);
	if (!analyser)
		return false;
	bool is_binary = input_held(&input) >= strlen(TRACE_MAGIC) &&
			 memcmp(input.at, TRACE_MAGIC, strlen(TRACE_MAGIC)) == 0;
	bool done = is_binary ? binary_read(&input, analyser, copy, error)
			      : jsonl_analyse(&input, analyser, error);
	if (done && !(done = analyser_finish(analyser, findings)))
		analyser_explain(analyser, error);
	analyser_free(analyser);
	return done;
}
