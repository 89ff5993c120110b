#include "core/cli/source_flags.h"

#include <string.h>

#include "core/process/tool.h"
#include "lib/base/file.h"

const struct cli_flag source_flags[] = {
	{ "source-map", 0, "OLD=NEW",
	  "sources built under OLD are now under NEW; may be repeated" },
	{ "force", 0, NULL, "show a source file even if it has changed since the run" },
	{ NULL },
};

/* From the repository of the run's catalog if that is still there, or else from the current one. */
static char *read_from_commit(const struct run_info *run, const char *commit, const char *path)
{
	if (commit[strspn(commit, "0123456789abcdef")])
		return NULL;
	AUTO_FREE char *folder = run->catalog_path ? path_directory(run->catalog_path) : NULL;
	AUTO_FREE char *object = xasprintf("%s:%s", commit, path);
	return tool_output((const char *[]){ "git", "cat-file", "blob", object, NULL },
			   folder && file_is_directory(folder) ? folder : NULL, NULL);
}

bool source_flags_read(const struct cli_args *args, struct source_search *search,
		       struct error *error)
{
	search->force = cli_has(args, "force");
	search->read_from_commit = read_from_commit;
	AUTO_STRLIST struct strlist typed = { 0 };
	cli_values(args, "source-map", &typed);
	EACH(mapping, typed) {
		char *equals = strchr(*mapping, '=');
		if (!equals || equals == *mapping || !equals[1])
			return error_set(error,
					 "--source-map: '%s' is not OLD=NEW, as in /build/app=.",
					 *mapping);
		*equals = '\0';
		pairs_set(&search->mappings, *mapping, equals + 1);
	}
	return true;
}
