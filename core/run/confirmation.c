#include "core/run/confirmation.h"

#include <math.h>

#include "core/compare/side.h"
#include "lib/base/clock.h"
#include "lib/base/units.h"
#include "lib/symbol/elf_file.h"

#define ROUND_LIMIT_NS (10 * NS_PER_S)

void confirmation_list_exact(const struct trial *trial, const char *lane, struct strlist *names)
{
	AUTO_SIDE struct side side = { .record = trial->record,
				       .directory = trial->session->store->directory };
	const struct lane_summary *summary = side_summary(&side, lane);
	bool is_gated = false;
	for (size_t i = 0; summary && i < summary->metrics.count; i++)
		is_gated |= summary->metrics.items[i].exact && summary->metrics.items[i].gated;
	for (size_t i = 0; is_gated && i < summary->metrics.count; i++)
		if (summary->metrics.items[i].exact)
			strlist_add(names, summary->metrics.items[i].name);
}

bool confirmation_is_due(const struct trial *trial, int64_t round_ns)
{
	const struct record *record = trial->record;
	bool bears_repeating = trial->session->catalog->path || record->executions.count;
	return !record->variant && bears_repeating && !(record->gate && !record->gate->count) &&
	       round_ns < ROUND_LIMIT_NS;
}

bool confirmation_depends_on_clock(struct trial *trial)
{
	static const char *const runtimes[] = { "libc.so*",	  "libm.so*",
						"libpthread.so*", "libdl.so*",
						"libstdc++.so*",  "libgcc_s.so*",
						"ld-linux*.so*",  NULL };
	static const char *const ways[] = { "*time*", "*clock*",      "dl*open",
					    "*exec*", "posix_spawn*", "system",
					    "popen",  "syscall",      NULL };
	const char *program = trial_program(trial);
	CLEANUP(elf_file_close) struct elf_file file = { 0 };
	return !program || !elf_file_open(&file, program) ||
	       !elf_file_needs_only(&file, runtimes) || elf_file_imports(&file, ways) ||
	       getenv("LD_PRELOAD") || pairs_get(&trial->launch.env, "LD_PRELOAD");
}

static void report_difference(struct record_capture *capture, const char *metric, double first,
			      double later, const char *consequence)
{
	if (!caveat_find(&capture->caveats, "count_varies"))
		caveat_add(&capture->caveats, "count_varies",
			   "%s was %s in the first execution and %s in a later one, so it is not "
			   "exact, and %s. Fix the program's seeds, and undo in `reset` any work "
			   "that a later execution would skip.",
			   metric, units_format(first, "count").text,
			   units_format(later, "count").text, consequence);
}

static bool are_alike(double first, double later)
{
	return sample_repeats((struct sample){ (double[]){ first, later }, 2 });
}

bool confirmation_holds(struct record_capture *first, const struct record_capture *second,
			const struct strlist *exact)
{
	if (!capture_is_usable(second) || capture_has_failed_execution(second)) {
		caveat_add(
			&first->caveats, "count_unconfirmed",
			"A second execution was to show that the counts repeat, but it failed, so "
			"the figures are the first one's. If the workload cannot run twice, give "
			"it a `reset` that undoes its work.");
		return false;
	}
	EACH(name, *exact) {
		double before = number_map_get(&first->metrics, *name);
		double after = number_map_get(&second->metrics, *name);
		if (are_alike(before, after))
			continue;
		strlist_add(&first->unrepeated, *name);
		report_difference(first, *name, before, after, "the figures are the first one's");
	}
	return !first->unrepeated.count;
}

void confirmation_check_runs(struct record_capture *capture, const struct strlist *exact)
{
	EACH(name, *exact) {
		const struct number_list *runs = number_list_map_find(&capture->metric_runs, *name);
		for (size_t i = 1; runs && i < runs->count; i++)
			if (!are_alike(runs->items[0], runs->items[i]))
				report_difference(capture, *name, runs->items[0], runs->items[i],
						  "its figure is the median");
	}
}
