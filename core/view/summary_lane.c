#include "core/view/summary_lane.h"

#include <math.h>

#include "core/record/stored_run.h"
#include "core/view/caveats.h"
#include "core/view/headline.h"
#include "core/view/sites.h"
#include "core/view/table.h"
#include "lib/base/units.h"

enum { SITE_LIMIT = 5, ROW_LIMIT = 10, BAR_WIDTH = 10, VALUE_LIMIT = 4, WIDTH_FOR_CALLERS = 90 };

void summary_print_caveat_kinds(const struct screen *screen, const json_object *holder)
{
	AUTO_FREE char *kinds = caveats_list_kinds(holder, ", ");
	if (*kinds)
		screen_print(screen, STYLE_WARN, "  [%s]", kinds);
}

static void print_slowdown(const struct screen *screen, const json_object *perturbation)
{
	double ratio = json_get_number(perturbation, "ratio");
	double low = json_get_number(perturbation, "low");
	double high = json_get_number(perturbation, "high");
	if (isnan(ratio))
		return;
	int digits = ratio < 10 ? 2 : ratio < 100;
	screen_print(screen, STYLE_DIM, "  slowdown %.*f×", digits, ratio);
	if (!isnan(low) && !isnan(high))
		screen_print(screen, STYLE_DIM, " (%.*f× … %.*f×)", digits, low, digits, high);
}

static void print_heading(const struct screen *screen, size_t indent, const json_object *capture)
{
	screen_print(screen, STYLE_PLAIN, "%*s", (int)indent, "");
	screen_print(screen, STYLE_BOLD, "%s", json_get_string_or(capture, "kind", "lane"));
	if (record_capture_is_usable(capture))
		print_slowdown(screen, json_get(capture, "perturbation"));
	else
		screen_print(screen, STYLE_BAD, "  %s",
			     json_get_string_or(capture, "state", "unknown"));
	summary_print_caveat_kinds(screen, capture);
	screen_end_line(screen);
}

static void print_metrics(const struct screen *screen, size_t indent, const json_object *summary)
{
	AUTO_STRLIST struct strlist names = { 0 };
	headline_names(summary, "metrics", &names);
	AUTO_TABLE struct table table = { .indent = indent };
	table_column(&table, "", ALIGN_LEFT);
	table_column(&table, "", ALIGN_RIGHT);
	table_column(&table, "", ALIGN_RIGHT);
	for (size_t i = 0; i < names.count; i++) {
		json_object *metric = json_get(json_get(summary, "metrics"), names.items[i]);
		const char *unit = json_get_string(metric, "unit");
		table_row(&table);
		table_cell(&table, STYLE_PLAIN, "%s", names.items[i]);
		table_number(&table, STYLE_BOLD, json_get_number(metric, "value"), unit);
		table_range(&table, STYLE_DIM, json_get_number(metric, "low"),
			    json_get_number(metric, "high"), unit);
	}
	table_print(&table, screen);
}

static void print_rest(const struct screen *screen, size_t indent, size_t count, size_t shown)
{
	if (count <= shown)
		return;
	screen_print(screen, STYLE_DIM, "%*sand %s more", (int)indent, "",
		     units_format((double)(count - shown), "count").text);
	screen_end_line(screen);
}

static void print_title(const struct screen *screen, size_t indent, const char *name,
			const char *remark)
{
	screen_end_line(screen);
	screen_print(screen, STYLE_PLAIN, "%*s%s%s", (int)indent, "", name, remark);
	screen_end_line(screen);
}

static void print_table(const struct screen *screen, size_t indent, const char *name,
			const json_object *stored)
{
	json_object *columns = json_get(stored, "columns"), *rows = json_get(stored, "rows");
	AUTO_TABLE struct table table = { .indent = indent };
	JSON_EACH(column, columns)
		table_column(&table, json_get_string_or(column, "name", ""),
			     json_get_string(column, "unit") ? ALIGN_RIGHT : ALIGN_LEFT);
	for (size_t i = 0; i < json_length(rows) && i < ROW_LIMIT; i++) {
		table_row(&table);
		JSON_EACH(cell, json_at(rows, i)) {
			if (json_as_string(cell))
				table_cell(&table, STYLE_PLAIN, "%s", json_as_string(cell));
			else
				table_number(&table, STYLE_PLAIN, json_as_number(cell),
					     json_get_string(json_at(columns, cell_index), "unit"));
		}
	}
	print_title(screen, indent, name, json_length(rows) ? ":" : ": none");
	table_print(&table, screen);
	print_rest(screen, indent, json_length(rows), ROW_LIMIT);
}

