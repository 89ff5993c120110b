/* Text in aligned columns.
 *
 *     AUTO_TABLE struct table table = { .indent = 2 };
 *     table_column(&table, "workload", ALIGN_LEFT);
 *     table_column(&table, "wall", ALIGN_RIGHT);
 *     table_row(&table);
 *     table_cell(&table, STYLE_BOLD, "%s", label);
 *     table_number(&table, STYLE_PLAIN, median, "ns");
 *     table_print(&table, &screen);
 *
 * Cells may hold any bytes. A column whose cells are all empty is left out, and so is a heading of
 * empty titles. On a narrow terminal, names are abbreviated, optional columns go, and then the
 * widest text is cut; figures never are. */
#ifndef CORE_VIEW_TERMINAL_TABLE_H
#define CORE_VIEW_TERMINAL_TABLE_H

#include "core/view/screen.h"

/* A name, of a function or a place, is to the left, and is cut so that its end stays. */
enum align { ALIGN_LEFT, ALIGN_RIGHT, ALIGN_NAME };

struct table {
	size_t indent;
	struct table_column *columns;
	size_t column_count;
	struct table_row *rows;
	size_t row_count;
	size_t dropped_count; /* once printed: the optional columns that did not fit */
};

void table_column(struct table *table, const char *title, enum align align);
/* Lets a narrow terminal leave out the latest column. Ranks count from 1; the lowest stay longest,
 * and those of one rank go together. */
void table_optional(struct table *table, unsigned rank);
/* Starts a row, which may have fewer cells than there are columns. */
void table_row(struct table *table);
void table_cell(struct table *table, enum style style, const char *format, ...) PRINTF_LIKE(3);
void table_skip(struct table *table); /* an empty cell */
void table_number(struct table *table, enum style style, double value, const char *unit);
/* "low … high", or an empty cell if either is NaN. */
void table_range(struct table *table, enum style style, double low, double high, const char *unit);
void table_print(struct table *table, const struct screen *screen); /* nothing, with no rows */
void table_free(struct table *table);
#define AUTO_TABLE CLEANUP(table_free)

#endif
