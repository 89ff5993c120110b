#include "plugins/wss/bounds.h"

#include <math.h>

#include "lib/base/units.h"

/* For each cause, the bytes by which it may make a window wrong; 0 if that is not notable. */
struct errors {
	double file, huge, doubtful; /* too high */
	double unseen, unwritten, hugetlb; /* too low */
	bool is_mostly_unwritten; /* a little of it is usual, and it takes no memory */
};

static double if_notable(double error, double figure)
{
	return wss_is_notable(error, figure) ? error : 0;
}

static struct errors find_errors(const struct samples *samples, const struct sample_sums *sums)
{
	double anonymous = sums->anonymous / sums->count, file = sums->file / sums->count;
	return (struct errors){
		.file = if_notable(file, anonymous + file),
		.huge = (double)samples->transparent_huge_bytes,
		.doubtful = if_notable(sums->doubtful / sums->count, anonymous),
		.unseen = if_notable(sums->unseen / sums->count, anonymous + file),
		.unwritten = if_notable((double)samples->unwritten_bytes, anonymous),
		.hugetlb = (double)samples->hugetlb_bytes,
		.is_mostly_unwritten = (double)samples->unwritten_bytes > anonymous,
	};
}

/* A figure that may be too low is no upper bound. */
static void set_flags(uint32_t *flags, const struct errors *errors, const struct samples *samples)
{
	bool lacks_any = errors->unseen || json_get_bool(samples->totals, "refused");
	bool lacks_data = lacks_any || errors->is_mostly_unwritten || errors->hugetlb;
	uint32_t anonymous = errors->huge || errors->doubtful ? PROFRUN_UPPER_BOUND : 0;
	flags[WSS_ANON] = lacks_data ? PROFRUN_PARTIAL : anonymous;
	flags[WSS_DATA] = errors->file && !lacks_data ? PROFRUN_UPPER_BOUND : flags[WSS_ANON];
	flags[WSS_FILE] = flags[WSS_INSN] = lacks_any ? PROFRUN_PARTIAL : PROFRUN_UPPER_BOUND;
}

static void report_too_high(profrun_job *job, const struct errors *a, const struct errors *b)
{
	if (a->huge || b->huge)
		job->caveat(job, "huge_pages",
			    "up to %s lay in huge pages, each of which counts whole once any of it "
			    "is touched; for small pages, %s",
			    units_format(fmax(a->huge, b->huge), "bytes").text,
			    job->number(job, "huge_pages") ? "set huge_pages: no"
							   : "use method: exact");
	if (a->doubtful || b->doubtful)
		job->caveat(
			job, "shared_pages_approximate",
			"processes touched parts of memory that they share, and the kernel does "
			"not say whether the same parts, so up to %s may count twice; run the "
			"workload with one worker process",
			units_format(fmax(a->doubtful, b->doubtful), "bytes").text);
	if (a->file || b->file)
		job->caveat(
			job, "file_pages_approximate",
			"%s of the data is in mapped files or shared memory, which count too "
			"high when their neighbours are faulted in or other processes use them; "
			"read the wss_anon figures, or use method: exact",
			units_format(fmax(a->file, b->file), "bytes").text);
	job->caveat(job, "code_pages_approximate",
		    "the wss_insn figures are upper bounds, far too high while other programs that "
		    "share a library start and end; use a quiet host, or method: exact");
}

static void report_too_low(profrun_job *job, const struct errors *a, const struct errors *b)
{
	if (a->unseen || b->unseen)
		job->caveat(
			job, "releases_unseen",
			"about %s may have been given back before it could be read, as happens "
			"when a thread ends, or a program is static, makes its own system calls "
			"or is killed; %s",
			units_format(fmax(a->unseen, b->unseen), "bytes").text,
			job->fact(job, "attach_pid") ? "let profrun start the program"
			: job->number(job, "ptrace")
				? "allow ptrace and seccomp filters here, or use method: exact"
				: "set ptrace: yes");
	if (a->unwritten || b->unwritten)
		job->caveat(job, "unwritten_reads_unseen",
			    "the figures leave out reads of up to %s that was never written, which "
			    "takes no memory and keeps no record of use; write it first, or use "
			    "method: exact",
			    units_format(fmax(a->unwritten, b->unwritten), "bytes").text);
	if (a->hugetlb || b->hugetlb)
		job->caveat(
			job, "hugetlb_unseen",
			"the figures leave out %s of hugetlbfs pages, whose use the kernel does "
			"not report; use method: exact",
			units_format(fmax(a->hugetlb, b->hugetlb), "bytes").text);
}

void bounds_report(profrun_job *job, struct wss_summary *summary, const struct samples *windows,
		   const struct samples *footprint)
{
	struct errors of_windows = find_errors(
		windows, windows->window_count ? &windows->window_sums : &windows->pass_sums);
	set_flags(summary->window_flags, &of_windows, windows);
	struct errors of_footprint = { 0 };
	if (footprint) {
		of_footprint = find_errors(footprint, &footprint->pass_sums);
		set_flags(summary->footprint_flags, &of_footprint, footprint);
	}
	report_too_low(job, &of_windows, &of_footprint);
	report_too_high(job, &of_windows, &of_footprint);
}
