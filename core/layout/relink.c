#include "core/layout/relink.h"

#include <string.h>

#include "core/layout/padding.h"
#include "core/process/tool.h"
#include "lib/base/file.h"

/* The first padding moves everything within a page. The others move the inputs against each other,
 * and are small and few enough to leave the code about as dense as it was. */
enum { FIRST_PADDING_BYTES = 4096, PADDING_BYTES = 256, PADDING_LIMIT = 64 };

#define RESOLUTION_OPTION "-plugin-opt=-fresolution="

static size_t random_size(struct random *random, size_t most)
{
	return PADDING_ALIGNMENT * (1 + random_below(random, most / PADDING_ALIGNMENT));
}

static bool pad_before(size_t input, const struct link *link, const char *original,
		       struct random *random, const char *folder, struct strlist *argv,
		       struct error *error)
{
	if (!random || (input && random_below(random, link->inputs.count) >= PADDING_LIMIT))
		return true;
	size_t sizes[PADDING_PARTS];
	for (size_t i = 0; i < PADDING_PARTS; i++)
		sizes[i] = random_size(random, input || i ? PADDING_BYTES : FIRST_PADDING_BYTES);
	AUTO_FREE char *path = xasprintf("%s/padding%zu.o", folder, input);
	return padding_write(path, original, sizes, argv, error);
}

char *relink(const struct link *link, const char *original, struct random *random,
	     const char *folder, struct error *error)
{
	AUTO_FREE char *output = path_join(folder, path_base(link->output));
	AUTO_STRLIST struct strlist argv = { 0 };
	strlist_add(&argv, "env");
	strlist_add_all(&argv, strlist_words(&link->environment));
	for (size_t i = 0, input = 0; i < link->argv.count; i++) {
		const char *word = link->argv.items[i];
		bool is_input =
			input < link->inputs.count && str_equal(word, link->inputs.items[input]);
		if (is_input && !pad_before(input++, link, original, random, folder, &argv, error))
			return NULL;
		if (str_starts(word, RESOLUTION_OPTION))
			strlist_add_owned(&argv, xasprintf(RESOLUTION_OPTION "%s/lto.res", folder));
		else
			strlist_add(&argv, word);
	}
	strlist_add_all(&argv, (const char *[]){ "-o", output, NULL });
	AUTO_FREE char *said = tool_output(
		strlist_words(&argv), file_is_directory(link->cwd) ? link->cwd : folder, error);
	if (!said && str_starts(error->message, "env "))
		error_format(error, "the linker%s", error->message + strlen("env"));
	return said ? STEAL(output) : NULL;
}
