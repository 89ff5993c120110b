/* One run: its settings, its folder, and the workloads still to do. */
#ifndef CORE_RUN_SESSION_H
#define CORE_RUN_SESSION_H

#include "core/catalog/catalog.h"
#include "core/process/spawner.h"
#include "core/record/store.h"

/* How the command line follows a run. Any may be NULL. */
struct session_events {
	/* `done` is the share of this workload that lies behind it. */
	void (*step)(const char *label, const char *step, double done);
	void (*command)(const char *const *argv);
	void (*tick)(void);
	void (*recorded)(json_object *record);
};

struct session {
	const struct catalog *catalog;
	struct store *store;
	struct session_events events;
	uint64_t seed;
	bool show_output;
	json_object *other_host; /* when resumed on another: what its records name */
	int jobs; /* how many untimed captures may run side by side */

	/* The place in catalog->workloads of the next workload to record. */
	size_t position;

	struct spawner spawner; /* for workloads; each trial has another for its hooks */
	struct error error; /* set when results cannot be stored, which ends the run */
};

/* Runs from `position` to the end, or until an interrupt or session->error. */
void session_run(struct session *session);
/* Stores the records of the workload at `position`, which may lie ahead of the session's. */
void session_record(struct session *session, size_t position, json_object *records);
/* Whether a workload at or after the session's position has already been run. */
bool session_has_finished(const struct session *session, size_t position);
/* Whether to start nothing more but cleanup. */
bool session_is_ending(const struct session *session);
/* How many variants the workload at this place has. */
size_t session_group_size(const struct catalog *catalog, size_t position);

#endif
