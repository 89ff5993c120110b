#include "lib/perfevent/names.h"

#include <ctype.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <string.h>

#include "lib/base/list.h"
#include "lib/base/text.h"

#define SOFTWARE(config) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config
#define HARDWARE(config) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config

static const struct {
	const char *name;
	uint32_t type;
	uint64_t config;
	const char *alias;
} generic[] = {
	{ "task-clock", SOFTWARE(TASK_CLOCK), "task-clock-ns" },
	{ "cpu-clock", SOFTWARE(CPU_CLOCK), "cpu-clock-ns" },
	{ "page-faults", SOFTWARE(PAGE_FAULTS), "faults" },
	{ "minor-faults", SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "context-switches", SOFTWARE(CONTEXT_SWITCHES), "cs" },
	{ "cpu-migrations", SOFTWARE(CPU_MIGRATIONS), "migrations" },
	{ "alignment-faults", SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", SOFTWARE(EMULATION_FAULTS) },
	{ "cycles", HARDWARE(CPU_CYCLES), "cpu-cycles" },
	{ "instructions", HARDWARE(INSTRUCTIONS) },
	{ "branches", HARDWARE(BRANCH_INSTRUCTIONS), "branch-instructions" },
	{ "branch-misses", HARDWARE(BRANCH_MISSES) },
	{ "cache-references", HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", HARDWARE(CACHE_MISSES) },
	{ "bus-cycles", HARDWARE(BUS_CYCLES) },
	{ "ref-cycles", HARDWARE(REF_CPU_CYCLES) },
	{ "stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND), "idle-cycles-frontend" },
	{ "stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND), "idle-cycles-backend" },
};

static const char *const caches[] = {
	[PERF_COUNT_HW_CACHE_L1D] = "L1-dcache", [PERF_COUNT_HW_CACHE_L1I] = "L1-icache",
	[PERF_COUNT_HW_CACHE_LL] = "LLC",	 [PERF_COUNT_HW_CACHE_DTLB] = "dTLB",
	[PERF_COUNT_HW_CACHE_ITLB] = "iTLB",	 [PERF_COUNT_HW_CACHE_BPU] = "branch",
	[PERF_COUNT_HW_CACHE_NODE] = "node",
};

/* By operation, then by result. */
static const char *const cache_accesses[][2] = {
	[PERF_COUNT_HW_CACHE_OP_READ] = { "loads", "load-misses" },
	[PERF_COUNT_HW_CACHE_OP_WRITE] = { "stores", "store-misses" },
	[PERF_COUNT_HW_CACHE_OP_PREFETCH] = { "prefetches", "prefetch-misses" },
};

static bool fill(struct event *event, const char *name, uint32_t type, uint64_t config)
{
	*event = (struct event){ .type = type, .config = config };
	snprintf(event->name, sizeof event->name, "%s", name);
	snprintf(event->metric, sizeof event->metric, "%s%s", event->name,
		 event_is_clock(event) ? "_ns" : "");
	for (char *at = event->metric; *at; at++)
		*at = *at == '-' ? '_' : tolower((unsigned char)*at);
	return true;
}

static bool find_raw(const char *name, struct event *event)
{
	size_t digits = name[0] == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;
	if (digits == 0 || digits > 16 || name[1 + digits])
		return false;
	uint64_t config = strtoull(name + 1, NULL, 16);
	AUTO_FREE char *usual = xasprintf("r%04" PRIx64, config);
	return fill(event, usual, PERF_TYPE_RAW, config);
}

bool event_find(const char *name, struct event *event, struct error *error)
{
	AUTO_STRLIST struct strlist known = { 0 };
	for (size_t i = 0; i < COUNT_OF(generic); i++) {
		if (key_equal(name, generic[i].name) ||
		    (generic[i].alias && key_equal(name, generic[i].alias)))
			return fill(event, generic[i].name, generic[i].type, generic[i].config);
		strlist_add(&known, generic[i].name);
	}
	for (uint64_t cache = 0; cache < COUNT_OF(caches); cache++) {
		for (uint64_t i = 0; i < 2 * COUNT_OF(cache_accesses); i++) {
			uint64_t operation = i / 2, result = i % 2;
			char *usual = xasprintf("%s-%s", caches[cache],
						cache_accesses[operation][result]);
			strlist_add_owned(&known, usual);
			if (key_equal(name, usual))
				return fill(event, usual, PERF_TYPE_HW_CACHE,
					    cache | operation << 8 | result << 16);
		}
	}
	if (find_raw(name, event))
		return true;
	if (strchr(name, ':'))
		return error_set(error,
				 "unknown event '%.80s': tracepoints and modifiers are not "
				 "supported; for ':u', set the option `kernel` to no",
				 name);
	const char *nearest = str_nearest(name, strlist_words(&known));
	if (nearest)
		return error_set(error, "unknown event '%.80s'; did you mean '%s'?", name, nearest);
	return error_set(error,
			 "unknown event '%.80s': give a software, hardware or cache event as "
			 "`perf list` names it, or a raw one such as r01c2",
			 name);
}

bool event_is_clock(const struct event *event)
{
	return !event_is_hardware(event) && (event->config == PERF_COUNT_SW_TASK_CLOCK ||
					     event->config == PERF_COUNT_SW_CPU_CLOCK);
}

bool event_is_hardware(const struct event *event)
{
	return event->type != PERF_TYPE_SOFTWARE;
}

bool event_needs_kernel(const struct event *event)
{
	return !event_is_hardware(event) && (event->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
					     event->config == PERF_COUNT_SW_CPU_MIGRATIONS);
}
