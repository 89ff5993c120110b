#include "plugins/memory/trace/trace_file.h"

#include <errno.h>
#include <fcntl.h>
#include <zstd.h>

#include "lib/base/file.h"

/* It is packed while the workload runs, and higher levels cost more than the analysis. */
enum { PACKING_LEVEL = 1, NAME_LIMIT = 1 << 16 };

struct trace_file {
	char *path;
	int fd;
	ZSTD_CStream *packer;
	struct error failure;
	char packed[128 << 10];
};

static void pack(struct trace_file *kept, const void *bytes, size_t length,
		 ZSTD_EndDirective directive)
{
	ZSTD_inBuffer in = { bytes, length };
	while (!kept->failure.message) {
		ZSTD_outBuffer out = { kept->packed, sizeof kept->packed };
		size_t left = ZSTD_compressStream2(kept->packer, &out, &in, directive);
		if (ZSTD_isError(left))
			error_format(&kept->failure, "cannot pack %s: %s", kept->path,
				     ZSTD_getErrorName(left));
		else if (!fd_write_all(kept->fd, kept->packed, out.pos))
			error_format_errno(&kept->failure, "cannot write %s", kept->path);
		if (directive == ZSTD_e_end ? !left : in.pos == in.size)
			return;
	}
}

static struct trace_file *open_packer(const char *path, int flags, struct error *error)
{
	struct trace_file *kept = xcalloc(1, sizeof *kept);
	kept->path = xstrdup(path);
	kept->fd = open(path, O_WRONLY | O_CLOEXEC | flags, 0666);
	if (kept->fd < 0 || !(kept->packer = ZSTD_createCStream())) {
		error_format_errno(&kept->failure, "cannot write %s", path);
		trace_file_close(kept, error);
		return NULL;
	}
	ZSTD_CCtx_setParameter(kept->packer, ZSTD_c_compressionLevel, PACKING_LEVEL);
	ZSTD_CCtx_setParameter(kept->packer, ZSTD_c_checksumFlag, 1);
	return kept;
}

struct trace_file *trace_file_create(const char *path, const struct trace_header *header,
				     struct error *error)
{
	struct trace_file *kept = open_packer(path, O_CREAT | O_TRUNC, error);
	if (kept)
		pack(kept, header, sizeof *header, ZSTD_e_continue);
	return kept;
}

void trace_file_write_chunk(struct trace_file *kept, const struct trace_chunk *chunk,
			    const void *payload)
{
	pack(kept, chunk, sizeof *chunk, ZSTD_e_continue);
	if (chunk->size)
		pack(kept, payload, chunk->size, ZSTD_e_continue);
}

bool trace_file_close(struct trace_file *kept, struct error *error)
{
	if (!kept)
		return true;
	pack(kept, NULL, 0, ZSTD_e_end);
	if (kept->fd >= 0 && close(kept->fd) != 0 && !kept->failure.message)
		error_format_errno(&kept->failure, "cannot write %s", kept->path);
	bool written = !kept->failure.message || error_set(error, "%s", kept->failure.message);
	ZSTD_freeCStream(kept->packer);
	error_clear(&kept->failure);
	free(kept->path);
	free(kept);
	return written;
}

/* Two strings, and zeros up to a whole word. */
static void add_strings(struct text *payload, const char *first, const char *second)
{
	static const char zeros[8];
	text_add_bytes(payload, first, strnlen(first, NAME_LIMIT));
	text_add_bytes(payload, zeros, 1);
	text_add_bytes(payload, second, strnlen(second, NAME_LIMIT));
	text_add_bytes(payload, zeros, 8 - payload->length % 8);
}

static void write_payload(struct trace_file *kept, enum trace_file_chunk_kind kind,
			  const struct text *payload)
{
	struct trace_chunk chunk = { .kind = kind, .size = (uint32_t)payload->length };
	trace_file_write_chunk(kept, &chunk, payload->data);
}

void trace_file_write_allocators(struct trace_file *kept, const char *path, const char *build_id,
				 const struct code_ranges *code)
{
	VECTOR_EACH(range, code->each) {
		AUTO_TEXT struct text payload = { 0 };
		add_strings(&payload, path, build_id);
		text_add_bytes(&payload, range, sizeof *range);
		write_payload(kept, TRACE_FILE_CHUNK_ALLOCATORS, &payload);
	}
}

void trace_file_write_runtime_frame(struct trace_file *kept, const char *path, const char *build_id,
				    uint64_t offset)
{
	AUTO_TEXT struct text payload = { 0 };
	add_strings(&payload, path, build_id);
	text_add_bytes(&payload, &offset, sizeof offset);
	write_payload(kept, TRACE_FILE_CHUNK_RUNTIME_FRAME, &payload);
}

static void write_names(struct trace_file *kept, const struct findings *findings,
			const struct frame *frame)
{
	const struct module *module = &findings->modules.items[frame->module];
	for (uint32_t i = 0; i < frame->name_count; i++) {
		const struct frame_name *name = &findings->frame_names.items[frame->first_name + i];
		struct trace_file_name place = { frame->offset, name->line };
		AUTO_TEXT struct text payload = { 0 };
		add_strings(&payload, findings_text(findings, module->path),
			    findings_text(findings, module->build_id));
		text_add_bytes(&payload, &place, sizeof place);
		add_strings(&payload, findings_text(findings, name->function),
			    findings_text(findings, name->file));
		write_payload(kept, TRACE_FILE_CHUNK_NAME, &payload);
	}
}

bool trace_file_append_names(const char *path, const struct findings *findings, struct error *error)
{
	struct trace_file *kept = open_packer(path, O_APPEND, error);
	if (!kept)
		return false;
	VECTOR_EACH(frame, findings->frames)
		if (frame->module != NO_NUMBER)
			write_names(kept, findings, frame);
	return trace_file_close(kept, error);
}
