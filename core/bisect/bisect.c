#include "core/bisect/bisect.h"

#include <math.h>
#include <string.h>

#include "core/compare/verdict.h"
#include "core/git/commits.h"
#include "core/view/wording.h"
#include "lib/stats/rank.h"

/* Stands in for 0 in a ratio, so that a count that was 0 has a shift too. */
#define NEXT_TO_NOTHING 1e-9
#define ROUND_NS 2e7 /* a round of a probe repeats a workload that is shorter */
#define OBVIOUS 10 /* standard errors */
#define LONGEST_COUNTED_NS 2e9 /* counting instructions takes some 50 times as long */
enum { MOST_REPEATS = 8, MOST_LAYOUTS = 64 };

struct line_search {
	struct bisect *bisect;
	const struct strlist *line;
	struct error *error;
	/* Of a branch: the search that met its merge, and the parent to which it was joined. */
	const struct line_search *outer;
	const char *joined;
};

static bool has_figure(const struct comparison_row *row)
{
	return isfinite(row->ratio) || verdict_is_from_zero(row);
}

static struct reading reading_of(const struct comparison_row *row, size_t id)
{
	struct reading reading = { .worse = row->verdict == VERDICT_WORSE,
				   .better = row->verdict == VERDICT_BETTER,
				   .id = id };
	if (row->ratio > 0) {
		const struct row_layouts *across = &row->layouts;
		bool has_layouts = across->count && across->ratio > 0;
		double width = log(has_layouts ? across->high / across->low : row->high / row->low);
		reading.shift = log(has_layouts ? across->ratio : row->ratio);
		/* Without an interval, it says next to nothing. */
		reading.error = isfinite(width) ? width / 2 / stats_normal_bound(VERDICT_ERROR_RATE)
						: fmax(fabs(reading.shift), 1);
	} else {
		reading.shift = log(fmax(row->candidate_value, NEXT_TO_NOTHING) /
				    fmax(row->baseline_value, NEXT_TO_NOTHING));
	}
	if (row->better == PROFRUN_HIGHER)
		reading.shift = -reading.shift;
	return reading;
}

static struct bisect_measure *measure(struct bisect *bisect, const struct builds_request *request,
				      struct error *error)
{
	struct bisect_measure *measure = xcalloc(1, sizeof *measure);
	*ARRAY_ADD(bisect->measures.items, bisect->measures.count) = measure;
	measure->from = xstrdup(request->commits[0]);
	measure->to = xstrdup(request->commits[1]);
	return builds_compare(bisect->builds, request, &measure->comparison, error) ? measure
										    : NULL;
}

static bool is_of_lane(const char *metric, const struct lane *lane)
{
	return str_starts(metric, lane->name) && metric[strlen(lane->name)] == '.';
}

/* Leaves in the spec only what measures `*metric`, in as many rounds as its verdict takes. */
static void narrow(struct workload_spec *spec, char **metric, bool keeps_lanes)
{
	spec->has_gate = true;
	spec->gate = (struct strlist){ metric, 1 };
	spec->runs = RUNS_UNSET;
	size_t own = 0;
	while (own < spec->lane_count && !is_of_lane(*metric, spec->lanes[own].lane))
		own++;
	bool is_lanes = own < spec->lane_count;
	if (is_lanes)
		spec->runs = 0;
	if (is_lanes || !keeps_lanes) {
		spec->lanes = is_lanes ? &spec->lanes[own] : NULL;
		spec->lane_count = is_lanes;
	}
}

static bool is_memory(const struct comparison_row *row)
{
	return str_equal(row->unit, "bytes");
}

static bool explains_cpu(const struct workload_spec *spec)
{
	for (size_t i = 0; i < spec->lane_count; i++)
		if (spec->lanes[i].lane->explains & PROFRUN_EXPLAINS_CPU)
			return true;
	return false;
}

/* Why a commit gave no figure, or NULL if it is not to blame. */
static char *fault_of(const struct bisect_measure *measure, size_t side, const char *metric)
{
	const struct record *record = measure->comparison.records.items[side];
	if (record->status != RECORD_OK)
		return xstrdup(failure_cause(record));
	if (measure->comparison.records.items[!side]->status != RECORD_OK)
		return NULL;
	EACH(row, measure->comparison)
		if (row->gated && (side ? row->candidate_runs : row->baseline_runs))
			return NULL;
	return xasprintf("it gives no %s", metric);
}

static bool was_measured(const struct bisect *bisect, const char *commit)
{
	EACH(measure, bisect->measures)
		if ((*measure)->row &&
		    (str_equal((*measure)->from, commit) || str_equal((*measure)->to, commit)))
			return true;
	return false;
}

