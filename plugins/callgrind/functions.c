#include "plugins/callgrind/functions.h"

#include "lib/base/file.h"
#include "lib/base/list.h"
#include "lib/valgrind/frame.h"

/* Splits "name'2'caller" into names from the leaf. True for a recursive call, as the 2 says. */
static bool split_context(const char *context, struct strlist *names)
{
	AUTO_STRLIST struct strlist parts = { 0 };
	strlist_add_split(&parts, context, '\'');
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

void callgrind_write_profile(profrun_job *job, const struct callgrind_file *file)
{
	struct profrun_column columns[CALLGRIND_EVENT_COUNT + 1] = { 0 };
	size_t events[CALLGRIND_EVENT_COUNT], width = 0;
	for (size_t event = 0; event < CALLGRIND_EVENT_COUNT; event++) {
		if (!file->has_event[event])
			continue;
		columns[width] = (struct profrun_column){ callgrind_events[event].metric, "count",
							  PROFRUN_LOWER | PROFRUN_EXACT };
		events[width++] = event;
	}
	profrun_set *profile = job->profile(job, "cost", columns);
	for (const struct callgrind_context *context = file->contexts; context;
	     context = context->hh.next) {
		if (!context->self[CALLGRIND_INSTRUCTIONS])
			continue;
		AUTO_STRLIST struct strlist names = { 0 };
		split_context(context->name, &names);
		AUTO_FREE struct profrun_frame *stack = xcalloc(names.count, sizeof *stack);
		for (size_t i = 0; i < names.count; i++)
			stack[i].function = names.items[i];
		stack[0].file = context->file;
		stack[0].module = context->object;
		int64_t values[CALLGRIND_EVENT_COUNT];
		for (size_t i = 0; i < width; i++)
			values[i] = context->self[events[i]];
		job->sample(profile, stack, names.count, values, width);
	}
}

struct function {
	char *name;
	const char *place;
	uint64_t self, inclusive;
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

static struct function function_of(const struct callgrind_context *context, bool has_calls)
{
	AUTO_STRLIST struct strlist names = { 0 };
	bool recursive = split_context(context->name, &names);
	const char *place = context->file ? context->file : context->object;
	uint64_t self = (uint64_t)context->self[CALLGRIND_INSTRUCTIONS];
	/* The outermost call of a recursion already includes the others. */
	return (struct function){ xstrdup(names.items[0]), place ? place : "", self,
				  recursive && has_calls ? 0 : self + (uint64_t)context->in_calls };
}

/* One entry for each function, however many contexts it has. */
static size_t merge_contexts(const struct callgrind_file *file, struct function *functions)
{
	size_t count = 0, merged = 0;
	for (const struct callgrind_context *context = file->contexts; context;
	     context = context->hh.next)
		functions[count++] = function_of(context, file->has_calls);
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
	struct profrun_column columns[] = { { "function" },
					    { "file" },
					    { "self_instructions", "count", PROFRUN_LOWER },
					    { "total_instructions", "count", PROFRUN_LOWER },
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
						      { .whole = functions[i].self },
						      { .whole = functions[i].inclusive } };
		if (i < (size_t)job->number(job, "top"))
			job->row(table, cells, width);
		free(functions[i].name);
	}
}
