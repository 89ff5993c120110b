#include "core/view/table.h"

#include <math.h>

#include "lib/base/units.h"

enum { GAP = 2, NARROWEST_CUT = 12 };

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

static size_t natural_width(const struct table *table, size_t column)
{
	size_t widest = 0;
	for (const struct table_row *row = table->rows; row < table->rows + table->row_count;
	     row++) {
		size_t width = column < row->count ? display_width(row->cells[column].text) : 0;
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
		if (column->align == ALIGN_LEFT &&
		    column->width > (widest ? widest->width : NARROWEST_CUT))
			widest = column;
	}
	return widest;
}

static struct table_column *most_optional_column(const struct table *table)
{
	struct table_column *found = NULL;
	for (size_t i = 0; i < table->column_count; i++) {
		struct table_column *column = &table->columns[i];
		if (column->width && column->optional_rank > (found ? found->optional_rank : 0))
			found = column;
	}
	return found;
}

static void lay_out(struct table *table, size_t available)
{
	size_t total = table->indent;
	for (size_t i = 0; i < table->column_count; i++) {
		size_t width = table->columns[i].width = natural_width(table, i);
		total += width ? width + GAP : 0;
	}
	struct table_column *column;
	while (available && total > available + GAP && (column = most_optional_column(table))) {
		total -= column->width + GAP;
		column->width = 0;
	}
	for (; available && total > available + GAP && (column = widest_text_column(table));
	     total--)
		column->width--;
}

static void print_row(const struct table *table, const struct table_row *row,
		      const struct screen *screen)
{
	size_t owed = table->indent; /* blanks are put off, so that no line ends in them */
	for (size_t i = 0; i < table->column_count && i < row->count; i++) {
		const struct table_column *column = &table->columns[i];
		if (column->width == 0)
			continue;
		AUTO_FREE char *text = display_cut(row->cells[i].text, column->width);
		size_t slack = column->width - display_width(text);
		owed += column->align == ALIGN_RIGHT ? slack : 0;
		if (*text) {
			fprintf(screen->out, "%*s", (int)owed, "");
			screen_print(screen, row->cells[i].style, "%s", text);
			owed = 0;
		}
		owed += GAP + (column->align == ALIGN_LEFT ? slack : 0);
	}
	screen_end_line(screen);
}

void table_print(struct table *table, const struct screen *screen)
{
	if (table->row_count == 0)
		return;
	lay_out(table, screen->width);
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
