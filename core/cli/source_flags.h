/* The options that say where source files are, for every command that shows them. */
#ifndef CORE_CLI_SOURCE_FLAGS_H
#define CORE_CLI_SOURCE_FLAGS_H

#include "core/cli/cli.h"
#include "core/view/source/source_text.h"

extern const struct cli_flag source_flags[];

bool source_flags_read(const struct cli_args *args, struct source_search *search,
		       struct error *error);

static inline void cleanup_source_search(struct source_search *search)
{
	pairs_free(&search->mappings);
}
#define AUTO_SOURCE_SEARCH CLEANUP(cleanup_source_search)

#endif
