#include "core/run/session.h"

#include "core/process/interrupt.h"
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

static void advance(struct session *session, json_object *records)
{
	session->position += json_length(records);
	JSON_EACH(record, records)
		if (session->events.recorded)
			session->events.recorded(record);
}

bool session_has_finished(const struct session *session, size_t position)
{
	return store_has_parked(session->store, session->catalog->workloads[position].index);
}

static void record_parked(struct session *session)
{
	const struct catalog *catalog = session->catalog;
	while (session->position < catalog->workload_count && !session->error.message &&
	       session_has_finished(session, session->position)) {
		AUTO_JSON json_object *records = store_unpark(
			session->store, catalog->workloads[session->position].index,
			session_group_size(catalog, session->position), &session->error);
		advance(session, records);
	}
}

void session_record(struct session *session, size_t position, json_object *records)
{
	if (position != session->position) {
		store_park(session->store, records, &session->error);
	} else if (store_append(session->store, records, &session->error)) {
		advance(session, records);
		record_parked(session);
	}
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
	record_parked(session);
	while (session->position < session->catalog->workload_count &&
	       !session_is_ending(session)) {
		if (session->jobs > 1)
			side_by_side_run_batch(session);
		else
			run_group(session);
	}
	spawner_close(&session->spawner);
	if (session->position == session->catalog->workload_count)
		store_drop_parked(session->store);
	AUTO_FREE char *scratch = path_join(session->store->directory, "scratch");
	rmdir(scratch); /* it stays if a failed workload left its files there */
}
