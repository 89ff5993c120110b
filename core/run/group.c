#include "core/run/group.h"

struct group *group_begin(struct session *session, size_t position)
{
	const struct workload *workloads = &session->catalog->workloads[position];
	struct group *group = xcalloc(1, sizeof *group);
	group->session = session;
	group->spec = workloads->spec;
	group->count = session_group_size(session->catalog, position);
	group->trials = xcalloc(group->count, sizeof *group->trials);
	group->random.state = random_next(&(struct random){ workloads->group }) ^ session->seed;
	for (size_t i = 0; i < group->count; i++)
		trial_begin(&group->trials[i], session, &workloads[i], position + i);
	for (size_t i = 0; i < group->count; i++)
		trial_set_up(&group->trials[i]);
	return group;
}

static void store_records(struct group *group)
{
	struct session *session = group->session;
	AUTO_FREE json_object **records = xcalloc(group->count, sizeof *records);
	for (size_t i = 0; i < group->count && !session->error.message; i++) {
		records[i] = group->trials[i].record;
		trial_store_files(&group->trials[i]);
	}
	if (session->error.message ||
	    !store_append(session->store, records, group->count, &session->error))
		return;
	session->position += group->count;
	for (size_t i = 0; i < group->count; i++) {
		if (session->events.recorded)
			session->events.recorded(records[i]);
	}
}

void group_finish(struct group *group)
{
	for (size_t i = 0; i < group->count; i++)
		trial_clean_up(&group->trials[i]);
	for (size_t i = 0; i < group->count; i++)
		trial_complete_record(&group->trials[i]);
	store_records(group);
	for (size_t i = 0; i < group->count; i++)
		trial_free(&group->trials[i]);
	free(group->trials);
	free(group);
}
