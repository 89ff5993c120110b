#include "plugins/zones/recorder/names.h"

#include <link.h>
#include <string.h>

_Atomic uint64_t names_of_constants[NAME_CACHE_SLOTS];
static _Atomic uint16_t guesses[NAME_CACHE_SLOTS]; /* the number last found at such an address */
static struct shared_names *shared;
static struct dl_phdr_info program;

static int take_program(struct dl_phdr_info *module, size_t size, void *unused)
{
	program.dlpi_addr = module->dlpi_addr;
	program.dlpi_phdr = module->dlpi_phdr;
	program.dlpi_phnum = module->dlpi_phnum;
	return 1;
}

void names_start(struct shared_names *names)
{
	shared = names;
	dl_iterate_phdr(take_program, NULL);
}

static bool is_constant(const char *name)
{
	for (size_t i = 0; i < program.dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &program.dlpi_phdr[i];
		if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) &&
		    (uintptr_t)name - program.dlpi_addr - segment->p_vaddr < segment->p_memsz)
			return true;
	}
	return false;
}

static bool is_at(uint32_t place, const char *name)
{
	return place - 1 < NAME_BYTES_LIMIT && strcmp(&shared->bytes[place - 1], name) == 0;
}

/* Gives what to put in a slot, or 0 if there is no room. The last byte of all stays a NUL. */
static uint32_t store(const char *name, size_t size)
{
	uint32_t used = shared->bytes_used;
	do {
		if (shared->count >= NAME_LIMIT || used + size >= NAME_BYTES_LIMIT)
			return 0;
	} while (!atomic_compare_exchange_weak(&shared->bytes_used, &used, used + (uint32_t)size));
	memcpy(&shared->bytes[used], name, size);
	return used + 1;
}

static uint32_t find_or_add(const char *name)
{
	uint32_t hash = 2166136261U, stored = 0;
	size_t length = 0;
	for (; name[length]; length++)
		hash = (hash ^ (unsigned char)name[length]) * 16777619U;
	for (uint32_t i = 0; i < NAME_SLOTS; i++) {
		uint32_t number = (hash + i) % NAME_SLOTS, place = shared->slots[number];
		if (number == NAME_OTHER)
			continue;
		if (!place && !stored && !(stored = store(name, length + 1)))
			break;
		if (!place &&
		    atomic_compare_exchange_strong(&shared->slots[number], &place, stored)) {
			shared->count++;
			return number;
		}
		if (is_at(place, name))
			return number;
	}
	if (!shared->has_refused && !atomic_exchange(&shared->has_refused, true))
		memcpy(shared->first_refused, name,
		       strnlen(name, sizeof shared->first_refused - 1));
	return NAME_OTHER;
}

uint32_t names_look_up(const char *name)
{
	size_t slot = (uintptr_t)name % NAME_CACHE_SLOTS;
	uint32_t number = atomic_load_explicit(&guesses[slot], memory_order_relaxed);
	if (is_at(shared->slots[number], name))
		return number;
	number = find_or_add(name);
	atomic_store_explicit(&guesses[slot], (uint16_t)number, memory_order_relaxed);
	if (is_constant(name))
		names_of_constants[slot] = (uint64_t)(uintptr_t)name * NAME_SLOTS + number;
	return number;
}

void names_note_missed(uint32_t number)
{
	shared->missed[number]++;
}
