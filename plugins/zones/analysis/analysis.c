/* The start of an analysis, its names, and its findings. */
#include "plugins/zones/analysis/analysis.h"

#include <math.h>

enum { TEXT_BYTES_LIMIT = 4 * NAME_BYTES_LIMIT };

struct scale {
	uint64_t origin;
	int64_t origin_ns;
	double ns_per_tick;
};

uint32_t analysis_text(struct analysis *analysis, const char *text)
{
	if (analysis->texts.bytes.count + strlen(text) > TEXT_BYTES_LIMIT)
		return 0;
	uint32_t place = texts_add_string(&analysis->texts, text);
	return place == NO_NUMBER ? 0 : place;
}

struct name *analysis_name(struct analysis *analysis, const char *text)
{
	text = *text ? text : "[no name]";
	size_t length = strlen(text);
	uint32_t number = intern_find(&analysis->name_numbers, text, length);
	if (number != INTERN_ABSENT)
		return analysis->names.items[number];
	uint32_t place = analysis->names.count <= NAME_LIMIT ? analysis_text(analysis, text) : 0;
	if (!place) {
		if (!analysis->facts.first_refused_name)
			analysis->facts.first_refused_name = analysis_text(analysis, text);
		return analysis->names.items[NAME_OTHER];
	}
	struct name *name = xcalloc(1, sizeof *name);
	name->number = intern_add(&analysis->name_numbers, text, length);
	name->bit = UINT64_C(1) << name->number % 64;
	name->found.text = place;
	return *ARRAY_ADD(analysis->names.items, analysis->names.count) = name;
}

void analysis_init(struct analysis *analysis)
{
	*analysis = (struct analysis){ .length = UINT64_MAX, .events.budget = EVENT_BUDGET };
	analysis_text(analysis, "");
	analysis_name(analysis, "[past the limit of names]");
}

static uint64_t to_ns(const struct scale *scale, uint64_t ticks)
{
	long double ns = roundl((long double)ticks * scale->ns_per_tick);
	return ns < TIMELINE_TIME_LIMIT ? (uint64_t)ns : TIMELINE_TIME_LIMIT - 1;
}

static int64_t time_in_ns(const struct scale *scale, uint64_t time)
{
	uint64_t since = to_ns(scale, time - smaller(scale->origin, time));
	return (int64_t)smaller((uint64_t)scale->origin_ns + since, TIMELINE_TIME_LIMIT - 1);
}

/* By nearest rank. The slowest few are known exactly. */
static uint64_t percentile(const struct tally *tally, uint64_t count, uint64_t percent)
{
	uint64_t slower = count * (100 - percent) / 100;
	if (slower < tally->slowest_count)
		return tally->slowest[slower].duration;
	return smaller(histogram_at_rank(&tally->histogram, count - slower),
		       tally->slowest[tally->slowest_count - 1].duration);
}

static void finish_tally(struct tally *tally, const struct scale *scale, struct durations *found)
{
	if (!tally || !tally->slowest_count)
		return;
	found->count = histogram_count(&tally->histogram);
	found->total_ns = to_ns(scale, tally->total);
	found->p50_ns = to_ns(scale, percentile(tally, found->count, 50));
	found->p90_ns = to_ns(scale, percentile(tally, found->count, 90));
	found->p99_ns = to_ns(scale, percentile(tally, found->count, 99));
	found->max_ns = to_ns(scale, tally->slowest[0].duration);
	histogram_free(&tally->histogram);
}

static void list_slowest(const struct tally *tally, const struct scale *scale,
			 struct findings *findings)
{
	for (size_t i = 0; tally && i < tally->slowest_count; i++) {
		struct instance instance = tally->slowest[i];
		instance.begin = (uint64_t)time_in_ns(scale, instance.begin);
		instance.duration = to_ns(scale, instance.duration);
		*ARRAY_ADD(findings->slowest.items, findings->slowest.count) = instance;
	}
}

