#include "plugins/callgrind/events.h"

#include <ctype.h>

#include "lib/base/text.h"

int callgrind_add_valgrind_event(struct callgrind_event *events, const char *name)
{
	static const struct {
		const char *name, *metric;
	} known[CALLGRIND_EVENT_COUNT] = {
		{ "Ir", "instructions" },
		{ "Dr", "data_reads" },
		{ "Dw", "data_writes" },
		{ "I1mr", "l1_instruction_misses" },
		{ "D1mr", "l1_read_misses" },
		{ "D1mw", "l1_write_misses" },
		{ "ILmr", "ll_instruction_misses" },
		{ "DLmr", "ll_read_misses" },
		{ "DLmw", "ll_write_misses" },
		{ "Bc", "conditional_branches" },
		{ "Bcm", "conditional_branch_misses" },
		{ "Bi", "indirect_branches" },
		{ "Bim", "indirect_branch_misses" },
	};
	for (int i = 0; i < CALLGRIND_EVENT_COUNT; i++) {
		if (!str_equal(name, known[i].name))
			continue;
		events[i] = (struct callgrind_event){ .unit = "count", .scale = 1 };
		snprintf(events[i].metric, sizeof events[i].metric, "%s", known[i].metric);
		return i;
	}
	return -1;
}

static struct callgrind_event describe(const char *name, bool from_xdebug)
{
	static const struct {
		const char *name;
		struct callgrind_event event;
	} known[] = {
		{ "Time_(10ns)", { "time_ns", "ns", 10 } }, /* xdebug 3 */
		{ "Memory_(bytes)", { "memory_growth_bytes", "bytes", 1 } },
		{ "ns", { "time_ns", "ns", 1 } }, /* pyprof2calltree */
		{ "us", { "time_ns", "ns", 1000 } },
		{ "ms", { "time_ns", "ns", 1000000 } },
		{ "s", { "time_ns", "ns", 1000000000 } },
		{ "Hits", { "samples", "count", 1 } }, /* gperftools */
	};
	/* xdebug 2 left its units out. */
	if (from_xdebug && str_equal(name, "Time"))
		name = "us";
	else if (from_xdebug && str_equal(name, "Memory"))
		name = "Memory_(bytes)";
	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (str_equal(name, known[i].name))
			return known[i].event;

	struct callgrind_event event = { .unit = "count", .scale = 1 };
	size_t length = 0;
	for (; *name && length + 1 < sizeof event.metric; name++)
		if (isalnum((unsigned char)*name))
			event.metric[length++] = (char)tolower((unsigned char)*name);
		else if (length && event.metric[length - 1] != '_' && name[1])
			event.metric[length++] = '_';
	return length ? event : (struct callgrind_event){ "cost", "count", 1 };
}

int callgrind_add_other_event(struct callgrind_event *events, const char *name, size_t column,
			      bool from_xdebug)
{
	struct callgrind_event event = describe(name, from_xdebug);
	if (column >= CALLGRIND_EVENT_COUNT)
		return -1;
	for (size_t earlier = 0; earlier < column; earlier++)
		if (str_equal(events[earlier].metric, event.metric))
			return -1;
	events[column] = event;
	return (int)column;
}
