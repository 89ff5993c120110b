#include "core/lane/preload.h"

#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "core/install/paths.h"
#include "lib/base/file.h"
#include "lib/base/intern.h"

static bool is_safe(const char *path)
{
	return !strpbrk(path, " :$\t\n");
}

/* Whoever can write in this folder chooses the code that the workload loads. */
static bool make_own_folder(const char *path)
{
	struct stat status;
	mkdir(path, 0755);
	return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
	       !(status.st_mode & (S_IWGRP | S_IWOTH));
}

static char *link_in(const char *base, const char *target)
{
	if (!base || base[0] != '/' || !is_safe(base))
		return NULL;
	AUTO_FREE char *folder = xasprintf("%s/profrun-%u", base, (unsigned)geteuid());
	if (!make_own_folder(folder))
		return NULL;
	AUTO_FREE char *alias =
		xasprintf("%s/%016" PRIx64, folder, intern_hash(target, strlen(target)));
	if (symlink(target, alias) != 0 && errno != EEXIST)
		return NULL;
	char found[PATH_MAX] = "";
	if (readlink(alias, found, sizeof found - 1) < 0 || !str_equal(found, target))
		return NULL;
	return STEAL(alias);
}

char *preload_name(const char *library, struct error *error)
{
	if (!strchr(library, '/') && is_safe(library))
		return xstrdup(library);
	AUTO_FREE char *path = path_absolute(library);
	/* The loader would only warn, and the program would run unprofiled. */
	if (access(path, R_OK) != 0) {
		error_format(error, "cannot preload %s: %s. Install the lane again", path,
			     strerror(errno));
		return NULL;
	}
	if (is_safe(path))
		return STEAL(path);

	/* A link to the folder keeps the library's own name, and its $ORIGIN. */
	const char *name = is_safe(path_base(path)) ? path_base(path) : "";
	AUTO_FREE char *target = name[0] ? path_directory(path) : xstrdup(path);
	const char *const bases[] = { getenv("TMPDIR"), "/tmp", getenv("XDG_RUNTIME_DIR"),
				      "/var/tmp" };
	for (size_t i = 0; i < COUNT_OF(bases); i++) {
		AUTO_FREE char *alias = link_in(bases[i], target);
		if (alias)
			return path_join(alias, name);
	}
	error_format(
		error,
		"cannot preload %s: LD_PRELOAD cannot hold its path, and no link to it could be "
		"made. Set TMPDIR to a writable folder with no space or colon in its path",
		path);
	return NULL;
}

/* glibc expands $LIB to the folder of its libraries, from which this leads back to the root. musl
 * expands nothing, and silently passes over a library that it cannot find. */
#define GLIBC_ROOT "/$LIB/../../.."

/* Whether a library that is already loaded can be found that way. */
static bool loader_knows_glibc_root(void)
{
	Dl_info libc;
	if (!dladdr(dlsym(RTLD_NEXT, "getpid"), &libc))
		return false;
	AUTO_FREE char *path = xasprintf(GLIBC_ROOT "%s", libc.dli_fname);
	return dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
}

char *preload_hide_from_musl(const char *library, const char *name)
{
	AUTO_FREE char *folder = path_directory(library);
	bool hides = str_equal(folder, install_libexec_directory()) && loader_knows_glibc_root();
	return xasprintf("%s%s", hides ? GLIBC_ROOT : "", name);
}
