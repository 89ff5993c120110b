#include "plugins/dhat/sites.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "lib/base/file.h"
#include "lib/heap/site.h"

enum { VALGRIND_DEFAULT_DEPTH = 12 };
/* A block is barely used below this many reads, and as many writes, for each of its bytes. */
#define BARELY_USED 0.4

static void set_stack(struct valgrind_stack *stack, const struct dhat_file *file,
		      const struct dhat_site *site, size_t limit)
{
	const uint32_t *indexes = site->depth ? file->indexes + site->first_index : NULL;
	valgrind_stack_set(stack, file->frames, indexes, site->depth, limit);
}

static size_t depth_limit(profrun_job *job, const struct dhat_file *file)
{
	if (!job->fact(job, "offline"))
		return (size_t)job->number(job, "depth");
	/* The crate trims its stacks at both ends, so none of them reaches a root. */
	return file->from_rust ? SIZE_MAX : VALGRIND_DEFAULT_DEPTH;
}

static bool is_empty(const struct dhat_site *site, size_t width)
{
	while (width && !site->figures[width - 1])
		width--;
	return !width;
}

void dhat_write_profile(profrun_job *job, const struct valgrind_tree *tree,
			const struct dhat_file *files, const char *name,
			const struct profrun_column *columns)
{
	profrun_set *profile = job->profile(job, name, columns);
	size_t width = 0, truncated = 0;
	while (columns[width].name)
		width++;
	CLEANUP(valgrind_stack_free) struct valgrind_stack stack = { 0 };
	for (const struct dhat_file *file = files; file < files + tree->count; file++) {
		size_t limit = depth_limit(job, file);
		valgrind_tree_label(job, profile, tree, &tree->images[file - files]);
		for (size_t i = 0; i < file->site_count; i++) {
			if (is_empty(&file->sites[i], width))
				continue;
			set_stack(&stack, file, &file->sites[i], limit);
			job->sample(profile, stack.frames, stack.depth, file->sites[i].figures,
				    width);
			truncated += stack.truncated;
		}
	}
	valgrind_report_truncation(job, truncated, "valgrind's --num-callers");
}

struct waste {
	const char *table;
	struct profrun_column column;
	enum dhat_figure rank_by;
	/* The figure for that column, or NaN if the site does not belong in the table. */
	double (*judge)(const struct dhat_file *file, const int64_t *figures);
};

static double short_lifetime(const struct dhat_file *file, const int64_t *figures)
{
	double mean = figures[DHAT_BLOCKS]
			      ? (double)figures[DHAT_LIFETIMES] / (double)figures[DHAT_BLOCKS]
			      : NAN;
	return mean <= file->short_lifetime ? mean : NAN;
}

static double written_in_vain(const struct dhat_file *file, const int64_t *figures)
{
	return figures[DHAT_BYTES] && !figures[DHAT_READ_BYTES]
		       ? (double)figures[DHAT_WRITTEN_BYTES]
		       : NAN;
}

static double slight_use(const struct dhat_file *file, const int64_t *figures)
{
	if (!figures[DHAT_BYTES] || !figures[DHAT_READ_BYTES])
		return NAN;
	double use = fmax((double)figures[DHAT_READ_BYTES], (double)figures[DHAT_WRITTEN_BYTES]) /
		     (double)figures[DHAT_BYTES];
	return use < BARELY_USED ? use : NAN;
}

struct place {
	const char *function, *file;
	uint32_t line;
};

/* A row is the stacks of one site and caller, which differ in the standard library or further out.
 */
struct stack {
	struct place site, caller;
	const int64_t *figures;
};

struct row {
	const struct stack *first, *end;
	double weight;
};

static int compare_places(const struct place *a, const struct place *b)
{
	int order = strcmp(a->function, b->function);
	if (!order)
		order = strcmp(a->file ? a->file : "", b->file ? b->file : "");
	return order ? order : (a->line > b->line) - (a->line < b->line);
}

static int by_place(const void *left, const void *right)
{
	const struct stack *a = left, *b = right;
	int order = compare_places(&a->site, &b->site);
	return order ? order : compare_places(&a->caller, &b->caller);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	if (a->weight != b->weight)
		return a->weight < b->weight ? 1 : -1;
	return (a->first > b->first) - (a->first < b->first);
}

