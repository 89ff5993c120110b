#include "core/view/profile/function_search.h"

#include <fnmatch.h>
#include <string.h>

#include "core/view/screen.h"
#include "core/view/selection.h"

enum likeness { UNLIKE, SIMILAR, BY_GLOB, BY_ENDING, BY_NAME };

char *function_plain_name(const char *name)
{
	static const char *const clones[] = { ".part.",	    ".isra.", ".constprop.",
					      ".lto_priv.", ".llvm.", " [clone",
					      "'" };
	char *plain = display_abbreviate(name, false);
	for (char *tag, *end; (tag = strstr(plain, "[abi:")) && (end = strchr(tag, ']'));)
		memmove(tag, end + 1, strlen(end + 1) + 1);
	for (size_t i = 0; i < COUNT_OF(clones); i++) {
		char *suffix = strstr(plain, clones[i]);
		if (suffix && suffix > plain)
			*suffix = '\0';
	}
	static const char *const endings[] = { ".cold", " const" };
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (str_ends(plain, endings[i]))
			plain[strlen(plain) - strlen(endings[i])] = '\0';
	return plain;
}

static enum likeness likeness_of(const char *name, const char *typed)
{
	AUTO_FREE char *plain = function_plain_name(name);
	if (str_equal(name, typed) || str_equal(plain, typed))
		return BY_NAME;
	if (str_ends(plain, typed) && *typed &&
	    strchr(":. ", plain[strlen(plain) - strlen(typed) - 1]))
		return BY_ENDING;
	if (fnmatch(typed, name, 0) == 0 || fnmatch(typed, plain, 0) == 0)
		return BY_GLOB;
	return strcasestr(plain, typed) || str_nearest(typed, (const char *[]){ plain, NULL })
		       ? SIMILAR
		       : UNLIKE;
}

bool *function_search(const struct profile *profile, const char *typed, struct strlist *similar)
{
	AUTO_FREE enum likeness *of_frame = xcalloc(profile->frame_count + 1, sizeof *of_frame);
	enum likeness best = UNLIKE;
	for (size_t i = 0; i < profile->frame_count; i++) {
		of_frame[i] = likeness_of(profile->frames[i].function, typed);
		AUTO_FREE char *plain = of_frame[i] == SIMILAR
						? function_plain_name(profile->frames[i].function)
						: NULL;
		choices_add(similar, plain);
	}
	/* A frame that no stack has, as after --thread, is no match. */
	for (size_t i = 0; i < profile->stack_count; i++)
		for (size_t j = 0; j < profile->stacks[i].depth; j++)
			if (of_frame[profile->stacks[i].frames[j]] > best)
				best = of_frame[profile->stacks[i].frames[j]];
	if (best <= SIMILAR)
		return NULL;
	bool *is_match = xcalloc(profile->frame_count, sizeof *is_match);
	for (size_t i = 0; i < profile->frame_count; i++)
		is_match[i] = of_frame[i] == best;
	return is_match;
}

bool function_refuse(const char *typed, const struct strlist *similar, const char *where,
		     struct error *error)
{
	if (similar->count)
		return choices_refuse(similar, where, "function", typed, error);
	return error_set(error,
			 "%s: no function matches '%s'; `profrun show RUN --top all` lists those "
			 "that have a cost",
			 where, typed);
}
