#include "plugins/heaptrack/reader.h"

#include <ctype.h>
#include <string.h>

#include "lib/base/compressed.h"
#include "lib/base/file.h"

/* Events name a pair of a size and a trace. */
struct allocation {
	int64_t size;
	uint64_t live;
	uint32_t trace;
	bool own; /* heaptrack's, not the program's */
};

struct reader {
	struct lines lines;
	struct error error;
	struct heaptrack_file *file;
	const char *at; /* in the line */
	uint64_t format, peaks;
	struct allocation *allocations;
	size_t allocation_count, string_bytes;
};

static bool fail(struct reader *reader, const char *cause)
{
	return error_set(&reader->error, "%s:%zu: %s", reader->lines.path,
			 reader->lines.number ? reader->lines.number : 1, cause);
}

static bool has_field(struct reader *reader)
{
	while (*reader->at == ' ')
		reader->at++;
	return *reader->at;
}

static bool take_hex(struct reader *reader, uint64_t most, uint64_t *value)
{
	has_field(reader);
	const char *start = reader->at;
	for (*value = 0; isxdigit((unsigned char)*reader->at); reader->at++)
		*value = *value << 4 |
			 (uint64_t)(*reader->at <= '9' ? *reader->at - '0' : (*reader->at & 7) + 9);
	if (reader->at == start || reader->at - start > 16 || (*reader->at && *reader->at != ' '))
		return fail(reader, "a hexadecimal number is missing");
	return *value <= most ||
	       fail(reader, "a number is too large, or names what has not been defined");
}

static bool take_number(struct reader *reader, uint64_t most, uint32_t *number)
{
	uint64_t value;
	if (!take_hex(reader, most < UINT32_MAX ? most : UINT32_MAX, &value))
		return false;
	*number = (uint32_t)value;
	return true;
}

const char *heaptrack_string(const struct heaptrack_file *file, uint32_t number)
{
	return number ? file->strings.items[number - 1] : NULL;
}

static bool read_version(struct reader *reader)
{
	uint32_t version;
	if (!take_number(reader, UINT32_MAX, &version) ||
	    !take_hex(reader, UINT64_MAX, &reader->format))
		return false;
	if (reader->file->version)
		return fail(reader, "a second recording starts here");
	reader->file->version =
		xasprintf("%u.%u.%u", version >> 16, version >> 8 & 255, version & 255);
	return reader->format == 2 || reader->format == 3 ||
	       fail(reader, "only versions 2 and 3 of heaptrack's format can be read");
}

static bool read_string(struct reader *reader)
{
	uint64_t length;
	if (reader->format >= 3 && !take_hex(reader, UINT64_MAX, &length))
		return false;
	strlist_add(&reader->file->strings, reader->at + (*reader->at == ' '));
	reader->string_bytes += reader->lines.length;
	return reader->string_bytes <= HEAPTRACK_STRINGS_LIMIT ||
	       fail(reader, "the strings add up to more than the limit of 512 MiB");
}

/* i ADDRESS MODULE [FUNCTION [FILE LINE]]... */
static bool read_address(struct reader *reader)
{
	struct heaptrack_file *file = reader->file;
	size_t strings = file->strings.count;
	struct heaptrack_address *address = ARRAY_ADD(file->addresses, file->address_count);
	address->first_frame = file->frame_count;
	if (!take_hex(reader, UINT64_MAX, &address->address) ||
	    !take_number(reader, strings, &address->module))
		return false;
	for (; has_field(reader); address->frame_count++) {
		struct heaptrack_frame *frame = ARRAY_ADD(file->frames, file->frame_count);
		uint64_t line = 0; /* an unknown one may be written as -1 */
		if (!take_number(reader, strings, &frame->function) ||
		    (has_field(reader) && (!take_number(reader, strings, &frame->file) ||
					   !take_hex(reader, UINT64_MAX, &line))))
			return false;
		frame->line = line <= INT32_MAX ? (uint32_t)line : 0;
	}
	return address->frame_count <= HEAPTRACK_DEPTH_LIMIT ||
	       fail(reader, "more inlined frames than the limit of 1024");
}

static bool read_trace(struct reader *reader)
{
	struct heaptrack_file *file = reader->file;
	struct heaptrack_trace trace = { 0 };
	if (!take_number(reader, file->address_count, &trace.address) ||
	    !take_number(reader, file->trace_count - 1, &trace.caller))
		return false;
	trace.depth = file->traces[trace.caller].depth + 1;
	*ARRAY_ADD(file->traces, file->trace_count) = trace;
	return trace.depth <= HEAPTRACK_DEPTH_LIMIT ||
	       fail(reader, "a stack is deeper than the limit of 1024");
}

static bool is_in_module(const struct heaptrack_file *file, uint32_t trace, const char *name)
{
	uint32_t address = file->traces[trace].address;
	const char *module =
		address ? heaptrack_string(file, file->addresses[address - 1].module) : NULL;
	return module && str_starts(path_base(module), name);
}

/* Modules are listed as they were loaded: the program's own libraries, then heaptrack's. */
static bool program_links_libstdcxx(const struct heaptrack_file *file)
{
	for (size_t i = 0; i < file->strings.count; i++) {
		const char *name = path_base(file->strings.items[i]);
		if (str_starts(name, "libstdc++") || str_starts(name, "libc.so"))
			return str_starts(name, "libstdc++");
	}
	return false;
}