static void finish_paths(struct analysis *analysis, const struct scale *scale,
			 struct findings *findings)
{
	for (size_t i = 0; i < analysis->paths.count; i++) {
		struct path *path = analysis->paths.items[i];
		path->found.count = path->count;
		path->found.self_ns = to_ns(scale, path->self);
		*ARRAY_ADD(findings->paths.items, findings->paths.count) = path->found;
		if (path->count) {
			const char *text = texts_get(&analysis->texts, path->found.text);
			struct durations *zone = &analysis_name(analysis, text)->found.zone;
			zone->self_ns = add_saturating(zone->self_ns, path->self);
			analysis->facts.has_folded_paths |= path->is_folded;
		}
		free(path);
	}
}

static void finish_names(struct analysis *analysis, const struct scale *scale,
			 struct findings *findings)
{
	for (size_t i = 0; i < analysis->names.count; i++) {
		struct name *name = analysis->names.items[i];
		struct found_name *found = &name->found;
		finish_tally(&name->zone, scale, &found->zone);
		finish_tally(name->frame, scale, &found->frame);
		found->zone.self_ns = to_ns(scale, found->zone.self_ns);
		if (i != NAME_OTHER) {
			list_slowest(&name->zone, scale, findings);
			list_slowest(name->frame, scale, findings);
		}
		analysis->facts.left_out +=
			found->zone.count + found->frame.count + found->counter.count;
		*ARRAY_ADD(findings->names.items, findings->names.count) = *found;
		free(name->frame);
		free(name);
	}
}

static void finish_timeline(struct analysis *analysis, const struct scale *scale,
			    struct findings *findings)
{
	struct timeline_events *events = &analysis->events;
	struct findings_facts *facts = &analysis->facts;
	counters_flush(analysis);
	facts->left_out -= events->kept;
	if (events->step_bits[TIMELINE_SPAN] || events->long_span_ns)
		facts->whole_from_ns = larger(facts->whole_from_ns,
					      (uint64_t)timeline_events_whole_from_ns(events));
	facts->whole_from_ns = to_ns(scale, facts->whole_from_ns);
	for (enum timeline_kind kind = 0; kind < TIMELINE_KIND_COUNT; kind++) {
		findings->events[kind] = events->lists[kind];
		VECTOR_EACH(event, findings->events[kind]) {
			uint64_t begin = (uint64_t)event->time_ns;
			event->time_ns = time_in_ns(scale, begin);
			if (kind == TIMELINE_SPAN)
				event->duration_ns =
					time_in_ns(scale, begin + (uint64_t)event->duration_ns) -
					event->time_ns;
		}
	}
	for (uint32_t i = 0; i < analysis->track_numbers.count; i++) {
		const uint32_t *key = intern_key(&analysis->track_numbers, i, NULL);
		*ARRAY_ADD(findings->tracks.items, findings->tracks.count) =
			(struct track){ key[0], key[1], key[2], key[3], key[4], key[5] };
	}
}

void analysis_finish(struct analysis *analysis, uint64_t origin, int64_t origin_ns,
		     double ns_per_tick, struct findings *findings)
{
	struct scale scale = { origin, origin_ns, ns_per_tick };
	finish_paths(analysis, &scale, findings);
	finish_names(analysis, &scale, findings);
	finish_timeline(analysis, &scale, findings);
	findings->facts = analysis->facts;
	findings->texts.count = analysis->texts.bytes.count;
	findings->texts.items = memcpy(xmalloc(findings->texts.count), analysis->texts.bytes.items,
				       findings->texts.count);
	store_free(analysis->texts.bytes.items);
	index_free(&analysis->texts.by_hash);
	intern_free(&analysis->name_numbers);
	intern_free(&analysis->path_numbers);
	intern_free(&analysis->track_numbers);
	free(analysis->names.items);
	free(analysis->paths.items);
	free(analysis->counters.items);
}
