/* What every part of a run shares: its settings, its folder, and how far it has come. */
#ifndef CORE_RUN_SESSION_H
#define CORE_RUN_SESSION_H

#include "core/catalog/catalog.h"
#include "core/process/spawner.h"
#include "core/record/store.h"

/* How the command line follows a run. Any may be NULL. */
struct session_events {
	/* `done` of `total` records were stored by an earlier process. */
	void (*began)(size_t done, size_t total);
	/* `done` is the share of this workload that lies behind it. */
	void (*step)(const char *label, const char *step, double done);
	void (*command)(const char *const *argv);
	void (*tick)(void);
	void (*recorded)(const struct record *record);
};

struct session {
	const struct catalog *catalog;
	struct store *store;
	struct session_events events;
	uint64_t seed;
	bool show_output;
	struct run_host *other_host; /* when resumed on another: what its records name */
	int jobs; /* how many untimed captures may run side by side */

	/* The place in catalog->workloads of the next workload to record. */
	size_t position;

	struct spawner spawner; /* for workloads; each trial has another for its hooks */
	struct spawner client; /* for a server's `ready` and `load` */
	struct error error; /* set when results cannot be stored, which ends the run */
};

/* Stores the records of the workload at `position`, which may lie ahead of the session's. */
void session_record(struct session *session, size_t position, const struct record_list *records);
/* Stores the records that were parked, as far as their turn has come. */
void session_record_parked(struct session *session);
/* Whether a workload at or after the session's position has already been run. */
bool session_has_finished(const struct session *session, size_t position);
/* Whether to start nothing more but cleanup. */
bool session_is_ending(const struct session *session);
/* How many variants the workload at this place has. */
size_t session_group_size(const struct catalog *catalog, size_t position);

#endif
