/* The streaming analyser. A reader gives it events in the order of the trace, through events.h; it
 * keeps the live blocks and the sites, and spills the lifetimes.
 *
 * Pools and sites belong to the whole trace. A process has its own copies, which hold what does not
 * add up over processes, and which are added to the findings when it ends. There are two kinds of
 * high water: a *gauge* has one process's, for the report, and a *level* has that of all processes
 * together, which is peak_bytes.
 *
 * A call that fails gives false, NULL or NO_NUMBER and sets errno, which analyser_explain puts into
 * words. After that the analyser can only be freed. */
#ifndef PLUGINS_MEMORY_ANALYSER_ANALYSER_H
#define PLUGINS_MEMORY_ANALYSER_ANALYSER_H

#include "plugins/memory/analyser/blocks.h"
#include "plugins/memory/analyser/findings.h"
#include "plugins/memory/analyser/inheritance.h"
#include "plugins/memory/analyser/resident.h"

struct analyser_settings {
	const char *spill_path; /* borrowed; NULL if no percentile will be wanted */
	uint64_t lifetime_rows, live_rows;
	bool one_pool; /* the rows of only one pool will be shown */
};

/* The live bytes of one class of heaps in one process. */
struct gauge {
	uint64_t live_bytes, high_water_bytes, high_water_ns;
	uint64_t dropped_bytes; /* by process_drop_blocks, which is no fall of the curve */

	struct curve_builder curve;
};

struct process_pool {
	uint64_t live_bytes, high_water_bytes, high_water_ns;
	uint32_t pool;
};

struct process_site {
	struct peak_share bytes;
	uint64_t allocations, allocated_bytes, temporary_allocations;
	uint32_t pool, process_pool, site;
};

struct thread {
	uint64_t id;
	uint64_t fresh_address[CLASS_COUNT]; /* if its latest event made a block live */
	uint64_t stack_end; /* or 0 */
};

struct heap {
	struct blocks blocks;
	struct process *process;
	struct gauge *gauge;
	struct level *level;
	uint64_t shared_until_ns; /* blocks up to this time may be shared with a child; or 0 */
	struct analyser *analyser;
	enum heap_class class;
	uint64_t number;
};

struct process {
	VECTOR(struct process_site) sites;
	VECTOR(struct process_pool) pools;
	VECTOR(struct thread) threads;
	VECTOR(struct heap *) heaps;
	struct gauge gauges[CLASS_COUNT];
	struct level *levels; /* the findings', or else `own_levels` */
	struct level own_levels[CLASS_COUNT];
	struct holding holding;
	struct mappings mappings;
	VECTOR(struct region) regions; /* of the snapshot that is being read */
	struct index site_numbers, pool_numbers, thread_numbers, heap_numbers;
	struct sequence sequence;
	struct analyser *analyser;
	uint64_t number;
	uint32_t pid; /* or 0 */
	uint32_t program; /* text, or NO_NUMBER */
	bool forked; /* so the blocks that it frees without having made them were its parent's */
	bool inheritance_known, has_other_allocator, searched;
};

/* Beside each pool of the findings. */
struct pool_state {
	struct lifetime_buffer buffer;
	struct ranking longest, largest;
};

struct analyser {
	struct findings findings;
	VECTOR(struct pool_state) pool_states;
	VECTOR(struct process *) processes; /* NULL once ended */
	struct index pool_numbers, site_numbers, process_numbers, mapping_numbers;
	uint64_t checkpoint_period_ns;
	struct ranking_rule longest, largest;
	uint64_t free_count;
	struct inheritance inheritance;
	bool started;
	struct spill spill;
	const char *spill_path;
};

struct analyser *analyser_new(const struct analyser_settings *settings, struct error *error);
/* Ends every process, and moves the findings out. */
bool analyser_finish(struct analyser *analyser, struct findings *findings);
void analyser_free(struct analyser *analyser); /* accepts NULL */
void analyser_explain(const struct analyser *analyser, struct error *error);

/* Each of these finds the thing, or makes it. */
uint32_t analyser_named_pool(struct analyser *analyser, uint32_t text, enum heap_class class);
uint32_t analyser_call_site_pool(struct analyser *analyser, uint32_t frame, enum heap_class class);
struct process *analyser_process(struct analyser *analyser, uint64_t number);
struct heap *process_heap(struct process *process, uint64_t number);
uint32_t process_thread(struct process *process, uint64_t id);
uint32_t process_site(struct process *process, uint32_t pool, uint32_t stack);

/* Every event, of any kind, is also noted here. */
void process_note_event(struct process *process, enum event_kind kind, uint64_t sequence_number,
			uint64_t time_ns);
/* The same for a run of allocations and frees that leaves no number out. */
void process_note_run(struct process *process, uint64_t first_number, uint64_t count,
		      uint64_t time_ns);
/* From now on its bytes are not added to those of the others: it has stopped, or the trace does not
 * tell when it ran. */
void process_set_apart(struct process *process);
/* At an exec: the blocks are gone, and were neither freed nor leaked. */
bool process_drop_blocks(struct process *process);
/* False if there is no such live block. */
bool process_note_lost(struct process *process, uint64_t address, bool indirectly);
/* For steady growth: when the sites' live bytes are next wanted, and to note them then. */
uint64_t analyser_next_checkpoint_ns(const struct analyser *analyser);
bool analyser_take_checkpoint(struct analyser *analyser);
/* Frees a process that has no more events, so that a long build's do not pile up. */
bool process_end(struct process *process);
void process_free(struct process *process);

#endif
