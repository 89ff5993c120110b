#include "lib/valgrind/frame.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "lib/base/file.h"
#include "lib/heap/allocator.h"
#include "lib/proc/program.h"

/* The " (" that the final ')' closes. C++ names and paths both hold brackets. */
static char *find_place(char *text)
{
	if (!str_ends(text, ")"))
		return NULL;
	char *module = strstr(text, " (in ");
	if (module)
		return module;
	size_t open = 0;
	for (char *c = text + strlen(text) - 1; c > text; c--) {
		open += *c == ')';
		if (*c == '(' && --open == 0)
			return c[-1] == ' ' ? c - 1 : NULL;
	}
	return NULL;
}

static bool take_number(char *place, uint32_t *number)
{
	char *colon = strrchr(place, ':');
	if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
		return false;
	*number = (uint32_t)strtoul(colon + 1, NULL, 10);
	*colon = '\0';
	return true;
}

/* Cuts the place off `text` and gives it, or "". */
static const char *take_place(char *text, uint32_t *line)
{
	char *start = find_place(text);
	if (!start)
		return "";
	AUTO_FREE char *whole = xstrdup(start);
	char *place = start + strlen(" (");
	place[strlen(place) - 1] = '\0';
	if (str_starts(place, "in ")) {
		*start = '\0';
		return place + strlen("in ");
	}
	if (!take_number(place, line)) {
		memcpy(start, whole, strlen(whole) + 1);
		return "";
	}
	take_number(place, line); /* if there is another, the first was a column */
	*start = '\0';
	return *line ? place : "";
}

void valgrind_strip_version(char *function)
{
	char *at = strchr(function, '@');
	if (at && at != function && (at[1] == '@' || isupper((unsigned char)at[1])))
		*at = '\0';
}

struct valgrind_frame valgrind_frame_parse(const char *text)
{
	struct valgrind_frame frame = { 0 };
	char *end;
	uint64_t address = strtoull(text, &end, 16);
	if (str_starts(text, "0x") && str_starts(end, ": ")) {
		frame.address = address;
		text = end + strlen(": ");
	}
	AUTO_FREE char *function = xstrdup(text);
	const char *place = take_place(function, &frame.line);
	valgrind_strip_version(function);

	AUTO_TEXT struct text block = { 0 };
	/* Valgrind gives this one name to many of Rust's inlined functions. */
	if (str_equal(function, "UnknownInlinedFun") && frame.line)
		text_addf(&block, "[inlined at %s:%" PRIu32 "]", path_base(place), frame.line);
	else if (function[0] && !str_equal(function, "???"))
		text_add(&block, function);
	else
		text_addf(&block, "0x%" PRIx64 "%s%s", frame.address, *place ? " in " : "",
			  path_base(place));
	size_t split = block.length + 1;
	frame.function = xmalloc(split + strlen(place) + 1);
	memcpy(frame.function, block.data, split);
	memcpy(frame.function + split, place, strlen(place) + 1);
	frame.place = *place ? frame.function + split : NULL;
	return frame;
}

void valgrind_frame_free(struct valgrind_frame *frame)
{
	free(frame->function);
}

bool valgrind_frames_start_threads(const struct valgrind_frame *frames, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (str_starts(frames[i].function, "pthread_create") ||
		    str_equal(frames[i].function, "_dl_allocate_tls"))
			return true;
	return false;
}

bool valgrind_frames_in_launcher(const struct valgrind_frame *frames, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (frames[i].place && !frames[i].line &&
		    program_is_launcher(path_base(frames[i].place)))
			return true;
	return false;
}

static bool is_allocator(const struct valgrind_frame *frame)
{
	const char *place = frame->place ? path_base(frame->place) : "";
	return str_starts(place, "vgpreload_") || str_starts(place, "vg_replace_") ||
	       heap_is_allocator(frame->function);
}

static bool is_root(const struct valgrind_frame *frame)
{
	static const char *const roots[] = { "main",  "(below main)", "_start",
					     "clone", "clone3",	      "thread_start" };
	for (size_t i = 0; i < COUNT_OF(roots); i++)
		if (str_equal(frame->function, roots[i]))
			return true;
	return frame->place && str_starts(path_base(frame->place), "ld-");
}

void valgrind_stack_set(struct valgrind_stack *stack, const struct valgrind_frame *table,
			const uint32_t *indexes, size_t count, size_t limit)
{
	stack->frames = xreallocarray(stack->frames, count + 1, sizeof *stack->frames);
	stack->depth = 0;
	/* Newer versions leave the allocator out, but still count it against the limit. */
	size_t calls = count && !is_allocator(&table[indexes[0]]);
	size_t first = 0; /* of the frames that share this address */
	for (size_t i = 0; i < count; i++) {
		const struct valgrind_frame *frame = &table[indexes[i]];
		bool last = i + 1 == count;
		const struct valgrind_frame *caller = &table[indexes[last ? i : i + 1]];
		const struct valgrind_frame *innermost = &table[indexes[first]];
		/* Recursion repeats an address too, but then it starts over with the same frame. */
		bool inlined = !last && frame->address && caller->address == frame->address &&
			       !(caller->line == innermost->line &&
				 str_equal(caller->function, innermost->function));
		if (!inlined) {
			calls++;
			first = i + 1;
		}
		if (stack->depth == 0 && !last && is_allocator(frame))
			continue;
		stack->frames[stack->depth++] = (struct profrun_frame){
			.function = frame->function,
			.file = frame->line ? frame->place : NULL,
			.module = frame->line ? NULL : frame->place,
			.line = frame->line,
			.flags = inlined ? PROFRUN_INLINED : 0,
		};
	}
	if (count == 0)
		stack->frames[stack->depth++] = (struct profrun_frame){ .function = "[unknown]" };
	stack->truncated = count && calls >= limit && !is_root(&table[indexes[count - 1]]);
	if (stack->truncated)
		stack->frames[stack->depth - 1].flags |= PROFRUN_TRUNCATED;
}

void valgrind_stack_free(struct valgrind_stack *stack)
{
	free(stack->frames);
}

void valgrind_report_truncation(profrun_job *job, size_t stacks, const char *valgrind_option)
{
	if (stacks)
		job->caveat(job, "truncated_stacks",
			    "%zu of the stacks lack their outermost callers, though every total is "
			    "whole; raise %s",
			    stacks,
			    job->fact(job, "offline") ? valgrind_option
						      : "the lane's option depth");
}
