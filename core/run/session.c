#include "core/run/session.h"

#include "core/process/interrupt.h"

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

static void advance(struct session *session, const struct record_list *records)
{
	session->position += records->count;
	EACH(record, *records)
		if (session->events.recorded)
			session->events.recorded(*record);
}

bool session_has_finished(const struct session *session, size_t position)
{
	return store_has_parked(session->store, session->catalog->workloads[position].index);
}

void session_record_parked(struct session *session)
{
	const struct catalog *catalog = session->catalog;
	while (session->position < catalog->workload_count && !session->error.message &&
	       session_has_finished(session, session->position)) {
		AUTO_RECORD_LIST struct record_list records = { 0 };
		store_unpark_records(session->store, catalog->workloads[session->position].index,
				     session_group_size(catalog, session->position), &records,
				     &session->error);
		if (!session->error.message)
			advance(session, &records);
	}
}

void session_record(struct session *session, size_t position, const struct record_list *records)
{
	if (position != session->position) {
		store_park_records(session->store, records, &session->error);
	} else if (store_append_records(session->store, records, &session->error)) {
		advance(session, records);
		session_record_parked(session);
	}
}
