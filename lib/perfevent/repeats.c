#include "lib/perfevent/repeats.h"

#include "lib/base/clock.h"
#include "lib/base/units.h"

/* Far more than a busy host adds to an execution. */
enum { LEAST_RATIO = 4 };
#define LEAST_DIFFERENCE_NS (50.0 * NS_PER_MS)

bool repeats_skip_work(profrun_job *job, double first_ns, double all_ns, size_t count)
{
	if (count < 2 || job->fact(job, "plain.wall_ns"))
		return false;
	double later_ns = (all_ns - first_ns) / (double)(count - 1);
	if (!(first_ns > LEAST_RATIO * later_ns && first_ns - later_ns > LEAST_DIFFERENCE_NS))
		return false;
	job->caveat(
		job, "repeats_differ",
		"The first execution used %s of CPU time and the later ones %s, so the figures "
		"are the first one's alone. To repeat its work, undo that in `reset`. To measure "
		"the later ones, set `runs` to 1 or more.",
		units_format(first_ns, "ns").text, units_format(later_ns, "ns").text);
	return true;
}
