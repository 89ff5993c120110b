#include "core/bisect/answer.h"

#include <float.h>
#include <math.h>

#include "core/record/codec.h"
#include "core/view/terminal/table.h"
#include "core/view/wording.h"
#include "lib/base/json.h"

enum { INDENT = 2, DETAIL_INDENT = 4, SHOWN_COMMITS = 8 };
enum shape { SHAPE_NONE, SHAPE_COMMIT, SHAPE_RANGE, SHAPE_STEPS, SHAPE_DRIFT };

static bool names_commit(const struct bisect_step *step)
{
	return step->kind == FINDING_COMMIT && step->candidates.count == 1;
}

static enum shape shape_of(const struct bisect *bisect)
{
	double drift = 0, sudden = 0;
	EACH(step, bisect->steps) {
		double size = fmin(fabs(log(step->measure->row->ratio)), DBL_MAX);
		*(step->kind == FINDING_DRIFT ? &drift : &sudden) += size;
	}
	if (!bisect->steps.count)
		return SHAPE_NONE;
	if (drift > sudden)
		return SHAPE_DRIFT;
	if (bisect->steps.count > 1)
		return SHAPE_STEPS;
	return names_commit(bisect->steps.items) ? SHAPE_COMMIT : SHAPE_RANGE;
}

/* The step that is the answer: the first that is more than a drift beneath the threshold. */
static const struct bisect_step *first_step(const struct bisect *bisect)
{
	EACH(step, bisect->steps)
		if (step->kind != FINDING_DRIFT || step->measure->row->verdict == VERDICT_WORSE)
			return shape_of(bisect) == SHAPE_DRIFT ? NULL : step;
	return NULL;
}

static void print_figure(const struct screen *screen, const struct comparison_row *row)
{
	AUTO_FREE char *change = verdict_change(row);
	screen_print(screen, STYLE_PLAIN, "%s → %s, ", verdict_value(row, row->baseline_value).text,
		     verdict_value(row, row->candidate_value).text);
	screen_print(screen, row->verdict == VERDICT_WORSE ? STYLE_BAD : STYLE_PLAIN, "%s", change);
	screen_end_line(screen);
}

static void print_movers(const struct screen *screen, const struct bisect_step *step)
{
	const struct changes *changes = step->changes;
	if (!changes) {
		if (step->was_profiled)
			screen_line(screen, STYLE_DIM, INDENT,
				    "No lane shows a function that moved by more than noise.");
		return;
	}
	AUTO_TABLE struct table table = { .indent = DETAIL_INDENT };
	table_column(&table, "", ALIGN_RIGHT);
	table_column(&table, "", ALIGN_NAME);
	table_column(&table, "", ALIGN_LEFT);
	EACH(change, *changes) {
		table_row(&table);
		table_cell(&table, STYLE_BOLD, "%s",
			   format_signed(change->difference, change->unit).text);
		table_cell(&table, STYLE_ACCENT, "%s", change->function);
		table_cell(&table, STYLE_DIM, "%s%s", change->caller ? "from " : "",
			   change->caller ? change->caller : "");
		EACH(line, step->lines) {
			if (line->change != change)
				continue;
			table_row(&table);
			table_cell(&table, STYLE_PLAIN, "%s",
				   format_signed(line->values[1] - line->values[0], change->unit)
					   .text);
			table_cell(&table, STYLE_PLAIN, "  %s:%u", line->file, line->line);
			table_cell(&table, STYLE_PLAIN, "%s", line->text);
		}
	}
	screen_line(screen, STYLE_PLAIN, INDENT, "What moved, by %s.%s:", changes->items->lane,
		    changes->items->column);
	table_print(&table, screen);
}

static const char *explanation_of(const struct bisect_step *step)
{
	if (step->kind == FINDING_SKIPPED)
		return "It is one of these. They cannot be told apart, because only the last can "
		       "be "
		       "measured.";
	if (step->kind == FINDING_DRIFT)
		return "The change is spread over these commits.";
	if (step->kind == FINDING_UNRESOLVED)
		return "The search could not narrow it down. Try an exact count as the --metric, a "
		       "quieter machine, or this range alone.";
	if (step->branch_is_innocent)
		return "This is a merge, and its branch is no worse by itself: the cause is the "
		       "two "
		       "sides together, or an edit in the merge.";
	return step->is_merge
		       ? "This is a merge. The cause is in it, or in a commit that it brought."
		       : NULL;
}

