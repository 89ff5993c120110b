#include "plugins/memory/trace/jsonl_writer.h"

#include "lib/base/file.h"
#include "lib/base/json.h"
#include "lib/trace/jsonl_reader.h"

struct jsonl_writer {
	FILE *file;
	const char *path;
	const struct findings *named;
	struct strlist names; /* of the pools, as JSON */
};

struct jsonl_writer *jsonl_writer_open(const char *path, const struct findings *named,
				       struct error *error)
{
	FILE *file = fopen(path, "we");
	if (!file) {
		error_format_errno(error, "cannot write %s", path);
		return NULL;
	}
	struct jsonl_writer *writer = xcalloc(1, sizeof *writer);
	*writer = (struct jsonl_writer){ .file = file, .path = path, .named = named };
	VECTOR_EACH(pool, named->pools) {
		AUTO_JSON json_object *name = json_string(findings_text(named, pool->name));
		strlist_add(&writer->names, json_line(name));
	}
	return writer;
}

bool jsonl_writer_close(struct jsonl_writer *writer, struct error *error)
{
	if (writer->named->flight_report != NO_NUMBER)
		fprintf(writer->file, "%s\n",
			findings_text(writer->named, writer->named->flight_report));
	bool written = file_close(writer->file, writer->path, error);
	strlist_free(&writer->names);
	free(writer);
	return written;
}

/* fprintf would take most of the time. */
static void put_number(FILE *file, const char *opening, uint64_t number)
{
	char text[48], *first = text + sizeof text;
	do
		*--first = (char)('0' + number % 10);
	while (number /= 10);
	size_t length = strlen(opening);
	first = mempcpy(first - length, opening, length);
	fwrite_unlocked(first - length, 1, (size_t)(text + sizeof text - first) + length, file);
}

static void put_opening(FILE *file, const char *kind, const struct process *process,
			uint64_t sequence, uint64_t time_ns)
{
	fputs_unlocked("{\"schema\":\"" EVENT_SCHEMA "\",\"v\":0", file);
	put_number(file, ",\"seq\":", sequence);
	fputs_unlocked(",\"kind\":\"", file);
	fputs_unlocked(kind, file);
	put_number(file, "\",\"time_ns\":", time_ns);
	if (process->number)
		put_number(file, ",\"process\":", process->number);
}

void jsonl_write_start(struct jsonl_writer *writer, const struct process *process, uint64_t time_ns)
{
	put_opening(writer->file, "start", process, 1, time_ns);
	fputs(process->forked ? ",\"forked\":true}\n" : "}\n", writer->file);
}

void jsonl_write_stop(struct jsonl_writer *writer, const struct process *process, uint64_t sequence,
		      uint64_t time_ns, const char *ending)
{
	put_opening(writer->file, "stop", process, sequence, time_ns);
	if (ending)
		fprintf(writer->file, ",\"ending\":\"%s\"", ending);
	fputs("}\n", writer->file);
}

void jsonl_write_block(struct jsonl_writer *writer, enum event_kind kind, const struct heap *heap,
		       uint64_t sequence, uint32_t pool, struct event event)
{
	FILE *file = writer->file;
	put_opening(file, kind == EVENT_ALLOC ? "alloc" : "free", heap->process, sequence,
		    event.time_ns);
	put_number(file, ",\"thread\":", event.thread->id);
	if (heap->number)
		put_number(file, ",\"heap\":", heap->number);
	if (pool < writer->names.count) {
		fputs_unlocked(",\"name\":", file);
		fputs_unlocked(writer->names.items[pool], file);
	}
	put_number(file, ",\"address\":", event.address);
	if (event.size)
		put_number(file, ",\"size\":", event.size);
	fputs_unlocked("}\n", file);
}
