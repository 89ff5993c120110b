#include "core/view/terminal/table.h"

#include <math.h>

#include "lib/base/units.h"

enum { GAP = 2, NARROWEST_CUT = 12, AMPLE_WIDTH = 36, WIDEST_IN_PIPE = 60 };

struct table_cell {
	char *text;
	enum style style;
};

struct table_row {
	struct table_cell *cells;
	size_t count;
};

struct table_column {
	char *title;
	enum align align;
	unsigned optional_rank;
	size_t width; /* 0 leaves it out */
};

void table_column(struct table *table, const char *title, enum align align)
{
	*ARRAY_ADD(table->columns, table->column_count) =
		(struct table_column){ .title = str_printable(title), .align = align };
}

void table_optional(struct table *table, unsigned rank)
{
	table->columns[table->column_count - 1].optional_rank = rank;
}

void table_row(struct table *table)
{
	ARRAY_ADD(table->rows, table->row_count)->count = 0;
}

void table_cell(struct table *table, enum style style, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);
	struct table_row *row = &table->rows[table->row_count - 1];
	*ARRAY_ADD(row->cells, row->count) = (struct table_cell){ str_printable(text), style };
}

void table_skip(struct table *table)
{
	table_cell(table, STYLE_PLAIN, "%s", "");
}

void table_number(struct table *table, enum style style, double value, const char *unit)
{
	table_cell(table, style, "%s", units_format(value, unit).text);
}

void table_range(struct table *table, enum style style, double low, double high, const char *unit)
{
	if (isnan(low) || isnan(high))
		table_skip(table);
	else
		table_cell(table, style, "%s … %s", units_format(low, unit).text,
			   units_format(high, unit).text);
}

static size_t cell_width(const struct table_cell *cell, bool abbreviated)
{
	size_t width = display_width(cell->text);
	if (!abbreviated || width <= AMPLE_WIDTH)
		return width;
	AUTO_FREE char *brief = display_abbreviate(cell->text, true);
	return display_width(brief) < AMPLE_WIDTH ? display_width(brief) : AMPLE_WIDTH;
}

static size_t natural_width(const struct table *table, size_t column, bool abbreviated)
{
	size_t widest = 0;
	for (const struct table_row *row = table->rows; row < table->rows + table->row_count;
	     row++) {
		size_t width =
			column < row->count ? cell_width(&row->cells[column], abbreviated) : 0;
		widest = width > widest ? width : widest;
	}
	size_t title = display_width(table->columns[column].title);
	return widest && title > widest ? title : widest;
}

static struct table_column *widest_text_column(const struct table *table)
{
	struct table_column *widest = NULL;
	for (size_t i = 0; i < table->column_count; i++) {
		struct table_column *column = &table->columns[i];
		if (column->align != ALIGN_RIGHT &&
		    column->width > (widest ? widest->width : NARROWEST_CUT))
			widest = column;
	}
	return widest;
}

static size_t total_width(const struct table *table)
{
	size_t total = table->indent;
	for (size_t i = 0; i < table->column_count; i++)
		total += table->columns[i].width ? table->columns[i].width + GAP : 0;
	return total > GAP ? total - GAP : 0;
}

/* One long name in a pipe overflows its column, and so does not push the others far out. */
static void lay_out_for_pipe(struct table *table)
{
	for (size_t i = 0; i < table->column_count; i++) {
		size_t width = natural_width(table, i, false);
		table->columns[i].width = width < WIDEST_IN_PIPE ? width : WIDEST_IN_PIPE;
	}
}

