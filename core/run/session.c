#include "core/run/session.h"

#include "core/run/interrupt.h"
#include "core/run/side_by_side.h"
#include "lib/base/file.h"

bool session_is_ending(const struct session *session)
{
	return interrupt_pending() || session->error.message;
}

size_t session_group_size(const struct catalog *catalog, size_t position)
{
	const struct workload *first = &catalog->workloads[position];
	size_t size = 1;
	while (position + size < catalog->workload_count && first[size].group == first->group)
		size++;
	return size;
}

static void run_group(struct session *session)
{
	struct group *group = group_begin(session, session->position);
	group_run_timed(group);
	for (size_t lane = 0; lane < group->spec->lane_count; lane++)
		group_run_lane(group, lane);
	group_finish(group);
}

void session_run(struct session *session)
{
	while (session->position < session->catalog->workload_count &&
	       !session_is_ending(session)) {
		if (session->jobs > 1)
			side_by_side_run_batch(session);
		else
			run_group(session);
	}
	spawner_close(&session->spawner);
	AUTO_FREE char *scratch = path_join(session->store->directory, "scratch");
	rmdir(scratch); /* it stays if a failed workload left its files there */
}
