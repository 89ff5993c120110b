#include "core/run/layout_setup.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "core/install/paths.h"
#include "core/layout/code_files.h"
#include "core/layout/link.h"
#include "lib/base/file.h"

/* 1981: older than any source, and a date that every file system can hold. */
enum { LONG_AGO = 347155200 };

char *layout_links_of_run(const char *run_directory)
{
	return path_join(run_directory, "scratch/links");
}

char *layout_links_of_trial(const struct trial *trial)
{
	const char *kept = trial->workload->variant->kept;
	return kept ? path_join(kept, "links")
		    : layout_links_of_run(trial->session->store->directory);
}

static bool set_modified(const char *path, struct timespec modified)
{
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, modified };
	return utimensat(AT_FDCWD, path, times, 0) == 0;
}

static bool lies_in(const char *path, const char *folder)
{
	AUTO_FREE char *real = realpath(folder, NULL);
	return real && str_starts(path, real) && path[strlen(real)] == '/';
}

/* The top of the checkout that holds this folder, or NULL. */
static char *checkout_of(const char *folder)
{
	char *top = folder ? realpath(folder, NULL) : NULL;
	while (top && !str_equal(top, "/")) {
		AUTO_FREE char *git = path_join(top, ".git");
		if (file_exists(git))
			return top;
		char *parent = path_directory(top);
		free(top);
		top = parent;
	}
	free(top);
	return NULL;
}

/* Nothing names a library that is loaded with dlopen, but the baseline's build has shown where the
 * libraries are. */
static void add_libraries_of_baseline(struct code_files *files, const struct trial *trial,
				      const char *checkout, const char *links)
{
	const struct workload *baseline = trial->session->catalog->workloads;
	while (baseline->group != trial->workload->group)
		baseline++;
	AUTO_FREE char *other = checkout_of(baseline->variant->directory);
	AUTO_STRLIST struct strlist outputs = { 0 };
	if (other)
		link_list_outputs(links, &outputs);
	EACH(output, outputs) {
		if (!lies_in(*output, other) || !strstr(path_base(*output), ".so"))
			continue;
		AUTO_FREE char *counterpart = path_join(checkout, *output + strlen(other) + 1);
		code_files_add(files, counterpart);
	}
}

/* A build that is up to date links nothing. With an old date, its program is linked once more. */
static void age_unseen_files(struct layout_setup *setup, const struct trial *trial,
			     const char *links)
{
	AUTO_FREE char *checkout = checkout_of(trial->workload->variant->directory);
	AUTO_CODE_FILES struct code_files files = { 0 };
	code_files_add_named(&files, &trial->launch, false);
	if (checkout)
		add_libraries_of_baseline(&files, trial, checkout, links);
	EACH(file, files) {
		struct stat status;
		bool is_own =
			lies_in(file->path, trial->launch.cwd) ||
			lies_in(file->path, checkout ? checkout : trial->workload->spec->directory);
		if (is_own && !link_is_saved(links, file->fingerprint) &&
		    stat(file->path, &status) == 0 &&
		    set_modified(file->path, (struct timespec){ LONG_AGO }))
			*ARRAY_ADD(setup->items, setup->count) =
				(struct aged_file){ xstrdup(file->path), status.st_mtim };
	}
}

void layout_setup_begin(struct layout_setup *setup, const struct trial *trial)
{
	const struct workload *workload = trial->workload;
	if (!workload->variant || workload->spec->layouts == 1 || workload->spec->runs == 0)
		return;
	AUTO_FREE char *links = layout_links_of_trial(trial);
	const char *rest = trial_getenv(trial, "COMPILER_PATH");
	AUTO_FREE char *search = xasprintf("%s/linkers%s%s", install_libexec_directory(),
					   rest ? ":" : "", rest ? rest : "");
	pairs_set(&setup->env, "COMPILER_PATH", search);
	pairs_set(&setup->env, LINKS_VARIABLE, links);
	age_unseen_files(setup, trial, links);
}

void layout_setup_end(struct layout_setup *setup)
{
	EACH(file, *setup) {
		struct stat status;
		if (stat(file->path, &status) == 0 && status.st_mtim.tv_sec == LONG_AGO)
			set_modified(file->path, file->modified);
		free(file->path);
	}
	free(setup->items);
	pairs_free(&setup->env);
}