static void add_bar(struct table *table, double share)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	AUTO_TEXT struct text bar = { 0 };
	for (long left = lround(fmin(fmax(share, 0), 1) * BAR_WIDTH * 8); left > 0; left -= 8)
		text_add(&bar, eighths[left < 8 ? left : 8]);
	table_cell(table, STYLE_ACCENT, "%s", text_string(&bar));
}

static void add_caller(struct table *table, const struct site *site)
{
	double share = (double)site->caller_value / (double)site->values[0];
	if (!site->caller || site->values[0] <= 0)
		table_skip(table);
	else if (site->caller_value == site->values[0])
		table_cell(table, STYLE_DIM, "%s", site->caller);
	else /* the share goes first, where a narrow terminal cannot cut it off */
		table_cell(table, STYLE_DIM, "%.0f%% %s", floor(share * 100), site->caller);
}

static void add_site_columns(struct table *table, const struct profile *profile,
			     size_t screen_width)
{
	for (unsigned i = 0; i < profile->column_count && i < VALUE_LIMIT; i++) {
		table_column(table, profile->columns[i].name, ALIGN_RIGHT);
		table_optional(table, i ? 2 + i : 0);
	}
	table_column(table, "share", ALIGN_RIGHT);
	table_column(table, "", ALIGN_LEFT);
	table_optional(table, 1);
	table_column(table, "function", ALIGN_LEFT);
	table_column(table, "where", ALIGN_LEFT);
	table_column(table, "called from", ALIGN_LEFT);
	table_optional(table, screen_width < WIDTH_FOR_CALLERS ? 2 : 0);
}

static void add_site(struct table *table, const struct profile *profile, const struct site *site,
		     double share, bool with_bar)
{
	table_row(table);
	for (size_t i = 0; i < profile->column_count && i < VALUE_LIMIT; i++)
		table_number(table, STYLE_PLAIN, (double)site->values[i], profile->columns[i].unit);
	if (isnan(share))
		table_skip(table);
	else if (share > 0 && share < 0.001)
		table_cell(table, STYLE_PLAIN, "<0.1%%");
	else
		table_cell(table, STYLE_PLAIN, "%.1f%%", share * 100);
	add_bar(table, with_bar && !isnan(share) ? share : 0);
	AUTO_FREE char *place = site_place(site);
	table_cell(table, STYLE_BOLD, "%s", site_function(site));
	/* A function with no symbol is already named after its module. */
	AUTO_FREE char *in_place = xasprintf(" in %s", place);
	table_cell(table, STYLE_DIM, "%s", str_ends(site_function(site), in_place) ? "" : place);
	add_caller(table, site);
}

static void print_sites(const struct screen *screen, size_t indent, const char *name,
			const struct profile *profile)
{
	AUTO_TABLE struct table table = { .indent = indent };
	add_site_columns(&table, profile, screen->width);
	AUTO_SITES struct sites sites = sites_rank(profile);
	double total = (double)profile_total(profile, 0);
	for (size_t i = 0; i < sites.count && i < SITE_LIMIT; i++)
		add_site(&table, profile, &sites.items[i],
			 total > 0 ? (double)sites.items[i].values[0] / total : NAN,
			 screen->width > 0);
	AUTO_FREE char *remark = xasprintf(", top sites by %s:", profile->columns[0].name);
	print_title(screen, indent, name, sites.count ? remark : ": no stacks");
	table_print(&table, screen);
	print_rest(screen, indent, sites.count, SITE_LIMIT);
}

bool summary_print_lane(const struct screen *screen, size_t indent, const char *run_directory,
			const json_object *capture, struct error *error)
{
	print_heading(screen, indent, capture);
	if (!record_capture_is_usable(capture))
		return true;
	indent += 2;
	AUTO_JSON json_object *summary = stored_summary(run_directory, capture, error);
	if (!summary) {
		AUTO_JSON json_object *stand_in = headline_stand_in(capture);
		print_metrics(screen, indent, stand_in);
		return false;
	}
	print_metrics(screen, indent, summary);

	AUTO_STRLIST struct strlist tables = { 0 };
	headline_names(summary, "tables", &tables);
	for (size_t i = 0; i < tables.count; i++)
		print_table(screen, indent, tables.items[i],
			    json_get(json_get(summary, "tables"), tables.items[i]));

	AUTO_STRLIST struct strlist profiles = { 0 };
	headline_names(summary, "profiles", &profiles);
	for (size_t i = 0; i < profiles.count; i++) {
		json_object *entry = json_get(json_get(summary, "profiles"), profiles.items[i]);
		AUTO_FREE char *path = profile_stored_path(run_directory, entry, error);
		AUTO_PROFILE struct profile *profile =
			path ? profile_read_leaves(path, error) : NULL;
		if (!profile)
			return false;
		print_sites(screen, indent, profiles.items[i], profile);
	}
	return true;
}
