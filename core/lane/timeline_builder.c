#include "core/lane/timeline_builder.h"

#include <string.h>

#include "lib/base/text.h"

enum { NAME_LIMIT = 1 << 16, NAME_BYTES = 1024 };

struct timeline_builder *timeline_builder_new(struct frames *frames)
{
	struct timeline_builder *builder = xcalloc(1, sizeof *builder);
	builder->timeline.events.budget = TIMELINE_BUDGET;
	call_tree_init(&builder->tree, frames);
	return builder;
}

static void set_text(char **member, const char *text)
{
	if (!text || str_equal(*member, text))
		return;
	free(*member);
	*member = xstrndup(text, NAME_BYTES);
}

uint32_t timeline_builder_track(struct timeline_builder *builder, const struct profrun_track *given)
{
	struct timeline *timeline = &builder->timeline;
	AUTO_FREE char *key =
		xasprintf("%u %u %d %.*s", given->pid, given->tid, given->unit != NULL, NAME_BYTES,
			  given->name ? given->name : "");
	bool is_full = timeline->tracks.count == TIMELINE_TRACK_LIMIT;
	uint32_t number = is_full ? intern_find(&builder->track_numbers, key, strlen(key))
				  : intern_add(&builder->track_numbers, key, strlen(key));
	if (number == INTERN_ABSENT)
		return TIMELINE_NO_TRACK;
	if (number == timeline->tracks.count)
		*ARRAY_ADD(timeline->tracks.items, timeline->tracks.count) =
			(struct timeline_track){ given->pid, given->tid };
	struct timeline_track *track = &timeline->tracks.items[number];
	set_text(&track->process, given->process);
	set_text(&track->thread, given->thread);
	set_text(&track->name, given->name && given->name[0] ? given->name : NULL);
	set_text(&track->unit, given->unit);
	return number;
}

uint32_t timeline_builder_name(struct timeline_builder *builder, const char *name)
{
	struct strlist *names = &builder->timeline.names;
	size_t length = strnlen(name, NAME_BYTES);
	if (names->count >= NAME_LIMIT &&
	    intern_find(&builder->name_numbers, name, length) == INTERN_ABSENT) {
		name = "[other]";
		length = strlen(name);
	}
	uint32_t number = intern_add(&builder->name_numbers, name, length);
	if (number == names->count)
		strlist_add_owned(names, xstrndup(name, length));
	return number;
}

uint32_t timeline_builder_stack(struct timeline_builder *builder, const struct profrun_frame *stack,
				size_t depth)
{
	if (!depth)
		return 0;
	if (!(stack[depth - 1].flags & PROFRUN_TRUNCATED))
		return call_tree_add(&builder->tree, stack, depth);
	AUTO_FREE struct profrun_frame *marked = xreallocarray(NULL, depth + 1, sizeof *marked);
	memcpy(marked, stack, depth * sizeof *marked);
	marked[depth] = (struct profrun_frame){ .function = "[truncated]" };
	return call_tree_add(&builder->tree, marked, depth + 1);
}

/* Adds a call for each of the site's frames, outermost first, and gives the last. `first_frame` is
 * the number of the site's first frame plus one, or 0 until it is used. */
static uint32_t add_calls(struct timeline *timeline, const struct site *site, uint32_t *first_frame,
			  uint32_t caller)
{
	if (!*first_frame) {
		*first_frame = (uint32_t)timeline->frames.count + 1;
		for (const struct profrun_frame *frame = site->frames;
		     frame < site->frames + site->count; frame++)
			*ARRAY_ADD(timeline->frames.items, timeline->frames.count) =
				(struct profile_frame){ .function = xstrdup(frame->function),
							.file = xstrdup(frame->file),
							.module = xstrdup(frame->module),
							.build_id = xstrdup(frame->build_id),
							.offset = frame->offset,
							.line = frame->line,
							.inlined = frame->flags & PROFRUN_INLINED };
	}
	for (uint32_t i = site->count; i--;) {
		*ARRAY_ADD(timeline->calls.items, timeline->calls.count) =
			(struct timeline_call){ *first_frame - 1 + i, caller };
		caller = (uint32_t)timeline->calls.count;
	}
	return caller;
}

static void name_stacks(struct timeline_builder *builder)
{
	struct timeline *timeline = &builder->timeline;
	const struct call_tree *tree = &builder->tree;
	AUTO_FREE bool *is_used = xcalloc(tree->count, sizeof *is_used);
	AUTO_FREE uint32_t *numbers = xcalloc(tree->count, sizeof *numbers);
	AUTO_FREE uint32_t *first_frames = xcalloc(frames_count(tree->frames), sizeof(uint32_t));
	for (int kind = 0; kind < TIMELINE_KIND_COUNT; kind++)
		EACH(event, timeline->events.lists[kind])
			for (uint32_t call = event->stack; call && !is_used[call];
			     call = tree->items[call].caller)
				is_used[call] = true;
	for (size_t i = 1; i < tree->count; i++) {
		const struct call *call = &tree->items[i];
		if (is_used[i])
			numbers[i] = add_calls(timeline, frames_name(tree->frames, call->site),
					       &first_frames[call->site], numbers[call->caller]);
	}
	for (int kind = 0; kind < TIMELINE_KIND_COUNT; kind++)
		EACH(event, timeline->events.lists[kind])
			event->stack = numbers[event->stack];
}

static void count_from_start(struct timeline *timeline)
{
	int64_t start = TIMELINE_TIME_LIMIT, end = 0;
	for (int kind = 0; kind < TIMELINE_KIND_COUNT; kind++) {
		bool lasts = kind == TIMELINE_SPAN || kind == TIMELINE_WAKE;
		EACH(event, timeline->events.lists[kind]) {
			int64_t its_end = event->time_ns + (lasts ? event->duration_ns : 0);
			start = event->time_ns < start ? event->time_ns : start;
			end = its_end > end ? its_end : end;
		}
	}
	timeline->start_ns = timeline->events.kept ? start : 0;
	timeline->duration_ns = end - timeline->start_ns;
	for (int kind = 0; kind < TIMELINE_KIND_COUNT; kind++)
		EACH(event, timeline->events.lists[kind])
			event->time_ns -= start;
}

void timeline_builder_finish(struct timeline_builder *builder)
{
	struct timeline *timeline = &builder->timeline;
	struct timeline_events *events = &timeline->events;
	timeline_events_finish(events);
	timeline->left_out += (int64_t)(events->added - events->kept);
	if (timeline_events_whole_from_ns(events) > timeline->whole_from_ns)
		timeline->whole_from_ns = timeline_events_whole_from_ns(events);
	builder->overlapping = timeline_events_nest(events);
	name_stacks(builder);
	count_from_start(timeline);
}
