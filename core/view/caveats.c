#include "core/view/caveats.h"

#include "core/view/stored_comparison.h"

enum { MANY_CAVEATS = 200 };

static struct caveat *find_or_add(struct caveats *caveats, const char *lane, const char *kind,
				  const char *message)
{
	for (size_t i = 0; i < caveats->count; i++) {
		struct caveat *known = &caveats->items[i];
		if (str_equal(known->message, message) && str_equal(known->kind, kind) &&
		    str_equal(known->lane, lane))
			return known;
	}
	struct caveat *added = ARRAY_ADD(caveats->items, caveats->count);
	*added = (struct caveat){ xstrdup(lane), xstrdup(kind), xstrdup(message) };
	return added;
}

void caveats_add(struct caveats *caveats, const char *workload, const char *lane, const char *kind,
		 const char *message)
{
	struct caveat *caveat = find_or_add(caveats, lane, kind, message);
	if (workload && caveat->workload_count++ < CAVEAT_NAMED_LIMIT)
		strlist_add(&caveat->workloads, workload);
}

void caveats_add_list(struct caveats *caveats, const char *workload, const char *lane,
		      const json_object *holder)
{
	JSON_EACH(caveat, json_get(holder, "caveats"))
		caveats_add(caveats, workload, lane, json_get_string_or(caveat, "kind", "caveat"),
			    json_get_string_or(caveat, "message", ""));
}

void caveats_add_record(struct caveats *caveats, const json_object *record,
			const struct selection *selection)
{
	AUTO_FREE char *label = record_label(record);
	caveats_add_list(caveats, label, NULL, record);
	JSON_EACH(capture, json_get(record, "captures"))
		if (selection_has_capture(selection, capture))
			caveats_add_list(caveats, label, json_get_string(capture, "kind"), capture);
}

/* A folder that was copied in part can end at the end of a line, and so look whole. */
static bool lacks_records(const struct stored_run *run)
{
	return (int64_t)run->lines.number < json_get_int(run->info, "workload_count", 0);
}

static bool lacks_comparison(const struct stored_run *run)
{
	if (stored_comparison_exists(run))
		return false;
	AUTO_STORED_RUN struct stored_run start = { .results_path = xstrdup(run->results_path) };
	AUTO_ERROR struct error error = { 0 };
	if (!stored_run_rewind(&start, &error))
		return false;
	AUTO_JSON json_object *first = stored_run_next(&start, &error);
	if (!str_equal(json_get_string(json_get(first, "acquisition"), "method"), "random_rounds"))
		return false;
	AUTO_JSON json_object *second = stored_run_next(&start, &error);
	return second &&
	       !str_equal(json_get_string(first, "variant"), json_get_string(second, "variant"));
}

/* Why the run may not be all there, or NULL. */
static const char *shortfall(const struct stored_run *run)
{
	const char *status = json_get_string(run->info, "status");
	if (str_equal(status, "running"))
		return "This run has not finished: it is still going, or it was killed. If it is "
		       "over, run the same command with --resume to complete it.";
	if (str_equal(status, "interrupted"))
		return "This run was interrupted, so workloads may be missing. Run the same "
		       "command with --resume to complete it.";
	if (str_equal(status, "incomplete"))
		return "This run was merged from shards with gaps, so workloads are missing. "
		       "Complete the shards, and merge them again.";
	if (!str_equal(status, "complete"))
		return "This run's results could not all be stored, so workloads may be missing. "
		       "Make room, and run the same command with --resume.";
	if (lacks_records(run))
		return "results.jsonl has fewer records than the run wrote. Copy the run's whole "
		       "folder, or run the same command with --resume.";
	if (lacks_comparison(run))
		return "This run has variants but no comparison.json, so its verdicts are missing. "
		       "Copy the run's whole folder, or run the same command with --resume.";
	return NULL;
}