static void print_step(const struct screen *screen, const struct bisect_step *step)
{
	const struct bisect_measure *measure = step->measure;
	screen_end_line(screen);
	if (step->kind == FINDING_COMMIT)
		screen_line(screen, STYLE_BOLD, 0, "%.*s %s", SHORT_HASH, measure->to,
			    step->subject);
	else
		screen_line(screen, STYLE_BOLD, 0, "%.*s..%.*s, %zu commit%s", SHORT_HASH,
			    measure->from, SHORT_HASH, measure->to, step->candidates.count,
			    step->candidates.count == 1 ? "" : "s");
	screen_print(screen, STYLE_PLAIN,
		     "  against %s%.*s: ", step->kind == FINDING_COMMIT ? "its parent " : "",
		     SHORT_HASH, measure->from);
	print_figure(screen, measure->row);
	if (step->merged_by)
		screen_line(screen, STYLE_PLAIN, INDENT, "It came in with the merge %.*s.",
			    SHORT_HASH, step->merged_by);
	if (explanation_of(step))
		screen_paragraph(screen, STYLE_PLAIN, INDENT, explanation_of(step));
	if (step->kind == FINDING_SKIPPED && step->candidates.count <= SHOWN_COMMITS)
		EACH(commit, step->candidates)
			screen_line(screen, STYLE_PLAIN, DETAIL_INDENT, "%.*s", SHORT_HASH,
				    *commit);
	print_movers(screen, step);
	screen_line(screen, STYLE_DIM, INDENT, "profrun show %s", measure->comparison.directory);
}

static void print_drift(const struct screen *screen, const struct bisect *bisect)
{
	AUTO_TABLE struct table table = { .indent = INDENT };
	for (size_t i = 0; i < 3; i++)
		table_column(&table, "", ALIGN_LEFT);
	EACH(step, bisect->steps) {
		AUTO_FREE char *change = verdict_change(step->measure->row);
		table_row(&table);
		table_cell(&table, STYLE_PLAIN, "%.*s..%.*s", SHORT_HASH, step->measure->from,
			   SHORT_HASH, step->measure->to);
		table_cell(&table, STYLE_PLAIN, "%s", change);
		table_cell(&table, STYLE_PLAIN, "%s", names_commit(step) ? step->subject : "");
	}
	screen_end_line(screen);
	table_print(&table, screen);
}

static void print_conclusion(const struct screen *screen, const struct bisect *bisect)
{
	const struct bisect_step *first = first_step(bisect);
	enum verdict verdict = bisect->whole->row->verdict;
	AUTO_TEXT struct text text = { 0 };
	if (shape_of(bisect) == SHAPE_STEPS)
		text_addf(&text, "It got worse in %zu steps. ", bisect->steps.count);
	if (first && names_commit(first))
		text_addf(&text, "The first commit at which %s is worse is %s.", bisect->figure,
			  first->measure->to);
	else if (first)
		text_addf(&text, "No one commit can be named. It is first worse in %.*s..%.*s.",
			  SHORT_HASH, first->measure->from, SHORT_HASH, first->measure->to);
	else if (bisect->steps.count)
		text_addf(&text,
			  "It is a gradual drift over %.*s..%.*s. No one commit is the cause.",
			  SHORT_HASH, bisect->steps.items->measure->from, SHORT_HASH,
			  bisect->steps.items[bisect->steps.count - 1].measure->to);
	else if (verdict == VERDICT_WORSE)
		text_add(&text,
			 "That difference did not repeat, so there is nothing to search for.");
	else if (verdict == VERDICT_INCONCLUSIVE)
		text_add(&text, "GOOD and BAD cannot be told apart. Allow a longer --max-time, or "
				"take an exact count as the --metric.");
	else
		text_addf(&text, "BAD is %s GOOD, so there is nothing to search for.",
			  verdict == VERDICT_SAME ? "the same as" : "better than");
	screen_end_line(screen);
	screen_paragraph(screen, STYLE_BOLD, 0, text.data);
}

/* Those of the comparisons that the answer rests on. */
static struct caveat_list caveats_of(const struct bisect *bisect)
{
	struct caveat_list caveats = { 0 };
	EACH(step, bisect->steps)
		commit_comparison_caveats(&step->measure->comparison, step->measure->row, &caveats);
	if (!bisect->steps.count)
		commit_comparison_caveats(&bisect->whole->comparison, bisect->whole->row, &caveats);
	return caveats;
}

void bisect_print(const struct bisect *bisect, const struct view_target *target)
{
	const struct screen *screen = &target->results;
	CLEANUP(caveat_list_free) struct caveat_list caveats = caveats_of(bisect);
	EACH(caveat, caveats) {
		AUTO_FREE char *line = caveat_line(caveat->kind, caveat->message);
		if (target->aside.out)
			screen_paragraph(&target->aside, STYLE_WARN, 0, line);
	}
	AUTO_FREE char *label = workload_id_label(&bisect->whole->row->workload);
	screen_print(screen, STYLE_BOLD, "%s %s", label, bisect->figure);
	screen_print(screen, STYLE_PLAIN, ", from GOOD to BAD: ");
	print_figure(screen, bisect->whole->row);
	EACH(commit, bisect->skipped)
		screen_line(screen, STYLE_WARN, 0, "skipped %.*s: %s", SHORT_HASH, commit->name,
			    commit->value);
	EACH(commit, bisect->undone)
		screen_line(screen, STYLE_PLAIN, 0,
			    "%.*s made it worse too, but later commits made up for that.",
			    SHORT_HASH, *commit);
	if (shape_of(bisect) == SHAPE_DRIFT)
		print_drift(screen, bisect);
	else
		EACH(step, bisect->steps)
			print_step(screen, step);
	print_conclusion(screen, bisect);
}

