#include "lib/valgrind/peak.h"

#include <math.h>

/* A small shell is no part of the peak, which it would hide if the program's were smaller still. */
static bool launchers_count(const struct valgrind_tree *tree, const double *peaks,
			    double launcher_bytes)
{
	bool has_program = false;
	for (size_t i = 0; i < tree->count; i++) {
		if (tree->images[i].is_launcher && peaks[i] > launcher_bytes)
			return true;
		has_program |= !tree->images[i].is_launcher;
	}
	return !has_program;
}

struct valgrind_peak valgrind_find_peak(profrun_job *job, const struct valgrind_tree *tree,
					const double *peaks, double launcher_bytes)
{
	bool with_launchers = launchers_count(tree, peaks, launcher_bytes);
	struct valgrind_peak peak = { (size_t)(tree->root - tree->images) };
	const struct valgrind_process *last = NULL;
	size_t processes = 0;
	double most = -1;
	for (size_t i = 0; i < tree->count; i++) {
		const struct valgrind_image *image = &tree->images[i];
		if (image->is_launcher && !with_launchers)
			continue;
		if (peaks[i] > most) {
			most = peaks[i];
			peak.image = i;
		}
		if (peaks[i] > 0 && image->process != last) {
			last = image->process;
			processes++;
		}
	}
	peak.is_partial = processes > 1;
	if (peak.is_partial)
		job->caveat(job, "peak_of_one_process",
			    "%zu processes have a heap, and peak_bytes is only the largest one's, "
			    "since valgrind cannot see what they held at once; for that, use the "
			    "memory lane",
			    processes);
	return peak;
}
