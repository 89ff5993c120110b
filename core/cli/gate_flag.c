#include "core/cli/gate_flag.h"

#include "core/record/value.h"

const struct strlist *gate_flag_read(const struct cli_args *args, struct strlist *names,
				     struct error *error)
{
	AUTO_STRLIST struct strlist given = { 0 };
	cli_values(args, "gate", &given);
	EACH(value, given)
		strlist_add_split(names, *value, ',');
	bool is_none = strlist_contains(names, "none");
	if (given.count && (!names->count || (is_none && names->count > 1)))
		error_format(error, "--gate: give metrics with commas between them, or none alone");
	if (is_none)
		strlist_free(names);
	return given.count ? names : NULL;
}