/* Of one execution at BAD; NaN if it was not timed. */
static double wall_ns_of(const struct bisect *bisect)
{
	return metric_list_median(&bisect->whole->comparison.records.items[1]->metrics, "wall_ns");
}

/* Executions in one round of a probe. More cost little beside a relink, if they are short. */
static int64_t repeats_of(const struct bisect *bisect)
{
	struct reading whole = reading_of(bisect->whole->row, 0);
	if (whole.shift > OBVIOUS * whole.error)
		return 1;
	return (int64_t)fmin(MOST_REPEATS, fmax(1, ROUND_NS / wall_ns_of(bisect)));
}

/* The error of one pair of a count that varies, if that is slight beside the threshold; else 0. */
static double slight_noise_of(const struct bisect *bisect)
{
	const struct comparison_row *row = bisect->whole->row;
	double error = reading_of(row, 0).error * sqrt((double)row->candidate_runs);
	return row->lane && !row->exact && error < row->threshold / 4 ? error : 0;
}

static enum answer_kind ask(const struct question *question, struct reading *reading, void *context)
{
	const struct line_search *search = context;
	struct bisect *bisect = search->bisect;
	char *const *commits = search->line->items;
	struct builds_request request = { bisect->workload,
					  { commits[question->from], commits[question->to] },
					  *bisect->workload->spec };
	struct workload_spec *spec = &request.spec;
	if (pairs_get(&bisect->skipped, request.commits[0]) ||
	    pairs_get(&bisect->skipped, request.commits[1]))
		return ANSWER_UNMEASURABLE;
	char *gate[] = { bisect->figure, NULL };
	bool confirms = question->kind == QUESTION_CONFIRMATION;
	narrow(spec, gate, confirms);
	if (question->kind == QUESTION_PROBE && spec->runs) {
		spec->runs = question->rounds * repeats_of(bisect);
		/* The luck of one build's layout would be the same in every probe of it. */
		if (!spec->layouts)
			spec->layouts =
				(int64_t)fmin(MOST_LAYOUTS, fmax(FEWEST_LAYOUTS, question->rounds));
	}
	/* With no gate to decide, a lane runs once. */
	double noise = question->kind == QUESTION_PROBE ? slight_noise_of(bisect) : 0;
	if (noise > 0)
		spec->gate = (struct strlist){ 0 };
	AUTO_FREE struct lane_use *lanes = xcalloc(spec->lane_count + 1, sizeof *lanes);
	const struct comparison_row *figure = bisect->whole->row;
	if (confirms && bisect->explainers.cpu_time && !figure->lane && !is_memory(figure) &&
	    !explains_cpu(spec)) {
		for (size_t i = 0; i < spec->lane_count; i++)
			lanes[i] = spec->lanes[i];
		lanes[spec->lane_count++].lane = bisect->explainers.cpu_time;
		spec->lanes = lanes;
	}
	struct bisect_measure *result = measure(bisect, &request, search->error);
	if (!result && bisect->builds->unavailable) {
		pairs_set(&bisect->skipped, bisect->builds->unavailable, search->error->message);
		error_clear(search->error);
		return ANSWER_UNMEASURABLE;
	}
	if (!result)
		return ANSWER_STOP;
	EACH(row, result->comparison) {
		AUTO_FREE char *name = verdict_metric(row);
		if (str_equal(name, bisect->figure) && has_figure(row))
			result->row = row;
	}
	bisect->on_measure(result, question->kind);
	for (size_t side = 0; side < 2 && !result->row; side++) {
		AUTO_FREE char *fault = fault_of(result, side, bisect->figure);
		/* One that has given the figure before has only failed this once. */
		if (fault && !was_measured(bisect, request.commits[side]))
			pairs_set(&bisect->skipped, request.commits[side], fault);
	}
	if (!result->row)
		return ANSWER_UNMEASURABLE;
	*reading = reading_of(result->row, bisect->measures.count - 1);
	if (noise > 0)
		reading->error = noise;
	return ANSWER_READING;
}

static bool search_line(struct line_search *context, struct reading whole, const char *merged_by);

