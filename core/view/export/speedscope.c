/* speedscope's own file format: a "sampled" profile for each column, opening on the chosen one. */
#include <inttypes.h>

#include "core/view/export/export.h"
#include "core/view/export/json_text.h"
#include "core/view/profile/names.h"
#include "core/view/profile/rooted_stacks.h"

/* Frames are functions, not lines, or one function would show as many boxes. */
static void write_frames(FILE *out, const struct function_table *functions)
{
	for (size_t i = 0; i < functions->count; i++) {
		const struct profile_frame *frame = functions->frames[i];
		put_quoted(out, i ? ",\n{\"name\":" : "\n{\"name\":", frame->function);
		if (frame->file || frame->module)
			put_quoted(out, ",\"file\":", frame->file ? frame->file : frame->module);
		fputc('}', out);
	}
}

static const char *unit_name(const char *unit)
{
	return str_equal(unit, "ns") ? "nanoseconds" : str_equal(unit, "bytes") ? "bytes" : "none";
}

static void write_column(FILE *out, const struct profile *profile,
			 const struct function_table *functions, size_t column)
{
	const struct profile_stack *end =
		profile->stack_count ? profile->stacks + profile->stack_count : profile->stacks;
	put_quoted(out, "{\"type\":\"sampled\",\"name\":", profile->columns[column].name);
	fprintf(out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%" PRId64 ",\"samples\":[",
		unit_name(profile->columns[column].unit), profile_total(profile, column));
	size_t written = 0;
	for (const struct profile_stack *stack = profile->stacks; stack != end; stack++) {
		if (stack->values[column] == 0)
			continue;
		fputs(written++ ? ",\n[" : "\n[", out);
		for (size_t level = 0; level < stack_height(stack); level++)
			fprintf(out, "%s%zu", level ? "," : "",
				functions->of_frame[stack_frame_number(profile, stack, level)]);
		fputc(']', out);
	}
	fputs("],\n\"weights\":[", out);
	written = 0;
	for (const struct profile_stack *stack = profile->stacks; stack != end; stack++)
		if (stack->values[column])
			fprintf(out, "%s%" PRId64, written++ ? "," : "", stack->values[column]);
	fputs("]}", out);
}

/* The format has no place for a note. */
static char *name_with_caveats(const struct chosen_profile *chosen)
{
	struct text name = { 0 };
	text_add(&name, chosen->title);
	for (size_t i = 0; i < chosen->caveats.count; i++)
		text_addf(&name, " [caveat: %s]", chosen->caveats.items[i].kind);
	return text_take(&name);
}

bool export_speedscope(FILE *out, const struct chosen_profile *chosen, struct error *error)
{
	size_t columns[PROFILE_COLUMN_LIMIT];
	size_t column_count = choice_list_columns(chosen, columns, error);
	if (column_count == 0)
		return false;
	AUTO_FUNCTION_TABLE struct function_table functions = function_table_of(chosen->profile);
	fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\",\n", out);
	put_quoted(out, "\"exporter\":", PACKAGE_NAME "@" PACKAGE_VERSION);
	AUTO_FREE char *name = name_with_caveats(chosen);
	put_quoted(out, ",\"name\":", name);
	fputs(",\"activeProfileIndex\":0,\n\"shared\":{\"frames\":[", out);
	write_frames(out, &functions);
	fputs("]},\n\"profiles\":[", out);
	for (size_t i = 0; i < column_count; i++) {
		fputs(i ? ",\n" : "\n", out);
		write_column(out, chosen->profile, &functions, columns[i]);
	}
	fputs("]}\n", out);
	return true;
}
