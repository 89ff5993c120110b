#include "core/git/two_trees.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "core/record/record.h"
#include "lib/base/file.h"

/* Anything in shell text or in an argument that could be a path. */
static void add_words(struct strlist *words, const char *text)
{
	static const char separators[] = " \t\n'\"|&;<>()=,";
	while (text && *(text += strspn(text, separators))) {
		size_t length = strcspn(text, separators);
		strlist_add_owned(words, xstrndup(text, length));
		text += length;
	}
}

static void list_names(const struct tree_side *side, struct strlist *names)
{
	const struct launch *launch = side->launch;
	for (size_t i = 0; i < launch->argv.count; i++) {
		strlist_add(names, launch->argv.items[i]);
		add_words(names, launch->argv.items[i]);
	}
	for (size_t i = 0; i < launch->env.count; i++)
		add_words(names, launch->env.items[i].value);
	add_words(names, launch->setup);
	add_words(names, launch->prepare);
	add_words(names, launch->load);
	add_words(names, launch->ready);
}

static bool have_same_bytes(const char *first, const char *second, size_t size)
{
	AUTO_CLOSE int a = open(first, O_RDONLY | O_CLOEXEC),
		       b = open(second, O_RDONLY | O_CLOEXEC);
	char left[32768], right[sizeof left];
	for (size_t part; size; size -= part) {
		part = size < sizeof left ? size : sizeof left;
		if (!fd_read_all(a, left, part) || !fd_read_all(b, right, part) ||
		    memcmp(left, right, part) != 0)
			return false;
	}
	return true;
}

/* Two folders are not searched, and so may differ. */
static bool are_alike(const char *first, const char *second)
{
	struct stat a, b;
	bool has_first = stat(first, &a) == 0, has_second = stat(second, &b) == 0;
	if (!has_first || !has_second)
		return has_first == has_second;
	return (a.st_dev == b.st_dev && a.st_ino == b.st_ino) ||
	       (S_ISREG(a.st_mode) && S_ISREG(b.st_mode) && a.st_size == b.st_size &&
		have_same_bytes(first, second, (size_t)a.st_size));
}

/* Gives whether it is on both sides, or on neither. */
static bool check_presence(const struct tree_side *baseline, const struct tree_side *candidate,
			   const char *name, const char *before, const char *after)
{
	if (file_exists(before) == file_exists(after))
		return true;
	caveat_add(&candidate->record->caveats, "input_on_one_side",
		   "%s exists only in '%s', so the two sides may not do the same work. Make "
		   "it in `setup`, or name one copy for both by its absolute path.",
		   name, (file_exists(before) ? baseline : candidate)->workload->variant->name);
	return false;
}

void two_trees_check(const struct tree_side *baseline, const struct tree_side *candidate)
{
	const struct workload_spec *spec = candidate->workload->spec;
	const struct launch *old = baseline->launch, *new = candidate->launch;
	if (!check_presence(baseline, candidate, spec->cwd ? spec->cwd : ".", old->cwd, new->cwd))
		return;
	check_presence(baseline, candidate, spec->stdin_path ? spec->stdin_path : "",
		       old->stdin_path, new->stdin_path);
	bool alike = baseline->program && candidate->program &&
		     are_alike(baseline->program, candidate->program) &&
		     are_alike(old->stdin_path, new->stdin_path);
	AUTO_STRLIST struct strlist names = { 0 };
	list_names(candidate, &names);
	for (size_t i = 0; i < names.count; i++) {
		AUTO_FREE char *before = path_join(old->cwd, names.items[i]);
		AUTO_FREE char *after = path_join(new->cwd, names.items[i]);
		if (*names.items[i])
			alike = check_presence(baseline, candidate, names.items[i], before,
					       after) &&
				alike && are_alike(before, after);
	}
	if (alike)
		caveat_add(&candidate->record->caveats, "same_on_both_sides",
			   "Both sides ran the very same thing: the program and every file "
			   "that the workload names are identical. Unless it reads others "
			   "from its tree, no change can show. Build it in `setup`, and name "
			   "it by a relative path.");
}
