#include "plugins/callgrind/functions.h"

#include "lib/base/file.h"
#include "lib/base/list.h"
#include "lib/valgrind/frame.h"

/* A quote inside brackets is part of a name, as in Rust's Parser<'a>. */
static void split_at_quotes(const char *context, struct strlist *parts)
{
	int depth = 0;
	for (const char *start = context, *at = context;; at++) {
		depth += (*at == '<') - (*at == '>' && depth > 0);
		bool is_lifetime =
			*at == '\'' && depth > 0 && strchr("<& ,", at[-1]) && strchr(at, '>');
		if (*at && (*at != '\'' || is_lifetime))
			continue;
		if (at > start)
			strlist_add_owned(parts, xstrndup(start, (size_t)(at - start)));
		if (!*at)
			return;
		start = at + 1;
		depth = 0;
	}
}

/* Splits "name'2'caller" into names from the leaf. True for a recursive call, as the 2 says. */
static bool split_context(const struct callgrind_file *file, const char *context,
			  struct strlist *names)
{
	AUTO_STRLIST struct strlist parts = { 0 };
	if (!file->counts_instructions && *context) {
		strlist_add(names, context); /* only callgrind writes contexts */
		return false;
	}
	split_at_quotes(context, &parts);
	bool recursive = false;
	for (size_t i = 0; i < parts.count; i++) {
		valgrind_strip_version(parts.items[i]);
		if (i > 0 && !parts.items[i][strspn(parts.items[i], "0123456789")])
			recursive |= i == 1;
		else
			strlist_add(names, parts.items[i]);
	}
	if (!names->count)
		strlist_add(names, "[unknown]");
	return recursive;
}

profrun_set *callgrind_begin_profile(profrun_job *job, const struct callgrind_file *file)
{
	struct profrun_column columns[CALLGRIND_EVENT_COUNT + 1] = { 0 };
	size_t width = 0;
	for (size_t event = 0; event < CALLGRIND_EVENT_COUNT; event++)
		if (file->events[event].metric[0])
			columns[width++] = (struct profrun_column){
				file->events[event].metric, file->events[event].unit,
				PROFRUN_LOWER | (file->counts_instructions ? PROFRUN_EXACT : 0)
			};
	return job->profile(job, "cost", columns);
}

void callgrind_write_samples(profrun_job *job, profrun_set *profile,
			     const struct callgrind_file *file)
{
	for (const struct callgrind_line *line = file->lines; line; line = line->hh.next) {
		const struct callgrind_context *context = line->place.context;
		int64_t values[CALLGRIND_EVENT_COUNT];
		size_t width = 0;
		bool has_cost = false;
		for (size_t event = 0; event < CALLGRIND_EVENT_COUNT; event++) {
			has_cost |= line->self[event] != 0;
			if (file->events[event].metric[0])
				values[width++] = line->self[event];
		}
		if (!has_cost)
			continue;
		AUTO_STRLIST struct strlist names = { 0 };
		split_context(file, context->name, &names);
		AUTO_FREE struct profrun_frame *stack = xcalloc(names.count, sizeof *stack);
		for (size_t i = 0; i < names.count; i++)
			stack[i].function = names.items[i];
		stack[0].file = context->file;
		stack[0].line = (uint32_t)line->place.number;
		stack[0].module = context->object;
		job->sample(profile, stack, names.count, values, width);
	}
}

struct function {
	char *name;
	const char *place;
	double self, inclusive;
};

static int by_identity(const void *left, const void *right)
{
	const struct function *a = left, *b = right;
	int order = strcmp(a->name, b->name);
	return order ? order : strcmp(a->place, b->place);
}

static int costliest_first(const void *left, const void *right)
{
	const struct function *a = left, *b = right;
	if (a->inclusive != b->inclusive)
		return a->inclusive < b->inclusive ? 1 : -1;
	return by_identity(a, b);
}

static struct function function_of(const struct callgrind_file *file,
				   const struct callgrind_context *context)
{
	AUTO_STRLIST struct strlist names = { 0 };
	bool recursive = split_context(file, context->name, &names);
	const char *place = context->file ? context->file : context->object;
	double self = (double)context->self[CALLGRIND_MAIN_EVENT];
	/* The outermost call of a recursion already includes the others. */
	return (struct function){ xstrdup(names.items[0]), place ? place : "", self,
				  recursive && file->has_calls ? 0
							       : self + (double)context->in_calls };
}

/* One entry for each function, however many contexts it has. */
static size_t merge_contexts(const struct callgrind_file *file, struct function *functions)
{
	size_t count = 0, merged = 0;
	for (const struct callgrind_context *context = file->contexts; context;
	     context = context->hh.next)
		functions[count++] = function_of(file, context);
	qsort(functions, count, sizeof *functions, by_identity);
	for (size_t i = 0; i < count; i++) {
		if (!merged || by_identity(&functions[merged - 1], &functions[i]) != 0) {
			functions[merged++] = functions[i];
			continue;
		}
		functions[merged - 1].self += functions[i].self;
		functions[merged - 1].inclusive += functions[i].inclusive;
		free(functions[i].name);
	}
	return merged;
}

void callgrind_write_functions(profrun_job *job, const struct callgrind_file *file)
{
	const struct callgrind_event *event = &file->events[CALLGRIND_MAIN_EVENT];
	AUTO_FREE char *self = xasprintf("self_%s", event->metric);
	AUTO_FREE char *total = xasprintf("total_%s", event->metric);
	struct profrun_column columns[] = { { "function" },
					    { "file" },
					    { self, event->unit, PROFRUN_LOWER },
					    { total, event->unit, PROFRUN_LOWER },
					    { NULL } };
	size_t width = file->has_calls ? 4 : 3;
	columns[width].name = NULL;
	profrun_set *table = job->table(job, "functions", columns);

	AUTO_FREE struct function *functions =
		xcalloc(HASH_COUNT(file->contexts) + 1, sizeof *functions);
	size_t count = merge_contexts(file, functions);
	qsort(functions, count, sizeof *functions, costliest_first);
	for (size_t i = 0; i < count; i++) {
		const struct profrun_cell cells[] = { { functions[i].name },
						      { path_base(functions[i].place) },
						      { .number = functions[i].self },
						      { .number = functions[i].inclusive } };
		if (i < (size_t)job->number(job, "top"))
			job->row(table, cells, width);
		free(functions[i].name);
	}
}
