#include "core/git/place.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/stats/random.h"

#define PREFIX "profrun-against-"
enum { RANDOM_LETTERS = 6, ATTEMPTS = 200, PADDING_PART = 200 };

/* Like mkdtemp, for a name of any length. NULL if none could be made. */
static char *make_private_folder(const char *parent, size_t length)
{
	static const char letters[] = "abcdefghijklmnopqrstuvwxyz0123456789";
	struct random random = { (uint64_t)clock_unix_ns() ^ (uint64_t)getpid() };
	size_t fixed = length > RANDOM_LETTERS ? length - RANDOM_LETTERS : 0;
	AUTO_FREE char *name = xcalloc(length + 1, 1);
	memset(name, '-', length);
	memcpy(name, PREFIX, fixed < sizeof PREFIX - 1 ? fixed : sizeof PREFIX - 1);
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		for (size_t i = fixed; i < length; i++)
			name[i] = letters[random_below(&random, sizeof letters - 1)];
		AUTO_FREE char *path = path_join(parent, name);
		if (mkdir(path, 0700) == 0)
			return STEAL(path);
		if (errno != EEXIST)
			break;
	}
	return NULL;
}

static bool reserve_in(const char *parent, const char *original, char **temporary, char **top)
{
	AUTO_FREE char *real = realpath(parent, NULL);
	size_t used = !real || str_equal(real, "/") ? 1 : strlen(real) + 1;
	if (!real || used >= strlen(original))
		return false;
	/* The tree keeps its own name where there is room, since a build may use it. */
	const char *base = path_base(original);
	size_t room = strlen(original) - used, tail = 1 + strlen(base);
	bool keeps_name = room >= RANDOM_LETTERS + tail;
	room -= keeps_name ? tail : 0;
	size_t padding = 0;
	for (; room > NAME_MAX; room -= PADDING_PART)
		padding++;
	*temporary = make_private_folder(real, room);
	if (!*temporary)
		return false;
	struct text path = { 0 };
	text_add(&path, *temporary);
	for (size_t i = 0; i < padding; i++)
		text_addf(&path, "/%0*d", PADDING_PART - 1, 0);
	if (keeps_name)
		text_addf(&path, "/%s", base);
	*top = text_take(&path);
	return true;
}

bool place_reserve(const char *original, char **temporary, char **top, struct error *error)
{
	const char *given = getenv("TMPDIR"), *first = given && given[0] == '/' ? given : "/tmp";
	AUTO_FREE char *beside = path_directory(original);
	if (access(first, W_OK | X_OK) != 0)
		return error_errno(error, "cannot make a folder in %s", first);
	return reserve_in(first, original, temporary, top) ||
	       reserve_in(beside, original, temporary, top) ||
	       reserve_in("/tmp", original, temporary, top) ||
	       error_set(error,
			 "the other revision needs a path as short as %s, since a path's length "
			 "changes what a program does, and no folder can be made in %s; move the "
			 "working tree to a longer path",
			 original, beside);
}
