#include "plugins/dhat/sites.h"

#include <math.h>

#include "lib/base/text.h"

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

void dhat_write_profile(profrun_job *job, const struct dhat_file *file, const char *name,
			const struct profrun_column *columns)
{
	profrun_set *profile = job->profile(job, name, columns);
	size_t width = 0, truncated = 0, limit = depth_limit(job, file);
	while (columns[width].name)
		width++;
	CLEANUP(valgrind_stack_free) struct valgrind_stack stack = { 0 };
	for (size_t i = 0; i < file->site_count; i++) {
		set_stack(&stack, file, &file->sites[i], limit);
		job->sample(profile, stack.frames, stack.depth, file->sites[i].figures, width);
		truncated += stack.truncated;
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

struct ranked {
	int64_t weight;
	const struct dhat_site *site;
};

static int heaviest_first(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;
	if (a->weight != b->weight)
		return a->weight < b->weight ? 1 : -1;
	return (a->site > b->site) - (a->site < b->site);
}

static void write_row(profrun_job *job, profrun_set *table, const struct dhat_file *file,
		      const struct dhat_site *site, double finding)
{
	CLEANUP(valgrind_stack_free) struct valgrind_stack stack = { 0 };
	set_stack(&stack, file, site, SIZE_MAX);
	AUTO_FREE char *label = valgrind_frame_label(&stack.frames[0]);
	AUTO_FREE char *caller = stack.depth > 1 ? valgrind_frame_label(&stack.frames[1]) : NULL;
	const struct profrun_cell cells[] = { { label },
					      { caller ? caller : "" },
					      { .whole = (uint64_t)site->figures[DHAT_BLOCKS] },
					      { .whole = (uint64_t)site->figures[DHAT_BYTES] },
					      { .number = finding } };
	job->row(table, cells, COUNT_OF(cells));
}

static void write_waste_table(profrun_job *job, const struct dhat_file *file,
			      const struct waste *waste)
{
	AUTO_FREE struct ranked *found = xcalloc(file->site_count + 1, sizeof *found);
	size_t count = 0;
	for (size_t i = 0; i < file->site_count; i++) {
		const struct dhat_site *site = &file->sites[i];
		if (!isnan(waste->judge(file, site->figures)))
			found[count++] = (struct ranked){ site->figures[waste->rank_by], site };
	}
	qsort(found, count, sizeof *found, heaviest_first);

	const struct profrun_column columns[] = { { "site" },
						  { "caller" },
						  { "allocations", "count", PROFRUN_LOWER },
						  { "allocated_bytes", "bytes", PROFRUN_LOWER },
						  waste->column,
						  { NULL } };
	profrun_set *table = job->table(job, waste->table, columns);
	for (size_t i = 0; i < count && i < (size_t)job->number(job, "top"); i++)
		write_row(job, table, file, found[i].site,
			  waste->judge(file, found[i].site->figures));
}

void dhat_write_waste_tables(profrun_job *job, const struct dhat_file *file)
{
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
		write_waste_table(job, file, &short_lived);
	if (file->has_accesses) {
		write_waste_table(job, file, &never_read);
		write_waste_table(job, file, &barely_used);
	}
}
