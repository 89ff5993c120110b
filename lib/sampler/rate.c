#include "lib/sampler/rate.h"

#include "lib/base/clock.h"

#define SPAN_NS (100 * NS_PER_MS)
/* In short tasks: the credit at which the rate rises, and the most that is kept. */
enum { CREDIT_TO_RISE = 3, CREDIT_LIMIT = 10 };

static int64_t short_task_ns(const struct rate_chooser *chooser)
{
	return SHORT_TASK_PERIODS * chooser->period;
}

void rate_expect_short_tasks(struct rate_chooser *chooser)
{
	chooser->credit_ns = CREDIT_LIMIT * short_task_ns(chooser);
	chooser->has_short_tasks = true;
}

void rate_note_exit(struct rate_chooser *chooser)
{
	chooser->credit_ns += short_task_ns(chooser);
	if (chooser->credit_ns > CREDIT_LIMIT * short_task_ns(chooser))
		chooser->credit_ns = CREDIT_LIMIT * short_task_ns(chooser);
	chooser->has_short_tasks |= chooser->credit_ns > CREDIT_TO_RISE * short_task_ns(chooser);
}

void rate_note_sample(struct rate_chooser *chooser, int64_t weight)
{
	chooser->span_cpu_ns += weight;
	chooser->credit_ns = chooser->credit_ns > weight ? chooser->credit_ns - weight : 0;
	chooser->has_short_tasks &= chooser->credit_ns > 0;
}

void rate_note_switch(struct rate_chooser *chooser, int64_t time)
{
	int64_t span_ns = time - chooser->span_start;
	chooser->span_switches++;
	if (span_ns < SPAN_NS)
		return;
	if (chooser->span_cpu_ns > span_ns)
		span_ns = chooser->span_cpu_ns;
	chooser->switches_often |=
		chooser->span_switches > span_ns / (NS_PER_S / MANY_SWITCHES_PER_S);
	chooser->span_start = time;
	chooser->span_switches = chooser->span_cpu_ns = 0;
}

enum rate rate_choose(const struct rate_chooser *chooser)
{
	if (chooser->has_short_tasks)
		return RATE_HIGH;
	return chooser->switches_often ? RATE_LOW : RATE_USUAL;
}
