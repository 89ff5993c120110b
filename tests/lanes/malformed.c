/* A minimal offline lane, each part of whose descriptor can be spoiled with -D. */
#include <profrun/lane.h>
#include <stdlib.h>
#include <unistd.h>

#ifndef ABI
#define ABI PROFRUN_ABI
#endif
#ifndef SIZE
#define SIZE sizeof(struct profrun_lane)
#endif
#ifndef NAME
#define NAME "minimal"
#endif
#ifndef OPTION
#define OPTION NULL
#endif
#ifndef SYMBOL
#define SYMBOL profrun_lane_v1
#endif

#ifdef ON_LOAD
__attribute__((constructor)) static void on_load(void)
{
	ON_LOAD;
}
#endif

static enum profrun_state succeed(profrun_job *job)
{
	return PROFRUN_OK;
}

static const struct profrun_option options[] = { { OPTION }, { NULL } };

const struct profrun_lane SYMBOL = { ABI,     SIZE,    NAME, "1",    "Does nothing",
				     options, succeed, NULL, succeed };
