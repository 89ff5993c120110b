/* Numbers distinct byte strings from 0. Every frame of every sample passes through here, so it
 * is open addressing over one block of keys, with no allocation for each. */
#ifndef LIB_BASE_INTERN_H
#define LIB_BASE_INTERN_H

#include <stddef.h>
#include <stdint.h>

/* Starts zeroed. */
struct intern {
	uint32_t count;

	struct intern_slot *slots;
	size_t slot_count; /* 0, or a power of two */
	struct intern_key *keys;
	char *bytes;
	size_t length, capacity;
};

uint64_t intern_hash(const void *key, size_t length);
/* The key's number, which is the earlier `count` if the key is new. */
uint32_t intern_add(struct intern *table, const void *key, size_t length);
#define INTERN_ABSENT UINT32_MAX
uint32_t intern_find(const struct intern *table, const void *key, size_t length);
/* Aligned to 8 bytes, and valid until the next intern_add. `length` may be NULL. */
const void *intern_key(const struct intern *table, uint32_t number, size_t *length);

void intern_free(struct intern *table);

#endif
