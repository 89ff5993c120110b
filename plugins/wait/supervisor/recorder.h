/* Fills the log: gives each stack and cause a number, and writes intervals as they end. */
#ifndef PLUGINS_WAIT_SUPERVISOR_RECORDER_H
#define PLUGINS_WAIT_SUPERVISOR_RECORDER_H

#include "lib/sampler/sink.h"
#include "plugins/wait/log.h"

struct recorder {
	struct log log;
	FILE *intervals;
	struct site **sites; /* beside the log's */
	struct numbered *stacks, *causes, *contentions;
	uint32_t key[1 + UNWIND_DEPTH_LIMIT];
};

uint32_t recorder_stack(struct recorder *recorder, const struct call_stack *stack);
/* Whether it is the one that has this number. */
bool recorder_is_stack(struct recorder *recorder, const struct call_stack *stack, uint32_t number);
/* A cut stack of just the call that returns to this address, or 0. */
uint32_t recorder_caller(struct recorder *recorder, struct space *space, uint64_t address);
uint32_t recorder_cause(struct recorder *recorder, enum wait_kind kind, const char *name);
void recorder_contention(struct recorder *recorder, uint32_t cause, uint32_t call);
void recorder_write(struct recorder *recorder, const struct interval *interval);
/* Copies the sites into the log, once generated code has its names. */
void recorder_finish(struct recorder *recorder);
void recorder_free(struct recorder *recorder);

#endif
