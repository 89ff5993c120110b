/* The host calls that answer questions about programs and their stacks. */
#include <string.h>

#include "core/lane/frames.h"
#include "core/lane/host_calls.h"
#include "lib/heap/site.h"
#include "lib/proc/maps.h"
#include "lib/proc/program.h"

struct mapping_list {
	struct proc_mapping *items;
	size_t count;
};

static size_t host_own_frame(profrun_job *calls, const struct profrun_frame *stack, size_t depth,
			     struct profrun_frame *named)
{
	if (!stack || !depth || !named)
		MISUSE("called own_frame() with no stack, or no room for a frame");
	struct frames *frames = ((struct job *)calls)->frames;
	struct profrun_frame leaf = { 0 };
	for (size_t i = 0; i < depth; i++) {
		uint32_t number;
		frames_add(frames, &stack[i], 1, &number);
		const struct site *site = frames_name(frames, number);
		if (i == 0)
			leaf = site->frames[0];
		for (size_t k = 0; k < site->count; k++) {
			if (!heap_is_runtime_frame(&site->frames[k])) {
				*named = site->frames[k];
				return i;
			}
		}
	}
	*named = leaf;
	return 0;
}

static unsigned host_inspect(profrun_job *calls, const char *program)
{
	job_need(program, "inspect", "program");
	AUTO_FREE char *why_foreign = program_why_foreign(program);
	return (program_is_static(program) ? PROFRUN_STATIC : 0) |
	       (program_is_launcher(program) ? PROFRUN_LAUNCHER : 0) |
	       (why_foreign ? PROFRUN_FOREIGN : 0);
}

static void read_mappings(struct mapping_list *list, const char *path)
{
	static const char deleted[] = " (deleted)";
	char buffer[PROC_MAPS_LINE_BYTES];
	struct proc_maps maps;
	if (!proc_maps_open(&maps, path, buffer, sizeof buffer))
		return;
	for (struct proc_mapping mapping; proc_maps_next(&maps, &mapping);) {
		size_t length = strlen(mapping.path);
		if (!length)
			continue;
		mapping.path =
			xstrndup(mapping.path,
				 length - (str_ends(mapping.path, deleted) ? strlen(deleted) : 0));
		*ARRAY_ADD(list->items, list->count) = mapping;
	}
	proc_maps_close(&maps);
}

static const struct mapping_list *mappings_in(struct job *job, const char *path)
{
	uint32_t number = intern_add(&job->maps_numbers, path, strlen(path));
	if (number == job->maps_count)
		read_mappings(ARRAY_ADD(job->maps, job->maps_count), path);
	return &job->maps[number];
}

static int compare_address(const void *key, const void *item)
{
	const struct proc_mapping *mapping = item;
	uint64_t address = *(const uint64_t *)key;
	return address < mapping->start ? -1 : address >= mapping->end;
}

static int host_locate(profrun_job *calls, const char *maps_path, uint64_t address,
		       struct profrun_frame *frame)
{
	job_need(maps_path, "locate", "file of mappings");
	if (!frame)
		MISUSE("called locate() with no room for a frame");
	const struct mapping_list *list = mappings_in((struct job *)calls, maps_path);
	const struct proc_mapping *found = list->count ? bsearch(&address, list->items, list->count,
								 sizeof *found, compare_address)
						       : NULL;
	*frame = (struct profrun_frame){ 0 };
	if (found) {
		frame->module = found->path;
		frame->offset = address - found->start + found->offset;
	}
	return found != NULL;
}

void program_add_calls(profrun_job *calls)
{
	calls->own_frame = host_own_frame;
	calls->inspect = host_inspect;
	calls->locate = host_locate;
}