/* Adds the steps of the branch that a merge joined, if that is worse by itself. */
static bool search_branch(const struct line_search *outer, struct bisect_step *merge,
			  const char *merged_by)
{
	struct bisect *bisect = outer->bisect;
	const struct bisect_measure *step = merge->measure;
	AUTO_STRLIST struct strlist branch = { 0 };
	commits_of_branch(bisect->builds->catalog->directory, step->to, step->from, &branch);
	if (!branch.count)
		return true;
	struct line_search context = { bisect, &branch, outer->error, outer, step->from };
	struct question question = { QUESTION_VERDICT, 0, branch.count - 1 };
	struct reading whole;
	enum answer_kind answer = ask(&question, &whole, &context);
	if (answer != ANSWER_READING)
		return answer != ANSWER_STOP;
	enum verdict verdict = bisect->measures.items[whole.id]->row->verdict;
	merge->branch_is_innocent = verdict == VERDICT_SAME || verdict == VERDICT_BETTER;
	return !whole.worse || search_line(&context, whole, merged_by ? merged_by : step->to);
}

/* Those of the figure's own row, or else of the first that got worse. */
static const struct changes *changes_of(const struct bisect_measure *measure, bool of_memory)
{
	if (measure->row && measure->row->changes.count)
		return &measure->row->changes;
	EACH(row, measure->comparison)
		if (row->changes.count && row->verdict == VERDICT_WORSE &&
		    is_memory(row) == of_memory)
			return &row->changes;
	return NULL;
}

/* A short execution has too few samples to show what moved, so exact counts are asked then. */
static bool explain(const struct line_search *context, struct bisect_step *step)
{
	struct bisect *bisect = context->bisect;
	const struct bisect_measure *confirmed = step->measure;
	bool of_memory = is_memory(confirmed->row);
	step->was_profiled = confirmed->comparison.records.items[1]->captures.count > 0;
	step->changes = changes_of(confirmed, of_memory);
	if (step->changes)
		step->lines = moved_lines_find(&confirmed->comparison, step->changes);
	struct lane_use use = { of_memory ? bisect->explainers.memory
					  : bisect->explainers.instructions };
	if (step->lines.count || !use.lane || (step->changes && confirmed->row->lane) ||
	    (!of_memory && wall_ns_of(bisect) > LONGEST_COUNTED_NS))
		return true;
	struct builds_request request = { bisect->workload,
					  { confirmed->from, confirmed->to },
					  *bisect->workload->spec };
	request.spec.runs = 0;
	request.spec.has_gate = false;
	request.spec.gate = (struct strlist){ 0 };
	request.spec.lanes = &use;
	request.spec.lane_count = 1;
	const struct bisect_measure *counted = measure(bisect, &request, context->error);
	const struct changes *changes = counted ? changes_of(counted, of_memory) : NULL;
	step->was_profiled = true;
	if (changes) {
		moved_lines_free(&step->lines);
		step->lines = moved_lines_find(&counted->comparison, changes);
		step->changes = step->lines.count || !step->changes ? changes : step->changes;
	}
	return counted != NULL;
}

/* A branch that took in the line that it later joined did not bring that line's steps. */
static bool was_there_before(const struct line_search *context, const char *commit)
{
	for (; context->outer; context = context->outer)
		if (commit_is_ancestor(context->bisect->builds->catalog->directory, commit,
				       context->joined))
			return true;
	return false;
}

static double shift_since(const struct bisect *bisect, size_t first)
{
	double shift = 0;
	for (size_t i = first; i < bisect->steps.count; i++)
		shift += reading_of(bisect->steps.items[i].measure->row, 0).shift;
	return shift;
}

static bool add_step(const struct line_search *context, const struct finding *finding,
		     const char *merged_by)
{
	struct bisect *bisect = context->bisect;
	const char *folder = bisect->builds->catalog->directory;
	const struct bisect_measure *measure = bisect->measures.items[finding->reading.id];
	struct bisect_step step = { finding->kind, measure };
	AUTO_STRLIST struct strlist parents = { 0 };
	commit_parents(folder, measure->to, &parents);
	step.is_merge = parents.count > 1;
	bool is_one = step.kind == FINDING_COMMIT;
	if (was_there_before(context,
			     is_one && parents.count == 2
				     ? parents.items[str_equal(parents.items[0], measure->from)]
				     : measure->to))
		return true;
	if (finding->undone) {
		strlist_add(&bisect->undone, measure->to);
		return true;
	}
	size_t earlier = bisect->steps.count;
	if (step.is_merge && is_one && !search_branch(context, &step, merged_by))
		return false;
	/* The merge is a step too if its branch leaves most of the change unexplained. */
	if (bisect->steps.count > earlier &&
	    shift_since(bisect, earlier) > finding->reading.shift / 3)
		return true;
	if (is_one && (!step.is_merge || step.branch_is_innocent))
		strlist_add(&step.candidates, measure->to);
	else
		commits_added(folder, measure->from, measure->to, &step.candidates);
	step.subject = commit_subject(folder, measure->to);
	step.merged_by = xstrdup(merged_by);
	struct bisect_step *added = ARRAY_ADD(bisect->steps.items, bisect->steps.count);
	*added = step;
	return step.kind == FINDING_DRIFT || explain(context, added);
}

