/* The supervisor's loop: at each tick it gathers what every source has, and moves the model on. */
#ifndef PLUGINS_WAIT_SUPERVISOR_FOLLOWER_H
#define PLUGINS_WAIT_SUPERVISOR_FOLLOWER_H

#include "lib/sampler/sampler.h"
#include "plugins/wait/supervisor/calls.h"
#include "plugins/wait/supervisor/discovery.h"
#include "plugins/wait/supervisor/probe.h"
#include "plugins/wait/supervisor/wakings.h"

struct follower_settings {
	int64_t tick_ns, frequency;
	bool has_events;
	enum {
		SWITCHES_AUTO,
		SWITCHES_ALWAYS,
		SWITCHES_NEVER
	} switches; /* else states are polled */
	const char *modules; /* the folder for copies of files that will be gone */
};

struct follower {
	struct follower_settings settings;
	struct model model;
	struct sampler *sampler;
	struct prober prober;
	struct wakings wakings;
	struct calls calls;
	struct discovery discovery;

	int64_t last_tick, cost_ns; /* of a tick, on average */
	uint64_t random;
};

/* Before the workload is started. */
struct follower *follower_new(const struct follower_settings *settings, FILE *intervals);
/* Until the target has ended. The log is then complete. */
void follower_follow(struct follower *follower, struct supervised *target);
void follower_free(struct follower *follower);

#endif
