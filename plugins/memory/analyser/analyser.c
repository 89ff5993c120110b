/* The analyser's life, and the numbering of what events refer to. */
#include "plugins/memory/analyser/analyser.h"

#include <errno.h>

void analyser_explain(const struct analyser *analyser, struct error *error)
{
	if (errno == ENOMEM)
		error_format(error, "there is not enough memory for the trace's live blocks and "
				    "sites; analyse it on a machine with more");
	else
		error_format_errno(error, "cannot spill the lifetimes to %s", analyser->spill_path);
}

struct analyser *analyser_new(const struct analyser_settings *settings, struct error *error)
{
	struct analyser *analyser = store_new(1, sizeof *analyser);
	if (!analyser) {
		error_format_errno(error, "cannot start the analysis");
		return NULL;
	}
	analyser->findings.flight_report = NO_NUMBER;
	analyser->longest = (struct ranking_rule){ settings->lifetime_rows, settings->one_pool };
	analyser->largest = (struct ranking_rule){ settings->live_rows, settings->one_pool };
	analyser->spill_path = settings->spill_path;
	if (settings->spill_path && !(analyser->spill.file = fopen(settings->spill_path, "we"))) {
		analyser_explain(analyser, error);
		analyser_free(analyser);
		return NULL;
	}
	return analyser;
}

void process_free(struct process *process)
{
	if (!process)
		return;
	VECTOR_EACH(heap, process->heaps) {
		blocks_free(&(*heap)->blocks);
		store_free(*heap);
	}
	for (size_t i = 0; i < CLASS_COUNT; i++)
		store_free(process->gauges[i].curve.closed.items);
	store_free((void *)process->heaps.items);
	store_free(process->holding.bits.items);
	store_free(process->mappings.each.items);
	resident_forget_regions(process);
	store_free(process->sites.items);
	store_free(process->pools.items);
	store_free(process->threads.items);
	index_free(&process->site_numbers);
	index_free(&process->pool_numbers);
	index_free(&process->thread_numbers);
	index_free(&process->heap_numbers);
	store_free(process);
}

void analyser_free(struct analyser *analyser)
{
	if (!analyser)
		return;
	VECTOR_EACH(process, analyser->processes)
		process_free(*process);
	VECTOR_EACH(state, analyser->pool_states) {
		store_free(state->buffer.words);
		store_free(state->longest.kept.items);
		store_free(state->largest.kept.items);
	}
	store_free((void *)analyser->processes.items);
	store_free(analyser->pool_states.items);
	index_free(&analyser->pool_numbers);
	index_free(&analyser->site_numbers);
	index_free(&analyser->process_numbers);
	index_free(&analyser->mapping_numbers);
	inheritance_free(&analyser->inheritance);
	findings_free(&analyser->findings);
	if (analyser->spill.file)
		fclose(analyser->spill.file);
	store_free(analyser);
}

static uint32_t find_pool(struct analyser *analyser, uint32_t name, uint32_t frame,
			  enum heap_class class)
{
	uint64_t key = name == NO_NUMBER ? index_pair(CLASS_COUNT + class, frame)
					 : index_pair(class, name);
	uint32_t number = index_find(&analyser->pool_numbers, key);
	if (number != NO_NUMBER)
		return number;
	number = (uint32_t)analyser->pool_states.count;
	bool made = VECTOR_PUSH(analyser->findings.pools,
				(struct pool){ .name = name, .frame = frame, .class = class }) &&
		    VECTOR_PUSH(analyser->pool_states, (struct pool_state){ 0 }) &&
		    index_add(&analyser->pool_numbers, key, number);
	return made ? number : NO_NUMBER;
}

uint32_t analyser_named_pool(struct analyser *analyser, uint32_t text, enum heap_class class)
{
	return text == NO_NUMBER ? NO_NUMBER : find_pool(analyser, text, NO_NUMBER, class);
}

uint32_t analyser_call_site_pool(struct analyser *analyser, uint32_t frame, enum heap_class class)
{
	return find_pool(analyser, NO_NUMBER, frame, class);
}