static bool search_line(struct line_search *context, struct reading whole, const char *merged_by)
{
	struct search search = { context->line->count,
				 log1p(context->bisect->whole->row->threshold), ask, context };
	struct findings findings = { 0 };
	bool ok = search_run(&search, whole, &findings);
	EACH(finding, findings)
		ok = ok && add_step(context, finding, merged_by);
	free(findings.items);
	return ok;
}

/* A verdict of worse goes before any other, and then the larger shift. */
static bool moved_more(const struct comparison_row *row, const struct comparison_row *best)
{
	if (!best)
		return true;
	struct reading new = reading_of(row, 0), old = reading_of(best, 0);
	return new.worse != old.worse ? new.worse : new.shift > old.shift;
}

static void explain_no_figure(const struct bisect_measure *measure, struct error *error)
{
	const struct commit_comparison *comparison = &measure->comparison;
	for (size_t side = 0; side < 2; side++) {
		const struct record *record = comparison->records.items[side];
		if (record->status == RECORD_OK)
			continue;
		AUTO_FREE char *tail = failure_tail(record);
		error_format(error,
			     "%s cannot be measured at %s, %s: %s%s%s\nName a commit at which it "
			     "works. If this one lacks only the benchmark's files, name them in "
			     "`from_working_tree`.",
			     record->name, side ? "BAD" : "GOOD", record->variant,
			     failure_cause(record), *tail ? "\n" : "", tail);
		return;
	}
	const char *cause = comparison->ending.not_evaluated_message;
	error_format(error,
		     "there is no figure to follow%s%s\n`profrun show %s` has the comparison",
		     cause ? ": " : "; name one with --metric", cause ? cause : "",
		     comparison->directory);
}

/* Compares the ends in every workload, and takes the figure that moved most. */
static enum store_outcome choose_figure(struct bisect *bisect, size_t *id, struct error *error)
{
	const struct catalog *catalog = bisect->builds->catalog;
	const struct strlist *line = bisect->line;
	for (size_t i = 0; i < catalog->workload_count; i += 2) {
		const struct workload *workload = &catalog->workloads[i];
		struct builds_request request = { workload,
						  { line->items[0], line->items[line->count - 1] },
						  *workload->spec };
		char *gate[] = { (char *)bisect->metric, NULL };
		if (bisect->metric)
			narrow(&request.spec, gate, false);
		else if (request.spec.runs)
			request.spec.runs = RUNS_UNSET;
		struct bisect_measure *ends = measure(bisect, &request, error);
		if (!ends)
			return bisect->builds->unavailable ? STORE_REFUSED : STORE_FAILED;
		EACH(row, ends->comparison)
			if (row->gated && has_figure(row) && row->better != PROFRUN_NEUTRAL &&
			    moved_more(row, ends->row))
				ends->row = row;
		bisect->on_measure(ends, QUESTION_VERDICT);
		if (ends->row && moved_more(ends->row, bisect->whole ? bisect->whole->row : NULL)) {
			bisect->whole = ends;
			bisect->workload = workload;
			*id = bisect->measures.count - 1;
		}
	}
	if (!bisect->whole) {
		explain_no_figure(bisect->measures.items[0], error);
		return STORE_REFUSED;
	}
	bisect->figure = verdict_metric(bisect->whole->row);
	return STORE_OK;
}

enum store_outcome bisect_run(struct bisect *bisect, struct error *error)
{
	size_t id = 0;
	enum store_outcome outcome = choose_figure(bisect, &id, error);
	if (outcome != STORE_OK)
		return outcome;
	struct reading whole = reading_of(bisect->whole->row, id);
	struct line_search context = { bisect, bisect->line, error };
	return !whole.worse || search_line(&context, whole, NULL) ? STORE_OK : STORE_FAILED;
}

void bisect_free(struct bisect *bisect)
{
	EACH(step, bisect->steps) {
		strlist_free(&step->candidates);
		moved_lines_free(&step->lines);
		free(step->subject);
		free(step->merged_by);
	}
	EACH(measure, bisect->measures) {
		commit_comparison_free(&(*measure)->comparison);
		free((*measure)->from);
		free((*measure)->to);
		free(*measure);
	}
	free(bisect->steps.items);
	free(bisect->measures.items);
	free(bisect->figure);
	strlist_free(&bisect->undone);
	pairs_free(&bisect->skipped);
}
