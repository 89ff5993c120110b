#include "plugins/wss/region.h"

#include <string.h>

#include "lib/base/file.h"

#define NO_ROW SIZE_MAX

/* The rows tagged with one pair of blocks, on the first way through them. */
struct hits {
	size_t first_start, last_start, first_end;
	bool ended_early, is_repeated;
};

/* The rows from `first`, up to but not including `end`. */
struct span {
	size_t first, end;
};

static void add_rows(struct region *region, struct span span)
{
	for (size_t i = span.first; i < span.end; i++)
		*ARRAY_ADD(region->rows, region->row_count) = i;
}

void region_of_whole_run(struct region *region, const struct recording *recording)
{
	add_rows(region, (struct span){ 1, recording->row_count - 1 });
	for (size_t i = 0; i < recording->pass_count; i++)
		if (recording->passes[i].kind == PASS_RUN)
			*ARRAY_ADD(region->passes, region->pass_count) = i;
}

bool region_of_marks(struct region *region, const struct recording *recording)
{
	const struct recording_row *rows = recording->rows;
	for (size_t i = 0, row = 0; i < recording->pass_count; i++) {
		const struct recording_pass *pass = &recording->passes[i];
		if (pass->kind != PASS_MARKS && pass->kind != PASS_UNENDED)
			continue;
		*ARRAY_ADD(region->passes, region->pass_count) = i;
		region->is_unended |= pass->kind == PASS_UNENDED;
		for (; row + 1 < recording->row_count && rows[row].time <= pass->end; row++)
			if (rows[row].time >= pass->begin + recording->window)
				*ARRAY_ADD(region->rows, region->row_count) = row;
	}
	return region->pass_count > 0;
}

/* The line of a frame FILE:LINE if the file has that base name, else 0. Names may hold colons. */
static size_t line_in_file(const char *frame, size_t length, const char *base_name)
{
	const char *colon = memrchr(frame, ':', length);
	size_t name_length = strlen(base_name);
	if (!colon || (size_t)(colon - frame) < name_length)
		return 0;
	const char *name = colon - name_length;
	bool matches =
		memcmp(name, base_name, name_length) == 0 && (name == frame || name[-1] == '/');
	return matches ? strtoul(colon + 1, NULL, 10) : 0;
}

/* The block that a stack is tagged with, or -1. */
static int block_of_stack(const char *frames, const struct source *source, bool *names_source)
{
	for (const char *frame = frames; frame && *frame;) {
		size_t length = strcspn(frame, "|");
		size_t line = line_in_file(frame, length, path_base(source->path));
		*names_source |= line > 0;
		for (size_t i = 0; line && i < source->count; i++)
			if (source->blocks[i].first <= line && line <= source->blocks[i].last)
				return (int)i;
		frame += length + (frame[length] == '|');
	}
	return -1;
}

static void note_hit(struct hits *hits, bool is_start, size_t row)
{
	if (hits->first_end != NO_ROW) {
		hits->is_repeated |= is_start;
	} else if (is_start) {
		hits->first_start = hits->first_start == NO_ROW ? row : hits->first_start;
		hits->last_start = row;
	} else if (hits->first_start == NO_ROW) {
		hits->ended_early = true;
	} else {
		hits->first_end = row;
	}
}

/* Gives the hits of each pair. */
static struct hits *find_hits(const struct recording *recording, const struct source *source,
			      bool *names_source)
{
	AUTO_FREE int *blocks = xcalloc(recording->stack_count + 1, sizeof *blocks);
	for (size_t i = 0; i < recording->stack_count; i++)
		blocks[i] = block_of_stack(recording->stacks[i], source, names_source);
	struct hits *hits = xcalloc(source->count / 2, sizeof *hits);
	for (size_t i = 0; i < source->count / 2; i++)
		hits[i] = (struct hits){ NO_ROW, NO_ROW, NO_ROW };
	for (size_t row = 0; row < recording->row_count; row++) {
		int32_t stack = recording->rows[row].stack;
		if (stack != RECORDING_NO_STACK && blocks[stack] >= 0)
			note_hit(&hits[blocks[stack] / 2], blocks[stack] % 2 == 0, row);
	}
	return hits;
}

