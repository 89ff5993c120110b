/* Notes what each site holds at even intervals, from which steady growth is found at the end. When
 * there are too many checkpoints, every other one goes and the interval doubles. */
#include "lib/base/clock.h"
#include "plugins/memory/analyser/analyser.h"

#define FIRST_PERIOD_NS (25 * NS_PER_MS)
enum { CHECKPOINT_LIMIT = 48, LEAST_BYTES = 2048 };

static uint64_t period_ns(const struct analyser *analyser)
{
	return larger(analyser->checkpoint_period_ns, FIRST_PERIOD_NS);
}

uint64_t analyser_next_checkpoint_ns(const struct analyser *analyser)
{
	uint64_t time_ns;
	return __builtin_mul_overflow(analyser->findings.checkpoints.count + 1, period_ns(analyser),
				      &time_ns)
		       ? UINT64_MAX
		       : time_ns;
}

static void keep_every_other(struct findings *findings)
{
	struct checkpoint_entry *entries = findings->checkpoint_entries.items;
	uint32_t entry_count = 0;
	findings->checkpoints.count /= 2;
	for (size_t i = 0; i < findings->checkpoints.count; i++) {
		struct checkpoint kept = findings->checkpoints.items[2 * i + 1];
		if (kept.entry_count)
			memmove(entries + entry_count, entries + kept.first_entry,
				kept.entry_count * sizeof *entries);
		kept.first_entry = entry_count;
		entry_count += kept.entry_count;
		findings->checkpoints.items[i] = kept;
	}
	findings->checkpoint_entries.count = entry_count;
}

static bool add_entries(struct findings *findings, const struct process *process)
{
	VECTOR_EACH(site, process->sites)
		if (site->bytes.live_bytes >= LEAST_BYTES &&
		    !VECTOR_PUSH(findings->checkpoint_entries,
				 (struct checkpoint_entry){ site->bytes.live_bytes, site->site }))
			return false;
	return true;
}

bool analyser_take_checkpoint(struct analyser *analyser)
{
	struct findings *findings = &analyser->findings;
	struct checkpoint checkpoint = { analyser_next_checkpoint_ns(analyser),
					 (uint32_t)findings->checkpoint_entries.count };
	VECTOR_EACH(process, analyser->processes)
		if (*process && !add_entries(findings, *process))
			return false;
	checkpoint.entry_count =
		(uint32_t)findings->checkpoint_entries.count - checkpoint.first_entry;
	if (!VECTOR_PUSH(findings->checkpoints, checkpoint))
		return false;
	if (findings->checkpoints.count == CHECKPOINT_LIMIT) {
		keep_every_other(findings);
		analyser->checkpoint_period_ns = 2 * period_ns(analyser);
	}
	return true;
}
