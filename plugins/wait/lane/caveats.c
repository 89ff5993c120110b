#include "lib/base/text.h"
#include "lib/perfevent/denial.h"
#include "lib/perfevent/event.h"
#include "plugins/wait/lane/results.h"

/* Parts of the critical path. */
struct gaps {
	double unexplained, unsampled, unseen, cut;
};

static struct gaps find_gaps(const struct walk *walk)
{
	struct gaps gaps = { 0 };
	double wall_ns = walk->end - walk->start;
	for (const struct entry *entry = walk->path.entries; entry; entry = entry->hh.next) {
		gaps.unexplained += entry->unexplained_ns / wall_ns;
		if (entry->key.activity == ACTIVITY_RUNNING && !entry->key.stack)
			gaps.unsampled += entry->ns / wall_ns;
		if (entry->key.activity == ACTIVITY_BLOCKED && !entry->key.stack)
			gaps.unseen += (entry->ns - entry->unexplained_ns) / wall_ns;
		if (walk->log->stacks[entry->key.stack].is_cut)
			gaps.cut += entry->ns / wall_ns;
	}
	return gaps;
}

static void tell_of_polling(profrun_job *job, const struct log_totals *totals)
{
	double polled = (double)totals->polled_ns / (totals->end - totals->start);
	int failure = totals->has_events ? 0 : perfevent_probe(NULL);
	if (failure) {
		AUTO_FREE char *why = perfevent_explain(failure, perfevent_policy());
		job->caveat(
			job, "states_polled",
			"Threads were polled through /proc, so waits and processes shorter than a "
			"tick are not seen one by one. %s",
			why);
	} else if (totals->has_events && polled > 0.1 &&
		   str_equal(job->option(job, "switches"), "auto")) {
		job->caveat(
			job, "states_polled",
			"For %.0f%% of the time the workload switched threads too often for each "
			"switch to be recorded cheaply, so its waits were sampled. Set the option "
			"`switches` to always to record them all, which slows it down.",
			polled < 1 ? 100 * polled : 100);
	}
}

static void tell_of_unexplained(profrun_job *job, const struct log_totals *totals, double part)
{
	const char *remedy =
		"Run as root, outside a container, to learn each waker from the kernel.";
	if (totals->polled_ns > (totals->end - totals->start) / 10 && totals->has_events)
		remedy = "Set the option `switches` to always.";
	else if (totals->has_wakings)
		remedy = "The profile `wall` shows what the other threads did meanwhile.";
	job->caveat(job, "unexplained_waits",
		    "%.0f%% of the critical path is in waits whose waker is not known, so the path "
		    "stays with the waiter there. %s",
		    100 * part, remedy);
}

void caveats_write(profrun_job *job, const struct walk *walk)
{
	const struct log_totals *totals = &walk->log->totals;
	struct gaps gaps = find_gaps(walk);
	tell_of_polling(job, totals);
	if (totals->hidden_probes > totals->probes / 10)
		job->caveat(
			job, "stacks_denied",
			"Some waits have no stack or cause, because this user may not read their "
			"process: it is setuid or not dumpable, or kernel.yama.ptrace_scope allows "
			"only its ancestors. Run as root, or let profrun start the program.");
	else if (gaps.unexplained > 0.05)
		tell_of_unexplained(job, totals, gaps.unexplained);
	else if (gaps.unseen > 0.1)
		job->caveat(job, "waits_unseen",
			    "%.0f%% of the critical path is in waits that ended before their "
			    "stacks could be read. More are caught when a CPU is free for the "
			    "lane's supervisor.",
			    100 * gaps.unseen);
	if (gaps.unsampled > 0.1)
		job->caveat(job, "time_unsampled",
			    "%.0f%% of the critical path is running time with no stack: it was %s",
			    100 * gaps.unsampled,
			    !totals->has_events
				    ? "in static or short-lived programs, which only perf "
				      "events can sample."
			    : totals->has_kernel_samples
				    ? "in threads too short to be sampled. Raise the option "
				      "`frequency`."
				    : "in the kernel, which this user may not sample. Run as root, "
				      "or set kernel.perf_event_paranoid to 1.");
	if (gaps.cut > 0.05)
		job->caveat(
			job, "truncated_stacks",
			"%.0f%% of the critical path has stacks that lack their outer callers. The "
			"wait ended while it was being read, or the stack leads through generated "
			"code or a frame of variable size that needs the frame pointer. For the "
			"last, build with -fomit-frame-pointer and without alloca.",
			100 * gaps.cut);
}