/* From the lowest rank up, each rank's columns stay if there is room for them all. */
static void drop_optional_columns(struct table *table, size_t available)
{
	size_t used = total_width(table);
	unsigned highest = 0;
	for (size_t i = 0; i < table->column_count; i++) {
		const struct table_column *column = &table->columns[i];
		used -= column->optional_rank && column->width ? column->width + GAP : 0;
		highest = column->optional_rank > highest ? column->optional_rank : highest;
	}
	for (unsigned rank = 1; rank <= highest; rank++) {
		size_t wanted = used;
		for (size_t i = 0; i < table->column_count; i++)
			if (table->columns[i].optional_rank == rank && table->columns[i].width)
				wanted += table->columns[i].width + GAP;
		if (wanted <= available) {
			used = wanted;
			continue;
		}
		for (size_t i = 0; i < table->column_count; i++) {
			if (table->columns[i].optional_rank == rank && table->columns[i].width) {
				table->columns[i].width = 0;
				table->dropped_count++;
			}
		}
	}
}

static size_t widest_name(const struct table *table, size_t column, size_t room)
{
	size_t widest = table->columns[column].width;
	for (const struct table_row *row = table->rows; row < table->rows + table->row_count;
	     row++) {
		AUTO_FREE char *name =
			display_cut_name(column < row->count ? row->cells[column].text : "", room);
		widest = display_width(name) > widest ? display_width(name) : widest;
	}
	return widest;
}

static void lay_out(struct table *table, size_t available)
{
	for (size_t i = 0; i < table->column_count; i++)
		table->columns[i].width =
			natural_width(table, i, table->columns[i].align == ALIGN_NAME);
	drop_optional_columns(table, available);
	struct table_column *column;
	for (size_t total = total_width(table);
	     total > available && (column = widest_text_column(table)); total--)
		column->width--;
	/* What is left over goes back to the names, as far as they can use it. */
	for (size_t i = 0; i < table->column_count && total_width(table) < available; i++) {
		column = &table->columns[i];
		if (column->width && column->align == ALIGN_NAME)
			column->width = widest_name(table, i,
						    column->width + available - total_width(table));
	}
}

static char *fitted_text(const struct table_column *column, const char *text,
			 const struct screen *screen)
{
	if (!screen->width)
		return xstrdup(text);
	return column->align == ALIGN_NAME ? display_cut_name(text, column->width)
					   : display_cut(text, column->width);
}

static void print_row(const struct table *table, const struct table_row *row,
		      const struct screen *screen)
{
	size_t owed = table->indent; /* blanks are put off, so that no line ends in them */
	for (size_t i = 0; i < table->column_count && i < row->count; i++) {
		const struct table_column *column = &table->columns[i];
		if (column->width == 0)
			continue;
		AUTO_FREE char *text = fitted_text(column, row->cells[i].text, screen);
		size_t width = display_width(text),
		       slack = width < column->width ? column->width - width : 0;
		owed += column->align == ALIGN_RIGHT ? slack : 0;
		if (*text) {
			fprintf(screen->out, "%*s", (int)owed, "");
			screen_print(screen, row->cells[i].style, "%s", text);
			owed = 0;
		}
		owed += GAP + (column->align != ALIGN_RIGHT ? slack : 0);
	}
	screen_end_line(screen);
}

void table_print(struct table *table, const struct screen *screen)
{
	if (table->row_count == 0)
		return;
	if (screen->width)
		lay_out(table, screen->width);
	else
		lay_out_for_pipe(table);
	AUTO_FREE struct table_cell *titles = xcalloc(table->column_count + 1, sizeof *titles);
	bool titled = false;
	for (size_t i = 0; i < table->column_count; i++) {
		titles[i] = (struct table_cell){ table->columns[i].title, STYLE_DIM };
		titled |= table->columns[i].width && *titles[i].text;
	}
	if (titled)
		print_row(table, &(struct table_row){ titles, table->column_count }, screen);
	for (size_t i = 0; i < table->row_count; i++)
		print_row(table, &table->rows[i], screen);
}

void table_free(struct table *table)
{
	for (size_t i = 0; i < table->row_count; i++) {
		for (size_t j = 0; j < table->rows[i].count; j++)
			free(table->rows[i].cells[j].text);
		free(table->rows[i].cells);
	}
	for (size_t i = 0; i < table->column_count; i++)
		free(table->columns[i].title);
	free(table->rows);
	free(table->columns);
	*table = (struct table){ 0 };
}
