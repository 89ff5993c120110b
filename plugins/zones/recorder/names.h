/* Numbers the names that marks carry. It takes no lock, so a signal handler may call it. */
#ifndef PLUGINS_ZONES_RECORDER_NAMES_H
#define PLUGINS_ZONES_RECORDER_NAMES_H

#include <stdbool.h>

#include "plugins/zones/records.h"

#pragma GCC visibility push(hidden)

enum { NAME_CACHE_SLOTS = 1 << 14 };

/* Each is an address above a number. Only the program's own constants are here: the text at any
 * other address may change, as in a buffer or in a library that is unloaded. */
extern _Atomic uint64_t names_of_constants[NAME_CACHE_SLOTS];

void names_start(struct shared_names *names);
uint32_t names_look_up(const char *name);
void names_note_missed(uint32_t number);

static inline bool names_find_constant(const char *name, uint32_t *number)
{
	uint64_t entry = atomic_load_explicit(
		&names_of_constants[(uintptr_t)name % NAME_CACHE_SLOTS], memory_order_relaxed);
	*number = entry % NAME_SLOTS;
	return entry / NAME_SLOTS == (uintptr_t)name;
}

#pragma GCC visibility pop

#endif
