/* "root;...;leaf VALUE", a line for each stack: what flamegraph.pl and its many heirs read. */
#include <inttypes.h>
#include <string.h>

#include "core/view/export/export.h"
#include "core/view/profile/rooted_stacks.h"

/* The format has no escapes, so a ';', as in Rust's [u8; 4], has to become something else. */
static char *folded_name(const char *function)
{
	char *name = str_printable(*function ? function : STACK_UNKNOWN);
	for (char *at = name; (at = strchr(at, ';'));)
		*at = ':';
	/* Readers take "job 7 40" for job's values in two profiles. */
	char *space = strrchr(name, ' ');
	if (space && !space[1 + strspn(space + 1, "0123456789.")])
		*space = '_';
	return name;
}

bool export_folded(FILE *out, const struct chosen_profile *chosen, struct error *error)
{
	const struct profile *profile = chosen->profile;
	AUTO_STRLIST struct strlist names = { 0 };
	for (size_t i = 0; i < stacks_frame_count(profile); i++)
		strlist_add_owned(&names, folded_name(stacks_frame(profile, i)->function));

	AUTO_FREE struct folded_stack *folded = stacks_fold(profile, chosen->column);
	for (const struct folded_stack *line = folded; line->stack; line++) {
		for (size_t level = 0; level < stack_height(line->stack); level++) {
			if (level)
				fputc(';', out);
			fputs(strlist_words(
				      &names)[stack_frame_number(profile, line->stack, level)],
			      out);
		}
		fprintf(out, " %" PRId64 "\n", line->value);
	}
	return true;
}
