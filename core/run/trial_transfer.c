#include "core/run/trial_transfer.h"

void trial_detach(struct trial *trial)
{
	json_set(trial->record, "captures", json_object_new_array());
	trial_make_bench_file(trial);
}

/* json-c carries any bytes between two of its own users. */
static json_object *export_output(const struct output *output)
{
	json_object *exported = json_object_new_object();
	json_set(exported, "head",
		 json_object_new_string_len(text_string(&output->head), (int)output->head.length));
	json_set(exported, "tail",
		 json_object_new_string_len(text_string(&output->tail), (int)output->tail.length));
	json_set_int(exported, "size", (int64_t)output->size);
	json_set_int(exported, "checksum", output->checksum);
	return exported;
}

static void import_text(struct text *text, json_object *bytes)
{
	text_add_bytes(text, json_as_string(bytes), (size_t)json_object_get_string_len(bytes));
}

static void import_output(struct output *output, json_object *exported)
{
	output_free(output);
	import_text(&output->head, json_get(exported, "head"));
	import_text(&output->tail, json_get(exported, "tail"));
	output->size = (uint64_t)json_get_int(exported, "size", 0);
	output->checksum = (uint32_t)json_get_int(exported, "checksum", 0);
}

json_object *trial_export(const struct trial *trial)
{
	json_object *exported = json_object_new_object();
	json_set(exported, "record", json_object_get(trial->record));
	json_set_int(exported, "status", trial->status);
	json_set_bool(exported, "worked", trial->worked_under_a_lane);
	json_set(exported, "out", export_output(&trial->kept.out));
	json_set(exported, "err", export_output(&trial->kept.err));
	return exported;
}

static void sort_captures(struct trial *trial)
{
	const struct workload_spec *spec = trial->workload->spec;
	json_object *sorted = json_object_new_array();
	for (size_t i = 0; i < spec->lane_count; i++) {
		json_object *capture = record_capture(trial->record, spec->lanes[i].lane->name);
		if (capture)
			json_push(sorted, json_object_get(capture));
	}
	json_set(trial->record, "captures", sorted);
}

/* With no timed execution, the workload is judged by the lanes', and one that went well decides. */
static void import_outcome(struct trial *trial, json_object *exported, enum trial_status status)
{
	json_object *record = json_get(exported, "record");
	if (trial->workload->spec->runs != 0 || trial->worked_under_a_lane)
		return;
	trial->worked_under_a_lane = json_get_bool(exported, "worked");
	if (!trial->worked_under_a_lane && status == TRIAL_OK)
		return;
	trial->status = status;
	trial->kept_failure = status != TRIAL_OK;
	json_set(trial->record, "exit_code", json_object_get(json_get(record, "exit_code")));
	json_set(trial->record, "failure", json_object_get(json_get(record, "failure")));
	import_output(&trial->kept.out, json_get(exported, "out"));
	import_output(&trial->kept.err, json_get(exported, "err"));
}

void trial_import(struct trial *trial, json_object *exported)
{
	json_object *record = json_get(exported, "record");
	JSON_EACH(capture, json_get(record, "captures")) {
		/* A slowdown measured beside other work would be wrong. */
		json_set(capture, "perturbation", json_object_new_object());
		json_set_bool(capture, "side_by_side", true);
		json_push(json_get(trial->record, "captures"), json_object_get(capture));
	}
	sort_captures(trial);
	JSON_EACH(caveat, json_get(record, "caveats"))
		record_add_caveat(trial->record, json_get_string(caveat, "kind"), "%s",
				  json_get_string(caveat, "message"));

	enum trial_status status = (enum trial_status)json_get_int(exported, "status", 0);
	if (status == TRIAL_INTERRUPTED) {
		trial->status = status;
		trial->halted = true;
	} else if (!trial->halted) {
		import_outcome(trial, exported, status);
	}
}
