/* Reads a run's folder. Records are streamed, so memory does not grow with their number. */
#ifndef CORE_RECORD_STORED_RUN_H
#define CORE_RECORD_STORED_RUN_H

#include "core/record/excerpt.h"
#include "core/record/planned.h"
#include "core/record/summary.h"
#include "lib/base/lines.h"

struct stored_run {
	char *directory;
	struct run_info run_info;
	bool torn; /* the last record was cut short by a crash, and was passed over */
	enum record_part part; /* how much of each record is wanted, until the next rewind */
	uint64_t record_start, record_end; /* of the latest record, in results.jsonl */
	json_object *json; /* the latest record as it is stored, if it was read whole */

	char *results_path;
	struct lines lines;
};

/* `path` is the folder, or its run.json or results.jsonl. */
bool stored_run_open(struct stored_run *run, const char *path, struct error *error);
void stored_run_close(struct stored_run *run); /* accepts a zeroed one */
#define AUTO_STORED_RUN CLEANUP(stored_run_close)

/* The next record, which the caller owns. NULL at the end, and at an error, which sets
 * error->message. A workload's variants are next to each other, the baseline first. */
struct record *stored_run_next_record(struct stored_run *run, struct error *error);
bool stored_run_rewind(struct stored_run *run, struct error *error);
/* Whether it is the other revision's failure to run a workload that its catalog does not have. */
bool stored_run_lacks_workload(const struct stored_run *run, const struct record *record);
/* Adds all the records of a small file like results.jsonl. */
bool stored_records_load(const char *path, struct record_list *records, struct error *error);
/* Reads again the record that had this record_start and record_end. */
struct record *stored_record_reread(const char *run_directory, uint64_t start, uint64_t end,
				    struct error *error);
/* Calls `visit` with each workload of run.json's catalog, until it returns false. It may take the
 * workload's strings, leaving NULL. */
bool stored_run_visit_planned(const struct stored_run *run,
			      bool (*visit)(struct planned_workload *workload, void *context),
			      void *context, struct error *error);
struct lane_summary *stored_lane_summary(const char *run_directory,
					 const struct record_capture *capture, struct error *error);

/* A path from a record, joined to the run's folder. One that would leave the folder is an error. */
char *stored_path(const char *run_directory, const char *relative, struct error *error);
/* The same for a file of lines. One that was cut at the end of a line would read as whole, so a
 * file shorter than `size_bytes` is an error. */
char *stored_whole_path(const char *run_directory, const char *relative, int64_t size_bytes,
			struct error *error);

#endif
