#include "lib/unwind/space.h"

#include "lib/base/text.h"
#include "lib/proc/maps.h"

enum { FRUITLESS_CHECK_LIMIT = 32 };

/* The first mapping that ends after the address. */
static size_t first_after(const struct space *space, uint64_t address)
{
	size_t low = 0, high = space->count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (space->mappings[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void insert(struct space *space, struct mapping added)
{
	size_t first = first_after(space, added.start), end = first, count = 0;
	while (end < space->count && space->mappings[end].start < added.end)
		end++;
	struct mapping pieces[3];
	if (first < end && space->mappings[first].start < added.start) {
		pieces[count] = space->mappings[first];
		pieces[count++].end = added.start;
	}
	pieces[count++] = added;
	if (first < end && space->mappings[end - 1].end > added.end) {
		pieces[count] = space->mappings[end - 1];
		pieces[count].offset += added.end - pieces[count].start;
		pieces[count++].start = added.end;
	}
	size_t after = space->count - end;
	space->mappings = xreallocarray(space->mappings, space->count + 2, sizeof added);
	memmove(&space->mappings[first + count], &space->mappings[end], after * sizeof added);
	memcpy(&space->mappings[first], pieces, count * sizeof added);
	space->count = first + count + after;
}

static bool is_generated(const char *path)
{
	static const char *const anonymous[] = { "//anon", "/memfd:", "/dev/zero", "/anon_hugepage",
						 "/SYSV" };
	for (size_t i = 0; i < COUNT_OF(anonymous); i++)
		if (str_starts(path, anonymous[i]))
			return true;
	return path[0] != '/' && !str_equal(path, MODULE_VDSO);
}

void space_map(struct space *space, const struct mapped_file *file)
{
	struct mapping mapping = { file->start, file->end, file->offset };
	if (mapping.start >= mapping.end)
		return;
	if (!is_generated(file->path))
		mapping.module = modules_get_mapped(
			space->modules,
			&(struct mapped_module){ space->pid, file->start, file->end, file->path,
						 file->build_id, file->inode, file->seen_ns });
	insert(space, mapping);
}

static void map_if_code(struct space *space, const struct proc_mapping *listed, int64_t seen_ns)
{
	if (listed->executable)
		space_map(space,
			  &(struct mapped_file){ listed->start, listed->end, listed->offset,
						 listed->inode, listed->path, .seen_ns = seen_ns });
}

void space_read_maps(struct space *space, char *text, int64_t seen_ns)
{
	space_clear(space);
	struct proc_mapping listed;
	for (char *line; (line = strsep(&text, "\n"));)
		if (proc_mapping_parse(line, &listed))
			map_if_code(space, &listed, seen_ns);
}

static bool overlaps_file(const struct space *space, const struct proc_mapping *listed)
{
	size_t at = first_after(space, listed->start);
	while (at < space->count && !space->mappings[at].module)
		at++;
	return at < space->count && space->mappings[at].start < listed->end;
}

static bool read_from_proc(struct space *space, int tid, bool only_generated)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/maps", tid);
	char buffer[4 * PROC_MAPS_LINE_BYTES];
	struct proc_maps maps;
	if (!proc_maps_open(&maps, path, buffer, sizeof buffer))
		return false;
	for (struct proc_mapping listed; proc_maps_next(&maps, &listed);)
		if (!only_generated ||
		    (is_generated(listed.path) && !overlaps_file(space, &listed)))
			map_if_code(space, &listed, 0);
	proc_maps_close(&maps);
	return true;
}

bool space_read_proc(struct space *space, int tid)
{
	return read_from_proc(space, tid, false);
}

static struct mapping *mapping_at(const struct space *space, uint64_t address)
{
	size_t at = first_after(space, address);
	return at < space->count && space->mappings[at].start <= address ? &space->mappings[at]
									 : NULL;
}

void space_inherit(struct space *space, const struct space *parent)
{
	space_clear(space);
	if (!parent->count)
		return;
	space->count = parent->count;
	space->mappings = xcalloc(space->count, sizeof *space->mappings);
	memcpy(space->mappings, parent->mappings, space->count * sizeof *space->mappings);
}

void space_clear(struct space *space)
{
	space->fruitless_checks = 0;
	free(STEAL(space->mappings));
	space->count = 0;
}

static void check_for_moved_code(struct space *space, struct mapping *mapping, uint64_t address)
{
	uint64_t offset = 0;
	mapping->is_checked = true;
	/* Each look reads /proc, and a runtime may map new code all the time. */
	if (space->fruitless_checks < FRUITLESS_CHECK_LIMIT)
		mapping->module =
			modules_get_remapped(space->modules, space->pid, address, &offset);
	if (mapping->module)
		mapping->offset = offset - (address - mapping->start);
	else
		space->fruitless_checks++;
}

struct site *space_site(struct space *space, uint64_t address)
{
	struct mapping *mapping = mapping_at(space, address);
	if (!mapping && space->may_lack_code) {
		/* The process has run on since the sample, so a file's mapping is not replaced. */
		space->may_lack_code = false;
		read_from_proc(space, space->pid, true);
		mapping = mapping_at(space, address);
	}
	if (!mapping)
		return NULL;
	if (!mapping->module && !mapping->is_checked)
		check_for_moved_code(space, mapping, address);
	if (mapping->module)
		return module_site(mapping->module, address - mapping->start + mapping->offset);
	if (!space->generated)
		space->generated = modules_get_named(space->modules, MODULE_JIT, space->pid);
	return module_site(space->generated, address);
}