/* heaptrack brings libstdc++ in, which sets a pool for exceptions aside as the loader starts it. */
static bool is_heaptracks_own(const struct heaptrack_file *file,
			      const struct allocation *allocation)
{
	enum { SMALLEST_POOL = 16384 };
	return allocation->size >= SMALLEST_POOL &&
	       is_in_module(file, allocation->trace, "libstdc++") &&
	       is_in_module(file, file->traces[allocation->trace].caller, "ld-") &&
	       !program_links_libstdcxx(file);
}

static bool read_allocation(struct reader *reader)
{
	struct allocation *allocation = ARRAY_ADD(reader->allocations, reader->allocation_count);
	uint64_t size;
	if (!take_hex(reader, INT64_MAX, &size) ||
	    !take_number(reader, reader->file->trace_count - 1, &allocation->trace))
		return false;
	allocation->size = (int64_t)size;
	allocation->own = is_heaptracks_own(reader->file, allocation);
	return true;
}

/* A trace that has not changed since the last peak still holds what it held then. */
static void catch_up(const struct reader *reader, struct heaptrack_trace *trace)
{
	if (trace->peaks_seen != reader->peaks)
		trace->figures[HEAP_PEAK] = trace->figures[HEAP_LEAKED];
	trace->peaks_seen = reader->peaks;
}

static bool read_event(struct reader *reader, bool allocates)
{
	uint64_t index;
	if (!take_hex(reader, UINT64_MAX, &index))
		return false;
	if (index >= reader->allocation_count)
		return fail(reader, "an event names an allocation that has not been defined");
	struct allocation *allocation = &reader->allocations[index];
	if (allocation->own)
		return true;
	int64_t *totals = reader->file->totals, size = allocation->size;
	struct heaptrack_trace *trace = &reader->file->traces[allocation->trace];
	catch_up(reader, trace);
	if (!allocates) {
		if (allocation->live-- == 0)
			return fail(reader, "a block is freed that was not allocated");
		trace->figures[HEAP_LEAKED] -= size;
		totals[HEAP_LEAKED] -= size;
		return true;
	}
	if (__builtin_add_overflow(totals[HEAP_ALLOCATED], size, &totals[HEAP_ALLOCATED]))
		return fail(reader, "the sizes add up to more than 63 bits");
	allocation->live++;
	trace->figures[HEAP_ALLOCATIONS]++;
	trace->figures[HEAP_ALLOCATED] += size;
	trace->figures[HEAP_LEAKED] += size;
	totals[HEAP_ALLOCATIONS]++;
	totals[HEAP_LEAKED] += size;
	if (totals[HEAP_LEAKED] > totals[HEAP_PEAK]) {
		totals[HEAP_PEAK] = totals[HEAP_LEAKED];
		reader->peaks++;
	}
	return true;
}

static bool read_record(struct reader *reader, const char *line)
{
	struct heaptrack_file *file = reader->file;
	if (!line[strspn(line, " \t")] || *line == '#') {
		file->has_trailer |= str_starts(line, "# strings:");
		return true;
	}
	reader->at = line + 1;
	if (!file->version && !str_starts(line, "v "))
		return fail(reader, "not heaptrack's data file, which starts with its version");
	/* The resident set is written every 10 ms, and once more at exit. */
	file->has_last_events = *line == 'R';
	switch (*line) {
	case '+':
	case '-':
		return read_event(reader, *line == '+');
	case 'v':
		return read_version(reader);
	case 's':
		return read_string(reader);
	case 'i':
		return read_address(reader);
	case 't':
		return read_trace(reader);
	case 'a':
		return read_allocation(reader);
	case 'X':
		if (!file->program && line[1] == ' ')
			file->program = xstrndup(line + 2, strcspn(line + 2, " "));
		return true;
	case 'A':
		file->attached = true;
		return true;
	case 'x':
	case 'm':
		return fail(reader,
			    "this is a raw recording, which heaptrack_interpret must read first");
	default:
		return true; /* times, the host and suppressions */
	}
}

static bool check_entries(struct reader *reader)
{
	const struct heaptrack_file *file = reader->file;
	size_t entries = file->strings.count + file->address_count + file->frame_count +
			 file->trace_count + reader->allocation_count;
	return entries <= HEAPTRACK_ENTRY_LIMIT ||
	       fail(reader, "more names, frames, stacks and sizes than the limit of 50 million");
}

bool heaptrack_file_read(struct heaptrack_file *file, const char *path, uint64_t limit,
			 struct error *error)
{
	struct reader reader = { .file = file };
	*ARRAY_ADD(file->traces, file->trace_count) = (struct heaptrack_trace){ 0 };
	bool ok = lines_open_compressed(&reader.lines, path, HEAPTRACK_LINE_LIMIT, &reader.error) &&
		  lines_limit_size(&reader.lines, limit, &reader.error);
	/* A number that was cut would still read as a number. */
	while (ok && lines_next(&reader.lines, &reader.error) &&
	       !(reader.lines.cut && file->version))
		ok = read_record(&reader, reader.lines.line) && check_entries(&reader);
	if (!reader.error.message && !file->version)
		fail(&reader, "the file is empty");
	for (size_t i = 0; i < file->trace_count; i++)
		catch_up(&reader, &file->traces[i]);
	ok = !reader.error.message || error_set(error, "%s", reader.error.message);
	error_clear(&reader.error);
	lines_close(&reader.lines);
	free(reader.allocations);
	return ok;
}

void heaptrack_file_free(struct heaptrack_file *file)
{
	free(file->version);
	free(file->program);
	strlist_free(&file->strings);
	free(file->frames);
	free(file->addresses);
	free(file->traces);
}
