/* One of a lane's tables, or a ranking of one of its profiles, as a block of the terminal. */
#ifndef CORE_VIEW_TERMINAL_LANE_TABLE_H
#define CORE_VIEW_TERMINAL_LANE_TABLE_H

#include "core/view/profile/label_filter.h"
#include "core/view/terminal/table.h"

#define NO_COLUMN SIZE_MAX

/* Where and how a block is printed. */
struct block {
	const struct screen *screen;
	size_t indent;
	const struct lane_summary *summary;
	size_t top; /* how many rows */
	const char *more; /* how to see the others */
	const char *part; /* from label_filter_words, or NULL */
};

/* The lane's own words for a column, or else its name in words. */
char *block_column_title(const struct block *block, const char *name) NEVER_NULL;
/* Whether `typed` is the column's name or its title. */
bool block_names_column(const struct block *block, const char *typed, const char *name);
void block_print_title(const struct block *block, const char *name, const char *remark);
void block_print_rest(const struct block *block, size_t count);
void table_share(struct table *table, enum style style, int64_t part, int64_t whole);

/* Removes the rows of other processes and threads. False if the filter is set and none is left. */
bool lane_table_filter(struct summary_table *table, const struct label_filter *filter,
		       struct label_choices *choices);
/* Numbers go from the largest, and text from A. NO_COLUMN keeps the lane's order. */
void lane_table_print(const struct block *block, const struct summary_table *table,
		      size_t sort_column);

enum profile_ranking { RANK_LEAVES, RANK_BY_SELF, RANK_BY_TOTAL };
/* RANK_LEAVES is for profile_read_leaves, which gives no totals. */
void profile_table_print(const struct block *block, const char *name, const struct profile *profile,
			 size_t column, enum profile_ranking how);

#endif