static bool refuse_missed_marker(const struct recording *recording, const struct source *source,
				 size_t block, bool names_source, struct error *error)
{
	const char *remedy =
		names_source ? "check that the program was built from this version of the source "
			       "and gets there, then make the spin loop longer or the step shorter"
			     : "no stack there names this file, so check that it is the program's "
			       "source, built with -g and -DNOP_SYNC=1, and that its spin loops "
			       "outlast a step";
	return error_set(error, "%s:%zu: no sample in the %s marker (lines %zu to %zu) in %s; %s",
			 source->path, source->blocks[block].first, block % 2 ? "end" : "start",
			 source->blocks[block].first, source->blocks[block].last, recording->path,
			 remedy);
}

/* Spinning touches one data page, and the next row in has some spinning or set-up in it. */
static struct span trim_span(const struct recording *recording, const struct hits *hits)
{
	struct span span = { hits->last_start + 1, hits->first_end };
	while (span.first < span.end && recording->rows[span.first].data_pages <= 1)
		span.first++;
	while (span.first < span.end && recording->rows[span.end - 1].data_pages <= 1)
		span.end--;
	return (struct span){ span.first + 1, span.end - 1 };
}

static void add_pair(struct region *region, const struct recording *recording,
		     const struct hits *hits, bool trim)
{
	const struct recording_row *rows = recording->rows;
	struct span span = { hits->first_start + 1, hits->first_end };
	struct span trimmed = trim_span(recording, hits);
	if (trim && trimmed.first < trimmed.end) {
		region->trimmed_rows += (span.end - span.first) - (trimmed.end - trimmed.first);
		region->reaches_set_up |=
			rows[trimmed.first].time < rows[hits->first_start].time + recording->window;
		span = trimmed;
	} else {
		region->could_not_trim |= trim;
	}
	add_rows(region, span);
	region->is_repeated |= hits->is_repeated;
	for (size_t i = 0; i < recording->pass_count; i++) {
		const struct recording_pass *pass = &recording->passes[i];
		if (pass->kind == PASS_BLOCKS && pass->begin == rows[hits->last_start].time &&
		    pass->end == rows[hits->first_end].time)
			*ARRAY_ADD(region->passes, region->pass_count) = i;
	}
}

static int compare_indexes(const void *a, const void *b)
{
	size_t left = *(const size_t *)a, right = *(const size_t *)b;
	return (left > right) - (left < right);
}

/* Pairs may run in any order, and one inside another. */
static void sort_rows(struct region *region)
{
	if (!region->row_count)
		return;
	qsort(region->rows, region->row_count, sizeof *region->rows, compare_indexes);
	size_t kept = 1;
	for (size_t i = 1; i < region->row_count; i++)
		if (region->rows[i] != region->rows[kept - 1])
			region->rows[kept++] = region->rows[i];
	region->row_count = kept;
}

bool region_of_blocks(struct region *region, const struct recording *recording,
		      const struct source *source, bool trim, struct error *error)
{
	if (!recording->has_info)
		return error_set(error,
				 "%s:%zu: no info column, so no sample can be placed in %s; record "
				 "with call stacks, or give no source to summarise the whole run",
				 recording->path, recording->columns_line, source->path);
	bool names_source = false;
	AUTO_FREE struct hits *hits = find_hits(recording, source, &names_source);
	for (size_t pair = 0; pair < source->count / 2; pair++) {
		if (hits[pair].first_end != NO_ROW) {
			add_pair(region, recording, &hits[pair], trim);
			continue;
		}
		bool has_start = hits[pair].first_start != NO_ROW;
		if (has_start && hits[pair].ended_early)
			return error_set(error,
					 "%s:%zu: this end marker runs before its start marker in "
					 "%s; blocks pair up in the order of the file",
					 source->path, source->blocks[2 * pair + 1].first,
					 recording->path);
		return refuse_missed_marker(recording, source, 2 * pair + has_start, names_source,
					    error);
	}
	sort_rows(region);
	return true;
}

void region_free(struct region *region)
{
	free(region->rows);
	free(region->passes);
}