/* Of the first of the user's frames from `*next` on, which moves past it. */
static struct place take_place(const struct valgrind_stack *stack, size_t *next)
{
	if (*next == stack->depth)
		return (struct place){ "" };
	*next += heap_site_index(stack->frames + *next, stack->depth - *next);
	const struct profrun_frame *frame = &stack->frames[(*next)++];
	return (struct place){ frame->function, frame->file, frame->line };
}

static struct stack place_stack(const struct dhat_file *file, const struct dhat_site *site)
{
	CLEANUP(valgrind_stack_free) struct valgrind_stack frames = { 0 };
	set_stack(&frames, file, site, SIZE_MAX);
	size_t next = 0;
	struct stack stack = { .site = take_place(&frames, &next), .figures = site->figures };
	stack.caller = take_place(&frames, &next);
	return stack;
}

static char *describe(const struct place *place)
{
	if (!place->file)
		return xstrdup(place->function);
	return xasprintf("%s (%s:%" PRIu32 ")", place->function, path_base(place->file),
			 place->line);
}

static void write_row(profrun_job *job, profrun_set *table, const struct dhat_file *file,
		      const struct waste *waste, const struct row *row)
{
	int64_t sums[DHAT_FIGURE_COUNT] = { 0 };
	for (const struct stack *stack = row->first; stack < row->end; stack++)
		for (size_t i = 0; i < DHAT_FIGURE_COUNT; i++)
			if (__builtin_add_overflow(sums[i], stack->figures[i], &sums[i]))
				sums[i] = INT64_MAX;
	AUTO_FREE char *site = describe(&row->first->site);
	AUTO_FREE char *caller = describe(&row->first->caller);
	const struct profrun_cell cells[] = { { site },
					      { caller },
					      { .whole = (uint64_t)sums[DHAT_BLOCKS] },
					      { .whole = (uint64_t)sums[DHAT_BYTES] },
					      { .number = waste->judge(file, sums) } };
	job->row(table, cells, COUNT_OF(cells));
}

static void write_waste_table(profrun_job *job, const struct valgrind_tree *tree,
			      const struct dhat_file *files, const struct waste *waste)
{
	const struct profrun_column columns[] = { { "site" },
						  { "caller" },
						  { "allocations", "count", PROFRUN_LOWER },
						  { "allocated_bytes", "bytes", PROFRUN_LOWER },
						  waste->column,
						  { NULL } };
	profrun_set *table = job->table(job, waste->table, columns);
	AUTO_FREE struct stack *stacks = NULL;
	size_t count = 0, row_count = 0;
	for (const struct dhat_file *file = files; file < files + tree->count; file++)
		for (size_t i = 0; i < file->site_count; i++)
			if (!isnan(waste->judge(file, file->sites[i].figures)))
				*ARRAY_ADD(stacks, count) = place_stack(file, &file->sites[i]);
	if (!stacks)
		return;
	qsort(stacks, count, sizeof *stacks, by_place);
	AUTO_FREE struct row *rows = xcalloc(count, sizeof *rows);
	for (const struct stack *stack = stacks; stack < stacks + count; stack++) {
		if (!row_count || by_place(stack - 1, stack) != 0)
			rows[row_count++].first = stack;
		rows[row_count - 1].end = stack + 1;
		rows[row_count - 1].weight += (double)stack->figures[waste->rank_by];
	}
	qsort(rows, row_count, sizeof *rows, heaviest_first);
	for (size_t i = 0; i < row_count && i < (size_t)job->number(job, "top"); i++)
		write_row(job, table, &files[tree->root - tree->images], waste, &rows[i]);
}

void dhat_write_waste_tables(profrun_job *job, const struct valgrind_tree *tree,
			     const struct dhat_file *files)
{
	const struct dhat_file *file = &files[tree->root - tree->images];
	const char *unit = file->time_unit && *file->time_unit ? file->time_unit : "count";
	const struct waste short_lived = {
		"short_lived", { "mean_lifetime", unit }, DHAT_BLOCKS, short_lifetime
	};
	static const struct waste never_read = {
		"never_read", { "written_bytes", "bytes" }, DHAT_BYTES, written_in_vain
	};
	static const struct waste barely_used = {
		"barely_used", { "used", "ratio" }, DHAT_BYTES, slight_use
	};
	if (file->has_lifetimes)
		write_waste_table(job, tree, files, &short_lived);
	if (file->has_accesses) {
		write_waste_table(job, tree, files, &never_read);
		write_waste_table(job, tree, files, &barely_used);
	}
}
