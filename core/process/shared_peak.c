#include "core/process/shared_peak.h"

#include <sys/param.h>

#include "lib/base/file.h"
#include "lib/proc/status.h"

enum { VMSTAT_LIMIT = 1 << 16 };

struct migration migration_read(void)
{
	AUTO_TEXT struct text vmstat = { 0 };
	file_read("/proc/vmstat", VMSTAT_LIMIT, &vmstat, NULL);
	return (struct migration){
		.done = proc_field(&vmstat, "\npgmigrate_success ") +
			proc_field(&vmstat, "\npgmigrate_fail "),
		.under_way = proc_field(&vmstat, "\nnr_isolated_anon ") +
			     proc_field(&vmstat, "\nnr_isolated_file "),
	};
}

int64_t migration_between(struct migration before, struct migration after)
{
	return MAX(after.done - before.done, 0) + MAX(before.under_way, after.under_way);
}

void shared_peak_add(struct shared_peak *peak, int64_t sum_bytes, size_t processes,
		     int64_t moving_pages)
{
	/* The kernel moves at most a huge page's worth at once, and only those pages can still be
	 * on their way when the next process is read. */
	int64_t page_size = getpagesize(), batch = page_size / (int64_t)sizeof(uint64_t);
	int64_t recounted = moving_pages + ((int64_t)processes - 1) * MIN(moving_pages, batch);
	peak->bytes = MAX(peak->bytes, sum_bytes - recounted * page_size);

	peak->latest[peak->count++ % SHARED_PEAK_SUMS] = sum_bytes;
	int64_t held = sum_bytes;
	for (size_t i = 0; i < SHARED_PEAK_SUMS; i++)
		held = MIN(held, peak->latest[i]);
	peak->bytes = MAX(peak->bytes, held);
}