struct process *analyser_process(struct analyser *analyser, uint64_t number)
{
	uint32_t place = index_find(&analyser->process_numbers, number);
	if (place != NO_NUMBER)
		return analyser->processes.items[place];
	if (!VECTOR_RESERVE(analyser->processes, 1))
		return NULL;
	struct process *process = store_new(1, sizeof *process);
	if (!process)
		return NULL;
	process->analyser = analyser;
	process->number = number;
	process->levels = analyser->findings.levels;
	process->program = NO_NUMBER;
	place = (uint32_t)analyser->processes.count++;
	analyser->processes.items[place] = process;
	return index_add(&analyser->process_numbers, number, place) ? process : NULL;
}

struct heap *process_heap(struct process *process, uint64_t number)
{
	uint32_t place = index_find(&process->heap_numbers, number);
	if (place != NO_NUMBER)
		return process->heaps.items[place];
	if (!VECTOR_RESERVE(process->heaps, 1))
		return NULL;
	struct heap *heap = store_new(1, sizeof *heap);
	if (!heap)
		return NULL;
	heap->analyser = process->analyser;
	heap->process = process;
	heap->class = number ? CLASS_MARKED : CLASS_MALLOC;
	heap->gauge = &process->gauges[heap->class];
	heap->level = &process->levels[heap->class];
	heap->number = number;
	place = (uint32_t)process->heaps.count++;
	process->heaps.items[place] = heap;
	return blocks_grow(&heap->blocks) && index_add(&process->heap_numbers, number, place)
		       ? heap
		       : NULL;
}

uint32_t process_thread(struct process *process, uint64_t id)
{
	uint32_t number = index_find(&process->thread_numbers, id);
	if (number != NO_NUMBER)
		return number;
	number = (uint32_t)process->threads.count;
	bool made = VECTOR_PUSH(process->threads, (struct thread){ .id = id }) &&
		    index_add(&process->thread_numbers, id, number);
	return made ? number : NO_NUMBER;
}

static uint32_t find_process_pool(struct process *process, uint32_t pool)
{
	uint32_t number = index_find(&process->pool_numbers, pool);
	if (number != NO_NUMBER)
		return number;
	number = (uint32_t)process->pools.count;
	bool made = VECTOR_PUSH(process->pools, (struct process_pool){ .pool = pool }) &&
		    index_add(&process->pool_numbers, pool, number);
	return made ? number : NO_NUMBER;
}

static uint32_t find_site(struct analyser *analyser, uint32_t pool, uint32_t stack)
{
	uint32_t number = index_find(&analyser->site_numbers, index_pair(pool, stack));
	if (number != NO_NUMBER)
		return number;
	number = (uint32_t)analyser->findings.sites.count;
	bool made = VECTOR_PUSH(analyser->findings.sites,
				(struct stack_totals){ .pool = pool, .stack = stack }) &&
		    index_add(&analyser->site_numbers, index_pair(pool, stack), number);
	return made ? number : NO_NUMBER;
}

uint32_t process_site(struct process *process, uint32_t pool, uint32_t stack)
{
	if (pool == NO_NUMBER)
		return NO_NUMBER;
	uint32_t number = index_find(&process->site_numbers, index_pair(pool, stack));
	if (number != NO_NUMBER)
		return number;
	number = (uint32_t)process->sites.count;
	struct process_site site = { .pool = pool,
				     .process_pool = find_process_pool(process, pool),
				     .site = find_site(process->analyser, pool, stack) };
	bool made = site.process_pool != NO_NUMBER && site.site != NO_NUMBER &&
		    VECTOR_PUSH(process->sites, site) &&
		    index_add(&process->site_numbers, index_pair(pool, stack), number);
	return made ? number : NO_NUMBER;
}

void process_note_event(struct process *process, enum event_kind kind, uint64_t sequence_number,
			uint64_t time_ns)
{
	struct analyser *analyser = process->analyser;
	sequence_note(&process->sequence, kind, sequence_number);
	if (kind == EVENT_START || (time_ns && !analyser->started)) {
		analyser->findings.start_ns = time_ns;
		analyser->started = true;
	}
	if (time_ns)
		analyser->findings.end_ns = time_ns;
}

void process_note_run(struct process *process, uint64_t first_number, uint64_t count,
		      uint64_t time_ns)
{
	if (!count)
		return;
	process_note_event(process, EVENT_OTHER, first_number, time_ns);
	process->sequence.counts.events += count - 1;
	process->sequence.last_number += count - 1;
}
