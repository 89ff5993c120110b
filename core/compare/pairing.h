/* Two records side by side, and the rows that they give. */
#ifndef CORE_COMPARE_PAIRING_H
#define CORE_COMPARE_PAIRING_H

#include "core/compare/side.h"

/* The thresholds are those in the candidate's record. */
struct pairing {
	struct side baseline, candidate;
	const struct strlist *gate; /* NULL for the default */
	bool paired, trusts_unpaired;
	size_t lane_count; /* if some lanes have yet to run; else 0 */
	int64_t cpu_count; /* of the host, or 0 */
	size_t first_row, end_row; /* its part of the rows, once they are all added */
};

/* With the gate of the candidate's record. */
struct pairing pairing_of_variants(const struct record *baseline, const struct record *candidate,
				   const char *run_directory);
void pairing_free(struct pairing *pairing);
#define AUTO_PAIRING CLEANUP(pairing_free)

bool pairing_succeeded(const struct pairing *pairing); /* on both sides */
/* The lanes of either side, the candidate's first. */
void pairing_list_lanes(const struct pairing *pairing, struct strlist *lanes);

/* Each adds rows that are measured, but not yet decided. */
void pairing_add_timed(struct pairing *pairing, struct verdict_rows *rows);
void pairing_add_lane(struct pairing *pairing, const char *lane, struct verdict_rows *rows);
/* Both of those, and a row for whatever the gate names and neither side has. */
void pairing_add_all(struct pairing *pairing, struct verdict_rows *rows);
/* Those that pairing_add_all added. They stay part of `all`. */
struct verdict_rows pairing_own_rows(const struct pairing *pairing, struct verdict_rows all);

#endif
