/* Finds memory that came and went between two readings of a process.
 *
 * Each new page costs a fault, and the kernel counts those exactly. Faults that the pages of no
 * reading account for were for pages that are gone again. */
#ifndef PLUGINS_WSS_SAMPLER_FAULTS_H
#define PLUGINS_WSS_SAMPLER_FAULTS_H

#include "plugins/wss/sampler/process.h"

/* Starts zeroed for a process that begins within the window. */
struct faults {
	int64_t before, count; /* all that it has had: as the window opened, and as last seen */
	int64_t old_anonymous; /* bytes that were there already, and so needed no fault */
	/* The most faults that any reading accounts for: if each new page took one, and if each
	 * took as many as it may have. */
	int64_t needed, explained;
	int64_t forks; /* in this window; all that came before it count as one */
	bool has_library;
};

/* For a process that is older than the window. */
void faults_start(struct faults *faults, const struct process_status *process,
		  bool old_pages_fault);
/* For one that is about to call exec. */
void faults_restart(struct faults *faults);
/* Call these before and after each reading, so that it includes the pages of all counted faults. */
void faults_count(struct faults *faults, const struct process_status *process);
void faults_explain(struct faults *faults, const struct usage *usage);
/* What is gone for all that is known, and what may be. */
int64_t faults_unexplained_bytes(const struct faults *faults);
int64_t faults_spare_bytes(const struct faults *faults);

#endif
