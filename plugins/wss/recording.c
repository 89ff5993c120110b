#include "plugins/wss/recording.h"

#include <ctype.h>
#include <string.h>

#include "lib/base/lines.h"

#define TITLE "Working Set Measurement by "

enum section { BETWEEN, HEADER, COLUMNS, ROWS, SUMMARY, STACKS, PASSES, OTHER };

struct reader {
	struct recording *recording;
	struct lines lines;
	struct error *error;
	enum section section;
	struct recording_pass run; /* from the summary lines */
};

#define refuse(reader, format, ...) \
	error_set((reader)->error, "%s:%zu: " format, (reader)->lines.path, \
		  (reader)->lines.number, ##__VA_ARGS__)

static const char *skip_blanks(const char *text)
{
	while (*text == ' ' || *text == '\t')
		text++;
	return text;
}

/* What follows `label` and blanks, or NULL if the text does not start with it. */
static const char *after(const char *text, const char *label)
{
	return str_starts(text, label) ? skip_blanks(text + strlen(label)) : NULL;
}

/* Reads a whole number, which may have thousands commas, and moves to the next word. */
static bool take_number(const char **text, uint64_t limit, uint64_t *number)
{
	const char *at = *text;
	if (!isdigit((unsigned char)*at))
		return false;
	for (*number = 0; isdigit((unsigned char)*at); at++) {
		if (*number > (limit - (uint64_t)(*at - '0')) / 10)
			return false;
		*number = *number * 10 + (uint64_t)(*at - '0');
		at += at[1] == ',' && strspn(at + 2, "0123456789") == 3;
	}
	*text = skip_blanks(at);
	return !*at || *text > at || *at == ']';
}

static bool read_header_line(struct reader *reader, const char *line)
{
	struct recording *recording = reader->recording;
	const struct {
		const char *label, *unit;
		uint64_t *number;
	} fields[] = { { "Page size:", "B", &recording->page_size },
		       { "Every:", NULL, &recording->step },
		       { "Tau:", NULL, &recording->window },
		       { "Instructions:", NULL, &recording->instructions },
		       { "Threads:", NULL, &recording->threads } };
	for (size_t i = 0; i < COUNT_OF(fields); i++) {
		const char *value = after(line, fields[i].label);
		if (value && (!take_number(&value, INT64_MAX, fields[i].number) ||
			      (fields[i].unit && !str_equal(value, fields[i].unit))))
			return refuse(reader, "expected a whole number%s after `%s`",
				      fields[i].unit ? " and `B`" : "", fields[i].label);
	}
	const char *unit = after(line, "Time Unit:");
	if (unit && !str_equal(unit, "instructions") && !str_equal(unit, "ms"))
		return refuse(reader, "expected `instructions` or `ms` after `Time Unit:`");
	if (unit && !recording->time_unit)
		recording->time_unit = xstrdup(unit);
	return true;
}

static bool read_columns(struct reader *reader, const char *line)
{
	static const char *const names[] = { "t", "WSS_insn", "WSS_data" };
	for (size_t i = 0; line && i < COUNT_OF(names); i++)
		line = after(line, names[i]);
	if (!line || (*line && !str_equal(line, "info")))
		return refuse(reader,
			      "expected the columns `t WSS_insn WSS_data`, and perhaps `info`");
	reader->recording->has_info = *line;
	reader->recording->columns_line = reader->lines.number;
	reader->section = ROWS;
	return true;
}

static bool read_row(struct reader *reader, const char *line)
{
	struct recording *recording = reader->recording;
	uint64_t time, insn, data, stack = (uint64_t)RECORDING_NO_STACK;
	bool ok = take_number(&line, INT64_MAX, &time) && take_number(&line, UINT32_MAX, &insn) &&
		  take_number(&line, UINT32_MAX, &data);
	if (ok && recording->has_info && *line == '-')
		line++;
	else if (ok && recording->has_info)
		ok = take_number(&line, RECORDING_STACK_LIMIT - 1, &stack);
	if (!ok || *line)
		return refuse(reader, "expected a row of three whole numbers%s",
			      recording->has_info ? ", then an id or `-`" : "");
	if (recording->row_count && time < recording->rows[recording->row_count - 1].time)
		return refuse(reader, "the time is earlier than that of the row before");
	if (recording->row_count == RECORDING_ROW_LIMIT || reader->lines.number > UINT32_MAX)
		return refuse(reader, "more rows than the limit of %d; record with a longer step",
			      RECORDING_ROW_LIMIT);
	*ARRAY_ADD(recording->rows, recording->row_count) =
		(struct recording_row){ time, insn, data, (int32_t)stack, reader->lines.number };
	return true;
}

static bool read_summary_line(struct reader *reader, const char *line)
{
	reader->section = SUMMARY;
	if (!str_starts(line, "Insn") && !str_starts(line, "Data"))
		return refuse(reader, "expected a row, or a summary line for `Insn` or `Data`");
	const char *total = after(line + strlen("Insn"), " pages/access:");
	uint64_t pages;
	if (total && take_number(&total, UINT32_MAX, &pages))
		*(line[0] == 'I' ? &reader->run.insn_pages : &reader->run.data_pages) = pages;
	return true;
}

static bool read_stack(struct reader *reader, const char *line)
{
	struct recording *recording = reader->recording;
	if (str_starts(line, "Number of"))
		return true;
	const char *number = after(line, "["), *frames = strstr(line, "loc=");
	uint64_t id;
	if (!number || !take_number(&number, RECORDING_STACK_LIMIT - 1, &id) || *number != ']' ||
	    !frames)
		return refuse(reader, "expected `[ID] refs=N, loc=FRAMES`, with an id below %d",
			      RECORDING_STACK_LIMIT);
	while (recording->stack_count <= id)
		*ARRAY_ADD(recording->stacks, recording->stack_count) = NULL;
	if (recording->stacks[id])
		return refuse(reader, "the id %d is given twice", (int)id);
	recording->stacks[id] = xstrdup(frames + strlen("loc="));
	return true;
}

static bool read_pass(struct reader *reader, const char *line)
{
	static const char *const kinds[] = { [PASS_RUN] = "run",
					     [PASS_BLOCKS] = "blocks",
					     [PASS_MARKS] = "marks",
					     [PASS_UNENDED] = "unended" };
	struct recording *recording = reader->recording;
	if (str_starts(line, "kind"))
		return true;
	struct recording_pass pass = { 0 };
	const char *rest = NULL;
	for (size_t i = 0; !rest && i < COUNT_OF(kinds); i++) {
		rest = after(line, kinds[i]);
		pass.kind = i;
	}
	if (!rest || !take_number(&rest, INT64_MAX, &pass.begin) ||
	    !take_number(&rest, INT64_MAX, &pass.end) ||
	    !take_number(&rest, UINT32_MAX, &pass.insn_pages) ||
	    !take_number(&rest, UINT32_MAX, &pass.data_pages) || *rest || pass.end < pass.begin)
		return refuse(reader,
			      "expected a footprint's kind, begin, end and two page counts");
	if (recording->pass_count == RECORDING_ROW_LIMIT)
		return refuse(reader, "more footprints than the limit of %d", RECORDING_ROW_LIMIT);
	*ARRAY_ADD(recording->passes, recording->pass_count) = pass;
	return true;
}

static bool begin_section(struct reader *reader, const char *line)
{
	struct recording *recording = reader->recording;
	if (after(line, TITLE)) {
		if (recording->writer)
			return refuse(reader, "a second recording starts here; give one at a time");
		recording->writer = xstrdup(after(line, TITLE));
		reader->section = HEADER;
	} else if (!recording->writer) {
		return refuse(reader,
			      "not an output file of valgrind-ws, which starts `" TITLE "...`");
	} else if (str_equal(line, "Working sets:")) {
		if (recording->columns_line)
			return refuse(reader, "a second table starts here; give one at a time");
		reader->section = COLUMNS;
	} else {
		reader->section = str_equal(line, "Sample info:")  ? STACKS
				  : str_equal(line, "Footprints:") ? PASSES
								   : OTHER;
	}
	return true;
}

static bool end_section(struct reader *reader)
{
	struct recording *recording = reader->recording;
	enum section section = reader->section;
	reader->section = BETWEEN;
	if (section == ROWS || section == SUMMARY)
		recording->table_end_line = reader->lines.number;
	if (section != HEADER)
		return true;
	if (!recording->page_size)
		return refuse(reader,
			      "the header ends with no page size, so pages cannot be turned "
			      "into bytes; it needs a line such as `Page size: 4096 B`");
	if (recording->page_size > UINT32_MAX ||
	    (recording->page_size & (recording->page_size - 1)))
		return refuse(reader, "the header's page size is not a power of two below 4 GiB");
	return (recording->window && recording->step) ||
	       refuse(reader, "the header ends with no `Every:` or no `Tau:`");
}

static bool read_line(struct reader *reader)
{
	struct lines *lines = &reader->lines;
	if (memchr(lines->line, 0, lines->length))
		return refuse(reader,
			      "a NUL byte: the file is damaged, or is not in UTF-8 or ASCII");
	while (lines->length && isspace((unsigned char)lines->line[lines->length - 1]))
		lines->line[--lines->length] = '\0';
	const char *line = skip_blanks(lines->line);
	if (!*line)
		return true;
	if (str_equal(line, "--"))
		return end_section(reader);
	if (lines->cut && reader->section != BETWEEN)
		return true; /* reported as a cut file, and not as the bad line that this leaves */
	switch (reader->section) {
	case BETWEEN:
		return begin_section(reader, line);
	case HEADER:
		return read_header_line(reader, line);
	case COLUMNS:
		return read_columns(reader, line);
	case ROWS:
		return isdigit((unsigned char)*line) ? read_row(reader, line)
						     : read_summary_line(reader, line);
	case SUMMARY:
		return read_summary_line(reader, line);
	case STACKS:
		return read_stack(reader, line);
	case PASSES:
		return read_pass(reader, line);
	default:
		return true;
	}
}

static bool check_whole(struct reader *reader)
{
	const struct recording *recording = reader->recording;
	if (!recording->writer)
		return error_set(reader->error, "%s:1: the file is empty", recording->path);
	if (reader->section != BETWEEN)
		return refuse(reader,
			      "the file is cut short: its last section has no closing `--`");
	if (!recording->row_count)
		return refuse(reader,
			      "the file is cut short, or has no rows under `Working sets:`");
	/* Without its last section, a marked region would pass for a whole run. */
	if (str_starts(recording->writer, "profrun") && !recording->pass_count)
		return refuse(reader, "the file is cut short: it has no `Footprints:`");
	for (size_t i = 0; i < recording->row_count; i++) {
		int32_t id = recording->rows[i].stack;
		if (id != RECORDING_NO_STACK &&
		    ((size_t)id >= recording->stack_count || !recording->stacks[id]))
			return error_set(
				reader->error,
				"%s:%u: the id %d is not under `Sample info:`, so the file "
				"may be cut short",
				recording->path, recording->rows[i].line, id);
	}
	return true;
}

bool recording_read(struct recording *recording, const char *path, struct error *error)
{
	*recording = (struct recording){ path };
	AUTO_ERROR struct error failure = { 0 };
	struct reader reader = { recording, .error = &failure };
	bool ok = lines_open(&reader.lines, path, RECORDING_LINE_LIMIT, &failure) &&
		  lines_limit_size(&reader.lines, RECORDING_SIZE_LIMIT, &failure);
	while (ok && lines_next(&reader.lines, &failure))
		ok = read_line(&reader);
	ok = ok && !failure.message && check_whole(&reader);
	lines_close(&reader.lines);
	if (!ok)
		return error_set(error, "%s", failure.message);
	if (reader.run.insn_pages && reader.run.data_pages)
		*ARRAY_ADD(recording->passes, recording->pass_count) = reader.run;
	if (!recording->time_unit)
		recording->time_unit = xstrdup("instructions");
	return true;
}

void recording_free(struct recording *recording)
{
	for (size_t i = 0; i < recording->stack_count; i++)
		free(recording->stacks[i]);
	free(recording->stacks);
	free(recording->rows);
	free(recording->passes);
	free(recording->writer);
	free(recording->time_unit);
}
