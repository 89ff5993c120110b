#include "plugins/wss/marked.h"

#include <profrun/mark.h>
#include <string.h>

#include "lib/base/file.h"

enum { PROGRAM_SIZE_LIMIT = 1 << 30 };

void marked_preload(profrun_job *job, const char *library)
{
	if (job->fact(job, "foreign_binary"))
		return;
	job->preload(job, job->find(job, library));
	job->env(job, PROFRUN_MARK_VARIABLE, "1");
	if (job->option(job, "region"))
		job->env(job, WSS_REGION_VARIABLE, "%s", job->option(job, "region"));
}

static bool has_unseen_marks(profrun_job *job)
{
	AUTO_TEXT struct text program = { 0 };
	return job->fact(job, "static_binary") && job->fact(job, "program") &&
	       file_read(job->fact(job, "program"), PROGRAM_SIZE_LIMIT, &program, NULL) &&
	       memmem(program.data, program.length, PROFRUN_MARK_SYMBOL,
		      sizeof PROFRUN_MARK_SYMBOL);
}

static enum profrun_state report_whole_run(profrun_job *job, struct wss_summary *summary)
{
	if (has_unseen_marks(job))
		job->caveat(job, "static_binary",
			    "the program has marks, but those of a static binary reach no lane, so "
			    "the figures are those of the whole run; link it dynamically");
	pairs_set(&summary->method, "region", "the whole run");
	if (!job->option(job, "region"))
		return PROFRUN_OK;
	job->caveat(job, "region_not_reached",
		    "the program never reached PROFRUN_REGION_BEGIN(\"%s\"); check the name, and "
		    "that it is linked dynamically and built without PROFRUN_NO_MARKS",
		    job->option(job, "region"));
	return PROFRUN_TOOL_FAILED;
}

enum profrun_state marked_report(profrun_job *job, struct wss_summary *summary, size_t passes,
				 bool is_unended)
{
	if (!passes)
		return report_whole_run(job, summary);
	AUTO_FREE char *label =
		xasprintf("between the marks, %zu %s", passes, passes == 1 ? "pass" : "passes");
	pairs_set(&summary->method, "region", label);
	if (is_unended)
		job->caveat(job, "region_not_ended",
			    "the program ended inside its region, so the figures include its "
			    "tear-down; give each PROFRUN_REGION_BEGIN its PROFRUN_REGION_END");
	return PROFRUN_OK;
}

void marked_report_short(profrun_job *job, const char *window_option)
{
	job->caveat(job, "shorter_than_window",
		    "what was measured is shorter than one window, so each figure is its whole "
		    "footprint; for a series, make it longer or shorten `%s`",
		    window_option);
}
