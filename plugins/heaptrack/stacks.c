#include "plugins/heaptrack/stacks.h"

#include <inttypes.h>
#include <string.h>

#include "lib/base/file.h"
#include "lib/heap/allocator.h"
#include "lib/symbol/symbol.h"

/* heaptrack unwinds 64 frames, two of which are its own. */
enum { KEPT_CALLS = 62 };
#define WITHHELD "[replaced code]"

struct stack {
	struct profrun_frame *frames;
	size_t depth;
	struct strlist made_up_names;
};

/* heaptrack demangles Rust's older names as C++, which leaves
 * "Vec$LT$T$GT$::push::h3d86ea540eba746e", with a hash that changes from build to build. NULL for
 * any other name. */
static char *demangle_as_rust(const char *name)
{
	enum { HASH_DIGITS = 16 };
	const char *hash = strrchr(name, ':');
	if (!hash || !str_starts(hash, ":h") || strlen(hash + 2) != HASH_DIGITS ||
	    strspn(hash + 2, "0123456789abcdef") != HASH_DIGITS)
		return NULL;
	AUTO_STRLIST struct strlist parts = { 0 };
	AUTO_TEXT struct text symbol = { 0 };
	strlist_add_split(&parts, name, ':');
	text_add(&symbol, "_ZN");
	for (size_t i = 0; i < parts.count; i++)
		text_addf(&symbol, "%zu%s", strlen(parts.items[i]), parts.items[i]);
	text_add(&symbol, "E");
	return symbol_demangle(symbol.data);
}

static void demangle_rust_names(struct heaptrack_file *file)
{
	for (size_t i = 0; i < file->strings.count; i++) {
		char *name = demangle_as_rust(file->strings.items[i]);
		if (!name)
			continue;
		free(file->strings.items[i]);
		file->strings.items[i] = name;
	}
}

static void add_frame(struct stack *stack, struct profrun_frame frame, uint64_t address)
{
	if (!frame.function || !*frame.function) {
		/* The address moves from run to run, but for its place in the page. */
		strlist_add_owned(&stack->made_up_names,
				  frame.module ? xasprintf("0x...%03" PRIx64 " in %s",
							   address & 0xfff, path_base(frame.module))
					       : xstrdup("[unknown]"));
		frame.function = stack->made_up_names.items[stack->made_up_names.count - 1];
	}
	bool in_shim = frame.module && str_starts(path_base(frame.module), "heaptrack-shim");
	if (!in_shim && (stack->depth || !heap_is_allocator(frame.function)))
		*ARRAY_ADD(stack->frames, stack->depth) = frame;
}

static void add_call(struct stack *stack, const struct heaptrack_file *file,
		     const struct heaptrack_address *address)
{
	const char *module = heaptrack_string(file, address->module);
	if (!address->frame_count)
		add_frame(stack, (struct profrun_frame){ .module = module }, address->address);
	for (size_t i = 0; i < address->frame_count; i++) {
		const struct heaptrack_frame *frame = &file->frames[address->first_frame + i];
		add_frame(stack,
			  (struct profrun_frame){
				  .function = heaptrack_string(file, frame->function),
				  .file = heaptrack_string(file, frame->file),
				  .module = module,
				  .line = frame->line,
				  .flags = i + 1 < address->frame_count ? PROFRUN_INLINED : 0 },
			  address->address);
	}
}

void heaptrack_write_profile(profrun_job *job, struct heaptrack_file *file,
			     const struct heaptrack_notes *notes)
{
	demangle_rust_names(file);
	AUTO_FREE bool *doubtful = xcalloc(file->address_count + 1, sizeof *doubtful);
	bool has_doubtful = false;
	for (size_t i = 0; i < file->address_count; i++)
		has_doubtful |= doubtful[i] =
			heaptrack_name_is_doubtful(notes, file->addresses[i].address);
	if (has_doubtful)
		job->caveat(
			job, "names_withheld",
			"a library took the addresses of one that was closed, or a file of code "
			"was "
			"changed or removed during the run, so its functions are shown as " WITHHELD
			", though every total is whole; for their names, use the dhat lane");

	profrun_set *profile = job->profile(job, "heap", heap_columns);
	size_t truncated = 0;
	for (size_t i = 0; i < file->trace_count; i++) {
		const struct heaptrack_trace *leaf = &file->traces[i];
		if (!leaf->figures[HEAP_ALLOCATIONS])
			continue;
		struct stack stack = { 0 };
		for (const struct heaptrack_trace *call = leaf; call->address;
		     call = &file->traces[call->caller])
			if (doubtful[call->address - 1])
				add_frame(&stack, (struct profrun_frame){ .function = WITHHELD },
					  0);
			else
				add_call(&stack, file, &file->addresses[call->address - 1]);
		if (!stack.depth)
			*ARRAY_ADD(stack.frames, stack.depth) =
				(struct profrun_frame){ .function = "[unknown]" };
		if (leaf->depth >= KEPT_CALLS) {
			stack.frames[stack.depth - 1].flags |= PROFRUN_TRUNCATED;
			truncated++;
		}
		job->sample(profile, stack.frames, stack.depth, leaf->figures, HEAP_COLUMN_COUNT);
		free(stack.frames);
		strlist_free(&stack.made_up_names);
	}
	if (truncated)
		job->caveat(job, "truncated_stacks",
			    "%zu of the stacks lack their outermost callers, though every total is "
			    "whole; heaptrack keeps %d calls, so for more use the dhat lane with "
			    "its option depth",
			    truncated, KEPT_CALLS);
}
