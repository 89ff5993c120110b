/* Sums by a text, to find the largest. */
#ifndef PLUGINS_WAIT_LANE_TALLY_H
#define PLUGINS_WAIT_LANE_TALLY_H

#include <uthash.h>

struct tally {
	char *text;
	double sum;
	UT_hash_handle hh;
};

struct tally *tally_add(struct tally **table, const char *text, double amount);
void tally_sort(struct tally **table); /* the largest first */
void tally_free(struct tally **table);

#endif
