#include "core/catalog/problems.h"

#include <string.h>

#include "lib/base/text.h"

enum { ERROR_LIMIT = 1000, WARNING_LIMIT = 100 };

struct problem {
	struct place at;
	size_t order;
	bool is_error;
	char *message;
};

/* A mistake in `defaults` or under an anchor is met once for each workload that uses it. */
static bool is_repeat(const struct problems *problems, struct place at, const char *message)
{
	for (size_t i = 0; i < problems->count; i++) {
		const struct problem *old = &problems->items[i];
		if (old->at.line == at.line && old->at.column == at.column &&
		    str_equal(old->message, message))
			return true;
	}
	return false;
}

__attribute__((format(printf, 4, 0))) static void
add(struct problems *problems, struct place at, bool is_error, const char *format, va_list args)
{
	if (is_error ? problems_overflow(problems)
		     : problems->count - problems->error_count >= WARNING_LIMIT)
		return;
	AUTO_FREE char *raw = xvasprintf(format, args);
	AUTO_FREE char *message = str_printable(raw);
	if (is_repeat(problems, at, message))
		return;
	struct problem problem = { at, problems->count, is_error, STEAL(message) };
	*ARRAY_ADD(problems->items, problems->count) = problem;
	problems->error_count += is_error;
}

void problem_error(struct problems *problems, struct place at, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	add(problems, at, true, format, args);
	va_end(args);
	problems->errors_raised++;
}

void problem_warning(struct problems *problems, struct place at, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	add(problems, at, false, format, args);
	va_end(args);
}

bool problems_overflow(const struct problems *problems)
{
	return problems->error_count >= ERROR_LIMIT;
}

static int compare_places(const void *left, const void *right)
{
	const struct problem *a = left, *b = right;
	if (a->at.line != b->at.line)
		return a->at.line < b->at.line ? -1 : 1;
	if (a->at.column != b->at.column)
		return a->at.column < b->at.column ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

void problems_deliver(struct problems *problems, struct diagnostics *diagnostics)
{
	if (problems->count)
		qsort(problems->items, problems->count, sizeof *problems->items, compare_places);
	for (size_t i = 0; i < problems->count; i++) {
		struct problem *problem = &problems->items[i];
		struct text line = { 0 };
		if (problem->at.line)
			text_addf(&line, "%s:%u:%u: ", problems->path, problem->at.line,
				  problem->at.column);
		text_add(&line, problem->message);
		strlist_add_owned(problem->is_error ? &diagnostics->errors : &diagnostics->warnings,
				  text_take(&line));
		free(problem->message);
	}
	if (problems_overflow(problems))
		strlist_add_owned(&diagnostics->errors, xasprintf("%s: stopped after %d errors",
								  problems->path, ERROR_LIMIT));
	if (problems->count - problems->error_count >= WARNING_LIMIT)
		strlist_add_owned(&diagnostics->warnings,
				  xasprintf("%s: only the first %d warnings are shown",
					    problems->path, WARNING_LIMIT));
	free(problems->items);
	*problems = (struct problems){ 0 };
}

void diagnostics_free(struct diagnostics *diagnostics)
{
	strlist_free(&diagnostics->errors);
	strlist_free(&diagnostics->warnings);
}
