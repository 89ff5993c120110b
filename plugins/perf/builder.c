#include "plugins/perf/builder.h"

#include <string.h>
#include <uthash.h>

#include "lib/base/alloc.h"

/* A stack's key is these words, and then its sites. */
enum { KEY_THREAD, KEY_END, KEY_GUESSED, KEY_SITES };

struct known_stack {
	size_t index;
	UT_hash_handle hh;
	uint32_t key[];
};

static size_t find_stack(struct builder *builder, const struct capture_stack *sample)
{
	struct capture_execution *execution = &builder->execution;
	if (!builder->key)
		builder->key = xcalloc(KEY_SITES + UNWIND_DEPTH_LIMIT, sizeof *builder->key);
	uint32_t *key = builder->key;
	size_t site_bytes = sample->depth * sizeof *key;
	size_t bytes = site_bytes + KEY_SITES * sizeof *key;
	key[KEY_THREAD] = sample->thread;
	key[KEY_END] = sample->end;
	key[KEY_GUESSED] = sample->guessed;
	memcpy(key + KEY_SITES, sample->sites, site_bytes);

	struct known_stack *known;
	HASH_FIND(hh, builder->known, key, bytes, known);
	if (known)
		return known->index;
	known = xcalloc(1, sizeof *known + bytes);
	known->index = execution->stack_count;
	memcpy(known->key, key, bytes);
	HASH_ADD(hh, builder->known, key, bytes, known);
	struct capture_stack *added = ARRAY_ADD(execution->stacks, execution->stack_count);
	*added = *sample;
	added->sites = memcpy(xmalloc(site_bytes), sample->sites, site_bytes);
	added->samples = added->weight = 0;
	return known->index;
}

/* One of each two stays, chosen at random: two busy threads may well take turns. */
static void halve_timed(struct builder *builder)
{
	struct capture_execution *execution = &builder->execution;
	execution->timed_count /= 2;
	for (size_t i = 0; i < execution->timed_count; i++) {
		execution->timed[i] = execution->timed[2 * i + random_below(&builder->random, 2)];
		execution->timed[i].duration_ns *= 2;
	}
	builder->halvings++;
}

void builder_add(struct builder *builder, const struct capture_stack *sample, int64_t time_ns,
		 int64_t duration_ns)
{
	struct capture_execution *execution = &builder->execution;
	size_t stack = find_stack(builder, sample);
	execution->stacks[stack].samples++;
	execution->stacks[stack].weight += sample->weight;
	if (!duration_ns)
		return;
	if (execution->timed_count == TIMED_SAMPLE_LIMIT)
		halve_timed(builder);
	uint64_t stride = UINT64_C(1) << builder->halvings;
	if (random_below(&builder->random, stride) == 0)
		*ARRAY_ADD(execution->timed, execution->timed_count) =
			(struct capture_timed){ time_ns, duration_ns * (int64_t)stride, stack };
}

void builder_finish(struct builder *builder)
{
	struct known_stack *known = builder->known;
	HASH_CLEAR(hh, builder->known);
	for (struct known_stack *next; known; known = next) {
		next = known->hh.next;
		free(known);
	}
	free(STEAL(builder->key));
}