static void set_figures(json_object *object, const struct bisect_measure *measure)
{
	const struct comparison_row *row = measure->row;
	json_set_number(object, "baseline_value", row->baseline_value);
	json_set_number(object, "candidate_value", row->candidate_value);
	json_set(object, "ratio", json_number(row->ratio));
	json_set(object, "low", json_number(row->low));
	json_set(object, "high", json_number(row->high));
	json_set_string(object, "verdict", verdict_name(row->verdict));
	json_set_string(object, "run", measure->comparison.directory);
}

static json_object *mover_json(const struct bisect_step *step, const struct change *change)
{
	json_object *object = json_object_new_object();
	json_set_string(object, "function", change->function);
	json_set_string(object, "lane", change->lane);
	json_set_string(object, "column", change->column);
	json_set_string(object, "unit", change->unit);
	json_set_number(object, "difference", change->difference);
	json_object *lines = json_ensure_array(object, "lines");
	EACH(line, step->lines) {
		if (line->change != change)
			continue;
		json_object *entry = json_object_new_object();
		json_set_string(entry, "file", line->file);
		json_set_int(entry, "line", line->line);
		json_set_string(entry, "text", line->text);
		json_set_number(entry, "difference", line->values[1] - line->values[0]);
		json_push(lines, entry);
	}
	return object;
}

static json_object *step_json(const struct bisect_step *step)
{
	static const char *const kinds[] = { "commit", "skipped", "drift", "unresolved" };
	json_object *object = json_object_new_object();
	json_set_string(object, "kind",
			step->kind == FINDING_COMMIT && step->is_merge ? "merge"
								       : kinds[step->kind]);
	json_set_string(object, "commit", names_commit(step) ? step->measure->to : NULL);
	json_set_string(object, "subject", names_commit(step) ? step->subject : NULL);
	json_set(object, "candidates", json_strings(strlist_words(&step->candidates)));
	json_set_string(object, "from", step->measure->from);
	json_set_string(object, "to", step->measure->to);
	json_set_string(object, "merged_by", step->merged_by);
	set_figures(object, step->measure);
	json_object *changes = json_ensure_array(object, "changes");
	if (step->changes)
		EACH(change, *step->changes)
			json_push(changes, mover_json(step, change));
	return object;
}

void bisect_write_json(const struct bisect *bisect, FILE *out)
{
	static const char *const shapes[] = { "none", "commit", "range", "steps", "drift" };
	const struct bisect_step *first = first_step(bisect);
	const struct comparison_row *row = bisect->whole->row;
	AUTO_FREE char *label = workload_id_label(&row->workload);
	AUTO_JSON json_object *object = json_object_new_object();
	json_set_string(object, "schema", "profrun.bisect/v1");
	json_set_string(object, "result", shapes[shape_of(bisect)]);
	json_set_string(object, "commit", first && names_commit(first) ? first->measure->to : NULL);
	json_object *candidates = json_ensure_array(object, "candidates");
	json_set_string(object, "good", bisect->whole->from);
	json_set_string(object, "bad", bisect->whole->to);
	json_set_string(object, "workload", label);
	json_set_string(object, "metric", bisect->figure);
	json_set_string(object, "unit", row->unit);
	set_figures(object, first ? first->measure : bisect->whole);
	set_figures(json_ensure_object(object, "overall"), bisect->whole);
	json_object *steps = json_ensure_array(object, "steps");
	EACH(step, bisect->steps) {
		json_push(steps, step_json(step));
		EACH(commit, step->candidates)
			json_push(candidates, json_string(*commit));
	}
	json_set(object, "undone", json_strings(strlist_words(&bisect->undone)));
	json_set(object, "skipped", json_pairs(&bisect->skipped));
	json_set_int(object, "builds", (int64_t)bisect->builds->commits.count);
	json_set_int(object, "comparisons", (int64_t)bisect->builds->comparison_count);
	json_set_string(object, "directory", bisect->builds->directory);
	json_object *listed = json_ensure_array(object, "caveats");
	CLEANUP(caveat_list_free) struct caveat_list caveats = caveats_of(bisect);
	EACH(caveat, caveats)
		json_push(listed, codec_write(&caveat_codec, caveat));
	fprintf(out, "%s\n", json_pretty(object));
}
