#include "core/process/keeper/temporaries.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct temporary {
	struct temporary *next;
	char path[];
} * temporaries;

/* The keeper must not grow in a long run, since a workload's peak RSS starts at its size. */
static void forget_those_gone(void)
{
	for (struct temporary **link = &temporaries, *each; (each = *link);) {
		struct stat status;
		if (stat(each->path, &status) == 0) {
			link = &each->next;
		} else {
			*link = each->next;
			free(each);
		}
	}
}

void temporaries_add(const char *path)
{
	forget_those_gone();
	size_t size = strlen(path) + 1;
	struct temporary *added = malloc(sizeof *added + size);
	if (!added)
		return;
	memcpy(added->path, path, size);
	added->next = temporaries;
	temporaries = added;
}

void temporaries_remove(void)
{
	for (const struct temporary *each = temporaries; each; each = each->next)
		unlink(each->path);
}
