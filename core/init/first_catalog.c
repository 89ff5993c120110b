#include "core/init/first_catalog.h"

#include <ctype.h>
#include <string.h>

#include "lib/base/file.h"

static bool is_plain(const char *word, const char *signs)
{
	for (const char *at = word; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr(signs, *at))
			return false;
	return *word && !str_equal(word, "-") && !key_equal(word, "null");
}

/* `signs` are those that may stand without quotes at this place. */
static void add_scalar(struct text *yaml, const char *word, const char *signs)
{
	if (is_plain(word, signs)) {
		text_add(yaml, word);
		return;
	}
	text_add(yaml, "\"");
	for (const char *at = word; *at; at++) {
		if (iscntrl((unsigned char)*at))
			text_addf(yaml, *at == '\n' ? "\\n" : "\\x%02x", *at);
		else
			text_addf(yaml, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
	}
	text_add(yaml, "\"");
}

static void add_list(struct text *yaml, const char *key, const char *const *words)
{
	text_addf(yaml, "    %s: [", key);
	for (const char *const *word = words; *word; word++) {
		text_add(yaml, word == words ? "" : ", ");
		add_scalar(yaml, *word, "_./=+-");
	}
	text_add(yaml, "]\n");
}

static void add_build(struct text *yaml, const struct project *project)
{
	if (!project->tool) {
		text_add(yaml, "    # Runs once before the workload, and is not timed. Build the "
			       "program here.\n"
			       "    # setup: make\n");
		return;
	}
	text_add(yaml, "    # Runs once, and is not timed. Profiles need optimised code with debug "
		       "information.\n"
		       "    setup: ");
	add_scalar(yaml, project->build, "_./=+- &");
	text_add(yaml, "\n");
}

char *first_catalog_text(const struct project *project, const struct strlist *command,
			 const struct strlist *lanes, struct error *error)
{
	const char *guess[] = { project->program ? project->program : PLACEHOLDER_PROGRAM, NULL };
	const char *const *words = command->count ? strlist_words(command) : guess;
	AUTO_TEXT struct text yaml = { 0 };
	text_add(&yaml, "# Measure with `profrun`, or compare with the last commit: `profrun "
			"--against HEAD`.\n"
			"# `man profrun-catalog` explains every key.\n"
			"workloads:\n"
			"  - name: ");
	add_scalar(&yaml, *path_base(words[0]) ? path_base(words[0]) : "main", "_.+-");
	text_add(&yaml, "\n");
	add_build(&yaml, project);
	text_add(&yaml, command->count ? "    # What is measured. No shell runs it; for pipes, use "
					 "`shell:` instead.\n"
				       : "    # What is measured. Add arguments that give it "
					 "typical work to do.\n");
	add_list(&yaml, "command", words);
	text_add(&yaml,
		 "    # Each lane profiles the command once more. `profrun lanes` lists them.\n");
	add_list(&yaml, "lanes", strlist_words(lanes));
	text_add(&yaml, "    # A run exits with status 3 if it breaks a budget.\n"
			"    # budgets: {wall_ns: 2s, max_rss_bytes: 64MiB}\n");

	AUTO_STRLIST struct strlist lines = { 0 };
	strlist_add_split(&lines, yaml.data, '\n');
	for (size_t i = 0; i < lines.count; i++) {
		AUTO_FREE char *printable = str_printable(lines.items[i]);
		if (!str_equal(printable, lines.items[i])) {
			error_format(error, "a catalog holds only UTF-8 text, and this is not: %s",
				     printable);
			return NULL;
		}
	}
	return text_take(&yaml);
}
