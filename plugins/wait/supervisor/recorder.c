#include "plugins/wait/supervisor/recorder.h"

#include "lib/base/text.h"
#include "plugins/wait/preload/channel.h"

/* Past this, further files share a cause, so that temporary names cannot fill the memory. */
enum { NAMED_CAUSE_LIMIT = 4096, NAME_BYTES = 256 };

struct numbered {
	uint32_t number;
	UT_hash_handle hh;
	char key[];
};

/* A key that is new gets the number `next`. */
static uint32_t number_of(struct numbered **table, const void *key, size_t size, uint32_t next)
{
	struct numbered *item;
	HASH_FIND(hh, *table, key, size, item);
	if (!item) {
		item = xcalloc(1, sizeof *item + size);
		item->number = next;
		memcpy(item->key, key, size);
		HASH_ADD(hh, *table, key, size, item);
	}
	return item->number;
}

static uint32_t number_site(struct recorder *recorder, struct site *site)
{
	struct log *log = &recorder->log;
	if (!site->number) {
		site->number = log->site_count;
		size_t count = log->site_count - 1;
		*ARRAY_ADD(recorder->sites, count) = site;
		(void)ARRAY_ADD(log->sites, log->site_count);
	}
	return site->number;
}

/* `key` is whether the stack is cut, and then its sites. */
static uint32_t number_stack(struct recorder *recorder, const uint32_t *key, size_t depth)
{
	struct log *log = &recorder->log;
	size_t bytes = depth * sizeof *key;
	uint32_t number = number_of(&recorder->stacks, key, bytes + sizeof *key, log->stack_count);
	if (number == log->stack_count)
		*ARRAY_ADD(log->stacks, log->stack_count) =
			(struct log_stack){ depth, key[0], memcpy(xmalloc(bytes), key + 1, bytes) };
	return number;
}

/* Gives the depth. The wrappers are no part of the program, so they are left out as callers. */
static size_t make_key(struct recorder *recorder, const struct call_stack *stack)
{
	size_t depth = 0;
	recorder->key[0] = stack->end != STACK_ROOT;
	for (size_t i = 0; i < stack->depth; i++)
		if (i == 0 || !str_ends(stack->sites[i]->module->path, "/" CALLS_LIBRARY))
			recorder->key[++depth] = number_site(recorder, stack->sites[i]);
	return depth;
}

uint32_t recorder_stack(struct recorder *recorder, const struct call_stack *stack)
{
	size_t depth = make_key(recorder, stack);
	return depth ? number_stack(recorder, recorder->key, depth) : 0;
}

bool recorder_is_stack(struct recorder *recorder, const struct call_stack *stack, uint32_t number)
{
	const struct log_stack *known = &recorder->log.stacks[number];
	size_t depth = make_key(recorder, stack);
	return number && known->depth == depth &&
	       memcmp(known->sites, recorder->key + 1, depth * sizeof *known->sites) == 0;
}

uint32_t recorder_caller(struct recorder *recorder, struct space *space, uint64_t address)
{
	struct site *site = space_site(space, address - 1);
	return site ? number_stack(recorder, (uint32_t[]){ true, number_site(recorder, site) }, 1)
		    : 0;
}

uint32_t recorder_cause(struct recorder *recorder, enum wait_kind kind, const char *name)
{
	struct log *log = &recorder->log;
	char key[1 + NAME_BYTES] = { kind };
	size_t length = name ? strnlen(name, NAME_BYTES) : 0;
	memcpy(key + 1, name ?: "", length);
	struct numbered *known;
	HASH_FIND(hh, recorder->causes, key, 1 + length, known);
	if (known)
		return known->number;
	if (length && log->cause_count > NAMED_CAUSE_LIMIT)
		return recorder_cause(recorder, kind, NULL);
	*ARRAY_ADD(log->causes, log->cause_count) =
		(struct log_cause){ kind, length ? xstrndup(name, length) : NULL };
	return number_of(&recorder->causes, key, 1 + length, log->cause_count - 1);
}

void recorder_contention(struct recorder *recorder, uint32_t cause, uint32_t call)
{
	struct log *log = &recorder->log;
	const uint32_t key[] = { cause, call };
	uint32_t number = number_of(&recorder->contentions, key, sizeof key, log->contention_count);
	if (number == log->contention_count)
		*ARRAY_ADD(log->contentions, log->contention_count) =
			(struct log_contention){ cause, call };
	log->contentions[number].count++;
}

void recorder_write(struct recorder *recorder, const struct interval *interval)
{
	fwrite(interval, sizeof *interval, 1, recorder->intervals);
}

void recorder_finish(struct recorder *recorder)
{
	for (size_t i = 1; i < recorder->log.site_count; i++) {
		const struct site *site = recorder->sites[i - 1];
		recorder->log.sites[i] =
			(struct log_site){ site->offset, xstrdup(site->module->path),
					   xstrdup(site->module->build_id),
					   xstrdup(site->function) };
	}
}

static void free_table(struct numbered *table)
{
	struct numbered *item = table;
	HASH_CLEAR(hh, table);
	for (struct numbered *next; item; item = next) {
		next = item->hh.next;
		free(item);
	}
}

void recorder_free(struct recorder *recorder)
{
	free_table(recorder->stacks);
	free_table(recorder->causes);
	free_table(recorder->contentions);
	free(recorder->sites);
	log_free(&recorder->log);
}
