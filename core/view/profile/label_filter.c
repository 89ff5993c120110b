#include "core/view/profile/label_filter.h"

#include <fnmatch.h>

#include "core/view/selection.h"

void label_choices_free(struct label_choices *choices)
{
	strlist_free(&choices->processes);
	strlist_free(&choices->threads);
}

bool label_filter_is_set(const struct label_filter *filter)
{
	return filter->process || filter->thread;
}

static bool matches(const char *pattern, const char *label)
{
	return !pattern ||
	       (label && (str_equal(pattern, label) || fnmatch(pattern, label, 0) == 0));
}

bool label_filter_matches(const struct label_filter *filter, const char *process,
			  const char *thread, struct label_choices *choices)
{
	choices_add(&choices->processes, process);
	if (!matches(filter->process, process))
		return false;
	choices->process_found = true;
	choices_add(&choices->threads, thread);
	return matches(filter->thread, thread);
}

bool label_filter_apply(const struct label_filter *filter, struct profile *profile,
			struct label_choices *choices)
{
	if (!label_filter_is_set(filter))
		return true;
	size_t kept = 0;
	for (size_t i = 0; i < profile->stack_count; i++) {
		struct pairs *labels = &profile->stacks[i].labels;
		if (label_filter_matches(filter, pairs_get(labels, "process"),
					 pairs_get(labels, "thread"), choices))
			profile->stacks[kept++] = profile->stacks[i];
		else
			pairs_free(labels);
	}
	profile->stack_count = kept;
	return kept > 0;
}

bool label_filter_refuse(const struct label_filter *filter, const struct label_choices *choices,
			 const char *where, struct error *error)
{
	bool of_process = !filter->thread || (filter->process && !choices->process_found);
	const struct strlist *names = of_process ? &choices->processes : &choices->threads;
	const char *kind = of_process ? "process" : "thread";
	if (names->count == 0)
		return error_set(error, "%s: --%s: these results do not say which %s they are from",
				 where, kind, kind);
	return choices_refuse(names, where, kind, of_process ? filter->process : filter->thread,
			      error);
}

char *label_filter_words(const struct label_filter *filter)
{
	struct text words = { 0 };
	if (filter->process)
		text_addf(&words, ", process %s", filter->process);
	if (filter->thread)
		text_addf(&words, ", thread %s", filter->thread);
	return text_take(&words);
}