void caveats_add_run(struct caveats *caveats, const struct stored_run *run)
{
	const char *cause = shortfall(run);
	caveats_add_list(caveats, NULL, NULL, run->info);
	if (cause)
		caveats_add(caveats, NULL, NULL, "run_unfinished", cause);
	if (run->torn)
		caveats_add(caveats, NULL, NULL, "record_torn",
			    "The last record of results.jsonl is cut short and was left out. Run "
			    "the same command with --resume to measure that workload again.");
}

void caveats_add_unreadable(struct caveats *caveats, const char *workload, json_object *capture,
			    const char *cause)
{
	AUTO_FREE char *message =
		xasprintf("%s. Copy the run's whole folder, or run the workload again.", cause);
	record_add_caveat(capture, "results_unreadable", "%s", message);
	if (caveats)
		caveats_add(caveats, workload, json_get_string(capture, "kind"),
			    "results_unreadable", message);
}

bool caveats_run_is_partial(const struct stored_run *run)
{
	return run->torn || shortfall(run);
}

char *caveats_list_kinds(const json_object *holder, const char *separator)
{
	AUTO_STRLIST struct strlist kinds = { 0 };
	JSON_EACH(caveat, json_get(holder, "caveats")) {
		const char *kind = json_get_string(caveat, "kind");
		if (kind && !strlist_contains(&kinds, kind))
			strlist_add(&kinds, kind);
	}
	return strlist_join(&kinds, separator);
}

bool caveats_are_many(const struct caveats *caveats)
{
	return caveats->count >= MANY_CAVEATS;
}

char *caveat_subject(const struct caveat *caveat)
{
	AUTO_FREE char *named = strlist_join(&caveat->workloads, ", ");
	struct text subject = { 0 };
	if (caveat->lane)
		text_addf(&subject, "%s%s", caveat->lane, *named ? " on " : "");
	text_add(&subject, named);
	if (caveat->workload_count > caveat->workloads.count)
		text_addf(&subject, " and %zu more",
			  caveat->workload_count - caveat->workloads.count);
	return text_take(&subject);
}

char *caveat_line(const struct caveat *caveat)
{
	return xasprintf("caveat: %s: %s", caveat->kind, caveat->message);
}

void caveats_flush(struct caveats *caveats, const struct screen *screen)
{
	for (size_t i = 0; screen->out && i < caveats->count; i++) {
		const struct caveat *caveat = &caveats->items[i];
		AUTO_FREE char *subject = caveat_subject(caveat);
		if (screen->width)
			screen_end_line(screen);
		screen_print(screen, STYLE_WARN, "caveat: %s", caveat->kind);
		if (*subject)
			screen_print(screen, STYLE_DIM, " (%s)", subject);
		if (screen->width)
			screen_end_line(screen);
		else
			fputs(": ", screen->out);
		screen_paragraph(screen, STYLE_PLAIN, screen->width ? 2 : 0,
				 *caveat->message ? caveat->message : "\n");
	}
	caveats_free(caveats);
}

void caveats_free(struct caveats *caveats)
{
	for (size_t i = 0; i < caveats->count; i++) {
		free(caveats->items[i].lane);
		free(caveats->items[i].kind);
		free(caveats->items[i].message);
		strlist_free(&caveats->items[i].workloads);
	}
	free(caveats->items);
	*caveats = (struct caveats){ 0 };
}

bool caveats_print_run(const struct screen *screen, struct stored_run *run,
		       const struct selection *selection, struct error *error)
{
	AUTO_CAVEATS struct caveats caveats = { 0 };
	if (!screen->out)
		return true;
	if (!stored_run_rewind(run, error))
		return false;
	EACH_SELECTED(record, selection, run, error) {
		caveats_add_record(&caveats, record, selection);
		if (caveats_are_many(&caveats))
			caveats_flush(&caveats, screen);
	}
	if (!error->message)
		caveats_add_run(&caveats, run);
	caveats_flush(&caveats, screen);
	return !error->message;
}
