#include "core/git/commits.h"

#include <string.h>

#include "core/git/git.h"
#include "lib/base/intern.h"
#include "lib/base/text.h"

/* Takes over what GIT gave. */
static void add_pieces(struct strlist *list, char *output, char separator)
{
	strlist_add_split(list, output ? output : "", separator);
	free(output);
}

/* With GIT_INDEX_FILE set, a checkout elsewhere would overwrite the user's index. */
static void forget_repository(void)
{
	static const char *const names[] = { "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE",
					     "GIT_COMMON_DIR", "GIT_PREFIX" };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		unsetenv(names[i]);
}

char *commit_resolve(const char *folder, const char *revision, struct error *error)
{
	forget_repository();
	AUTO_FREE char *peeled = xasprintf("%s^{commit}", revision);
	AUTO_FREE char *commit =
		GIT(folder, NULL, "rev-parse", "--verify", "--end-of-options", peeled);
	if (commit && commit[0] != '^')
		return STEAL(commit);
	AUTO_FREE char *top = GIT(folder, error, "rev-parse", "--show-toplevel");
	if (top)
		error_format(error,
			     "there is no commit '%s' in %s; if the clone is shallow, as in many "
			     "CI jobs, fetch it first",
			     revision, top);
	else
		error_format(error, "%s must be in a git working tree: %s", folder, error->message);
	return NULL;
}

static bool is_shallow(const char *folder)
{
	AUTO_FREE char *answer = GIT(folder, NULL, "rev-parse", "--is-shallow-repository");
	return str_equal(answer, "true");
}

bool commit_is_ancestor(const char *folder, const char *commit, const char *later)
{
	return succeeded(GIT(folder, NULL, "merge-base", "--is-ancestor", commit, later));
}

bool commits_between(const char *folder, const char *first, const char *last, struct strlist *line,
		     struct error *error)
{
	char *listing = GIT(folder, error, "rev-list", "--ancestry-path", "--topo-order",
			    "--parents", last, "--not", first, "--");
	AUTO_STRLIST struct strlist rows = { 0 }, backward = { 0 };
	add_pieces(&rows, listing, '\n');
	if (error->message)
		return false;
	size_t length = strlen(first);
	CLEANUP(intern_free) struct intern descendants = { 0 };
	for (size_t i = 0; i < rows.count; i++)
		intern_add(&descendants, rows.items[i], length);
	uint32_t end = intern_add(&descendants, first, length);
	uint32_t at = intern_find(&descendants, last, length);
	if (at == INTERN_ABSENT && is_shallow(folder))
		return error_set(error,
				 "this clone is shallow, and has no path from %.12s to %.12s; run "
				 "`git fetch --unshallow`, and name the older commit first",
				 first, last);
	if (at == INTERN_ABSENT)
		return error_set(error,
				 "%.12s is not an ancestor of %.12s; name the older commit first, "
				 "and for two branches, start from their `git merge-base`",
				 first, last);
	while (at != end) {
		const char *row = rows.items[at];
		strlist_add_owned(&backward, xstrndup(row, length));
		do
			row += length + 1;
		while ((at = intern_find(&descendants, row, length)) == INTERN_ABSENT);
	}
	strlist_add(line, first);
	for (size_t i = backward.count; i-- > 0;)
		strlist_add(line, backward.items[i]);
	return true;
}

void commit_parents(const char *folder, const char *commit, struct strlist *parents)
{
	AUTO_FREE char *all = xasprintf("%s^@", commit);
	add_pieces(parents, GIT(folder, NULL, "rev-parse", all), '\n');
}

void commits_of_branch(const char *folder, const char *merge, const char *mainline,
		       struct strlist *line)
{
	AUTO_STRLIST struct strlist parents = { 0 }, own = { 0 }, fork = { 0 };
	commit_parents(folder, merge, &parents);
	if (parents.count != 2)
		return;
	const char *tip = parents.items[str_equal(parents.items[0], mainline)];
	add_pieces(&own,
		   GIT(folder, NULL, "rev-list", "--first-parent", "--reverse", tip, "--not",
		       mainline, "--"),
		   '\n');
	if (own.count)
		commit_parents(folder, own.items[0], &fork);
	if (!fork.count)
		return;
	strlist_add(line, fork.items[0]);
	strlist_add_all(line, strlist_words(&own));
}

void commits_added(const char *folder, const char *first, const char *last, struct strlist *commits)
{
	add_pieces(commits,
		   GIT(folder, NULL, "rev-list", "--topo-order", "--reverse", last, "--not", first,
		       "--"),
		   '\n');
}

char *commit_subject(const char *folder, const char *commit)
{
	char *subject =
		GIT(folder, NULL, "log", "-1", "--no-show-signature", "--format=%s", commit, "--");
	return subject ? subject : xstrdup("");
}

/* `words` are git's first arguments, with blanks between them. */
static char *git_on(const char *folder, const char *words, const struct strlist *commits)
{
	AUTO_STRLIST struct strlist argv = { 0 };
	strlist_add_all(&argv, (const char *const[]){ GIT_COMMAND, NULL });
	strlist_add_split(&argv, words, ' ');
	strlist_add_all(&argv, strlist_words(commits));
	return tool_output(strlist_words(&argv), folder, NULL);
}

void commits_in_order(const char *folder, const struct strlist *commits, struct strlist *ordered)
{
	AUTO_STRLIST struct strlist known = { 0 };
	if (commits->count)
		add_pieces(&known, git_on(folder, "rev-list --no-walk --ignore-missing", commits),
			   '\n');
	if (!known.count)
		return;
	/* What is older than them all need not be walked. */
	AUTO_FREE char *base = git_on(folder, "merge-base --octopus", &known);
	if (base) {
		strlist_add(ordered, base);
		strlist_add_owned(&known, xasprintf("^%s", base));
	}
	add_pieces(ordered, git_on(folder, "rev-list --date-order --reverse", &known), '\n');
}
