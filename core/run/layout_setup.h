/* Lets profrun see the links of a trial's `setup`, so that it can repeat them in other layouts. */
#ifndef CORE_RUN_LAYOUT_SETUP_H
#define CORE_RUN_LAYOUT_SETUP_H

#include <time.h>

#include "core/run/trial.h"

/* Starts zeroed. */
struct layout_setup {
	struct pairs env; /* for the setup */
	struct aged_file {
		char *path;
		struct timespec modified;
	} * items;
	size_t count;
};

void layout_setup_begin(struct layout_setup *setup, const struct trial *trial);
void layout_setup_end(struct layout_setup *setup);

/* A run's workloads share their links, as one's build may serve the next. */
char *layout_links_of_run(const char *run_directory) NEVER_NULL;
char *layout_links_of_trial(const struct trial *trial) NEVER_NULL;

#endif
