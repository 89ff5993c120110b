#include "core/run/trial_transfer.h"

#include <string.h>

#include "lib/base/file.h"

/* Both ends are the same program, so structs travel as they are. The texts follow this. */
struct header {
	bool worked_under_a_lane;
	struct output out, err;
	size_t record_length;
};

void trial_detach(struct trial *trial)
{
	capture_list_free(&trial->record->captures);
	trial_make_bench_file(trial);
}

static bool send_output(int fd, const struct output *output)
{
	return fd_write_all(fd, output->head.data, output->head.length) &&
	       fd_write_all(fd, output->tail.data, output->tail.length);
}

bool trial_export(const struct trial *trial, int fd)
{
	AUTO_FREE char *line = record_to_line(trial->record);
	struct header header;
	memset(&header, 0, sizeof header);
	header.worked_under_a_lane = trial->worked_under_a_lane;
	header.out = trial->kept.out;
	header.err = trial->kept.err;
	header.record_length = strlen(line);
	return fd_write_all(fd, &header, sizeof header) && fd_write_all(fd, line, strlen(line)) &&
	       send_output(fd, &header.out) && send_output(fd, &header.err);
}

static bool receive_text(int fd, size_t length, struct text *text)
{
	AUTO_FREE char *bytes = xmalloc(length + 1);
	bool whole = fd_read_all(fd, bytes, length);
	text_add_bytes(text, bytes, whole ? length : 0);
	return whole;
}

static bool receive_output(int fd, const struct output *sent, struct output *output)
{
	*output = (struct output){ .size = sent->size, .checksum = sent->checksum };
	return receive_text(fd, sent->head.length, &output->head) &&
	       receive_text(fd, sent->tail.length, &output->tail);
}

static void sort_captures(struct trial *trial)
{
	const struct workload_spec *spec = trial->workload->spec;
	struct record_capture *next = trial->record->captures.items;
	for (size_t i = 0; i < spec->lane_count; i++) {
		struct record_capture *capture =
			record_find_capture(trial->record, spec->lanes[i].lane->name);
		if (capture) {
			struct record_capture displaced = *next;
			*next++ = *capture;
			*capture = displaced;
		}
	}
}

static void take_captures(struct trial *trial, struct capture_list *captures)
{
	struct capture_list *own = &trial->record->captures;
	EACH(capture, *captures) {
		/* A slowdown measured beside other work would be wrong. */
		record_capture_clear_perturbation(capture);
		capture->side_by_side = true;
		*ARRAY_ADD(own->items, own->count) = *capture;
	}
	captures->count = 0;
	sort_captures(trial);
}

/* With no timed execution, the workload is judged by the lanes', and one that went well decides. */
static void take_outcome(struct trial *trial, struct record *record, bool worked,
			 struct execution *kept)
{
	if (trial->workload->spec->runs != 0 || trial->worked_under_a_lane)
		return;
	trial->worked_under_a_lane = worked;
	if (!worked && record->status == RECORD_OK)
		return;
	trial->record->status = record->status;
	trial->record->exit_code = record->exit_code;
	record_set_failure(trial->record, NULL, NULL, NULL);
	trial->record->failure = STEAL(record->failure);
	trial->kept_failure = false;
	trial_keep_output(trial, kept);
	trial->kept_failure = record->status != RECORD_OK;
}

bool trial_import(struct trial *trial, int fd)
{
	struct header header;
	AUTO_TEXT struct text line = { 0 };
	AUTO_EXECUTION struct execution kept = { 0 };
	if (!fd_read_all(fd, &header, sizeof header) ||
	    !receive_text(fd, header.record_length, &line) ||
	    !receive_output(fd, &header.out, &kept.out) ||
	    !receive_output(fd, &header.err, &kept.err))
		return false;
	AUTO_RECORD struct record *record =
		record_from_line(line.data, line.length, trial->label, 1, NULL);
	if (!record)
		return false;
	take_captures(trial, &record->captures);
	trial->record->self_timed |= record->self_timed;
	caveat_add_all(&trial->record->caveats, &record->caveats);
	if (record->status == RECORD_INTERRUPTED) {
		trial->record->status = RECORD_INTERRUPTED;
		trial->halted = true;
	} else if (!trial->halted) {
		take_outcome(trial, record, header.worked_under_a_lane, &kept);
	}
	return true;
}
