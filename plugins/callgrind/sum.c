#include "plugins/callgrind/sum.h"

#include <inttypes.h>

#include "lib/base/file.h"
#include "lib/proc/program.h"
#include "plugins/callgrind/functions.h"

/* A program that reads the clock more often is taken to wait on it, and not just to time itself. */
enum { FEW_CLOCK_READS = 100 };

static bool started_threads(const struct callgrind_file *file)
{
	for (const struct callgrind_context *context = file->contexts; context;
	     context = context->hh.next)
		if (str_starts(context->name, "pthread_create") ||
		    str_starts(context->name, "runtime.newosproc")) /* Go's */
			return true;
	return file->last_thread > 1;
}

static bool ran_launcher(const struct callgrind_file *file)
{
	for (const struct callgrind_context *context = file->contexts; context;
	     context = context->hh.next)
		if (context->object && program_is_launcher(path_base(context->object)))
			return true;
	return false;
}

static const char *why_counts_vary(const struct callgrind_file *file, const char *program)
{
	if (!file->counts_instructions)
		return NULL;
	if (started_threads(file))
		return "starts threads";
	if (file->random_calls)
		return "draws random numbers, as for the seed of a hash table";
	if (file->seeding_calls && file->time_or_pid_calls)
		return "seems to seed its random numbers from the time or its pid";
	if (file->clock_calls + file->time_or_pid_calls > FEW_CLOCK_READS)
		return "keeps reading the clock";
	if (!file->last_thread && program && program_is_static(program))
		return "is static and was started by another, which hides its threads";
	return NULL;
}

/* For a file that came alone. */
static void check_extent(profrun_job *job, struct valgrind_run *run,
			 const struct callgrind_file *file)
{
	if (file->version)
		job->tool(job, "valgrind", file->version);
	if (!file->counts_instructions) {
		job->tool(job, "callgrind format", NULL);
		return;
	}
	valgrind_check_command(job, run, file->command, ran_launcher(file));
	/* Callgrind ends the name of one thread's file with its number, as in "-02". */
	AUTO_FREE char *suffix = xasprintf("-%02" PRIu64, file->last_thread);
	if (!file->lacks_start && !file->lacks_end && file->first_thread <= 1 &&
	    !(file->last_thread && str_ends(run->output, suffix)))
		return;
	run->is_partial = true;
	job->caveat(job, "capture_truncated",
		    "the file holds only one of the run's dumps or threads; run callgrind with "
		    "--combine-dumps=yes, and give the one file that it then writes");
}

/* A child inherited nothing if its counts start at a dump that came just before its own fork. So
 * each such dump vouches for one child. */
static bool claim_dump(struct callgrind_file *files, size_t count, uint64_t start)
{
	for (struct callgrind_file *file = files; file < files + count; file++) {
		struct callgrind_dumps *dumps = &file->dumps;
		for (size_t i = 0; i < dumps->fork_count; i++) {
			if (dumps->forks[i] != start)
				continue;
			dumps->forks[i] = dumps->forks[--dumps->fork_count];
			return true;
		}
	}
	return false;
}

static bool is_whole(const struct valgrind_tree *tree, struct valgrind_image *image,
		     struct callgrind_file *files)
{
	const struct callgrind_file *file = &files[image - tree->images];
	if (tree->count == 1)
		return true;
	if (image->was_replaced ? !file->dumps.ends_at_exec : file->lacks_end)
		return false;
	image->inheritance_unknown =
		image->stem_at_fork && !claim_dump(files, tree->count, file->dumps.start);
	return !image->inheritance_unknown;
}

/* Moves the costs of `more`, which has the same events, into `sum`. */
static void move_costs(struct callgrind_file *sum, struct callgrind_file *more)
{
	memcpy(sum->events, more->events, sizeof sum->events);
	sum->counts_instructions = more->counts_instructions;
	sum->has_calls |= more->has_calls;
	sum->attributed += more->attributed;
	for (size_t event = 0; event < CALLGRIND_EVENT_COUNT; event++)
		sum->totals[event] += more->totals[event];
	struct callgrind_context *context = more->contexts, *next, *same;
	HASH_CLEAR(hh, more->contexts);
	for (; context; context = next) {
		next = context->hh.next;
		unsigned length = context->hh.keylen;
		HASH_FIND(hh, sum->contexts, context->key, length, same);
		if (!same) {
			HASH_ADD_KEYPTR(hh, sum->contexts, context->key, length, context);
			continue;
		}
		for (size_t event = 0; event < CALLGRIND_EVENT_COUNT; event++)
			same->self[event] += context->self[event];
		same->in_calls += context->in_calls;
		free(context);
	}
}

static bool add_files(profrun_job *job, struct valgrind_tree *tree, struct callgrind_file *files,
		      const bool *was_read, struct callgrind_file *sum)
{
	const struct callgrind_file *root = &files[tree->root - tree->images];
	if (tree->count == 1)
		check_extent(job, &tree->run, root);
	profrun_set *profile = callgrind_begin_profile(job, root);
	const char *cause = NULL;
	for (size_t i = 0; i < tree->count; i++) {
		struct valgrind_image *image = &tree->images[i];
		if (!was_read[i] || !is_whole(tree, image, files))
			continue;
		image->figure = (double)files[i].totals[CALLGRIND_MAIN_EVENT];
		if (!cause)
			cause = why_counts_vary(&files[i], image->program);
		valgrind_tree_label(job, profile, tree, image);
		callgrind_write_samples(job, profile, &files[i]);
		move_costs(sum, &files[i]);
	}
	if (cause)
		job->caveat(
			job, "counts_may_vary",
			"the program %s, so its counts are not taken as exact; to compare stored "
			"runs, record each with lane_runs of 6 or more",
			cause);
	return !cause;
}

bool callgrind_sum(profrun_job *job, struct valgrind_tree *tree, struct callgrind_file *sum,
		   bool *repeats, struct error *error)
{
	AUTO_FREE struct callgrind_file *files = xcalloc(tree->count, sizeof *files);
	AUTO_FREE bool *was_read = xcalloc(tree->count, sizeof *was_read);
	size_t root = (size_t)(tree->root - tree->images);
	for (size_t i = 0; i < tree->count; i++)
		was_read[i] = callgrind_file_read(&files[i], tree->images[i].output,
						  i == root ? error : NULL);
	if (was_read[root])
		*repeats = add_files(job, tree, files, was_read, sum);
	for (size_t i = 0; i < tree->count; i++)
		callgrind_file_free(&files[i]);
	return was_read[root];
}
