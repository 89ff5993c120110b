#include "core/lane/module_caveats.h"

#include "core/lane/frames.h"

static void caveat_on_modules(struct job *job, const char *kind, const struct strlist *modules,
			      const char *what_and_remedy)
{
	if (!modules->count)
		return;
	AUTO_FREE char *others = xasprintf(" and %zu more", modules->count - 1);
	AUTO_FREE char *message =
		xasprintf("functions in %s%s are shown as offsets: %s", modules->items[0],
			  modules->count > 1 ? others : "", what_and_remedy);
	job_record(job, CHANGE_CAVEAT, kind, message, 0);
}

static void caveat_on_names(struct job *job)
{
	const struct pairs *problems = frames_debug_problems(job->frames);
	if (problems->count) {
		AUTO_FREE char *others = xasprintf(" (and of %zu more)", problems->count - 1);
		AUTO_FREE char *message = xasprintf(
			"lines or inlined functions are missing, because the debug information of "
			"%s%s cannot be read: %s",
			problems->items[0].name, problems->count > 1 ? others : "",
			problems->items[0].value);
		job_record(job, CHANGE_CAVEAT, "debug_info_unreadable", message, 0);
	}
	if (frames_mangled_name(job->frames)) {
		AUTO_FREE char *message = xasprintf(
			"C++ and Rust names such as %.60s stay mangled, and so are not "
			"recognised as the standard library's: build profrun with libiberty",
			frames_mangled_name(job->frames));
		job_record(job, CHANGE_CAVEAT, "names_mangled", message, 0);
	}
}

void module_caveats_record(struct job *job, const struct strlist *stripped)
{
	caveat_on_modules(
		job, "module_replaced", frames_replaced_modules(job->frames),
		"the file has changed since it ran. Restore that build, or profile again");
	caveat_on_modules(
		job, "module_unreadable", frames_unreadable_modules(job->frames),
		"the file is gone or cannot be read. Keep it in place until profrun ends");
	caveat_on_modules(job, "no_symbols", stripped,
			  "the file is stripped. Build it with -g, install its debug symbols, or "
			  "set PROFRUN_DEBUGINFOD=1");
	caveat_on_names(job);
}
