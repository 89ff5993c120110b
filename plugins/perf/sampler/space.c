#include "plugins/perf/sampler/space.h"

#include "lib/base/file.h"
#include "lib/base/text.h"
#include "plugins/perf/capture.h"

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
		mapping.module =
			modules_get(space->modules, file->path, file->build_id, file->inode);
	insert(space, mapping);
}

/* "START-END r-xp OFFSET MAJOR:MINOR INODE   PATH" */
static bool read_code_line(char *line, struct mapped_file *file)
{
	*file = (struct mapped_file){ .start = strtoull(line, &line, 16) };
	if (*line != '-')
		return false;
	file->end = strtoull(line + 1, &line, 16);
	if (strnlen(line, 5) < 5 || line[3] != 'x')
		return false;
	file->offset = strtoull(line + 5, &line, 16);
	line += strspn(line, " ");
	file->inode = strtoull(line + strcspn(line, " "), &line, 10);
	file->path = line + strspn(line, " ");
	return true;
}

void space_read_maps(struct space *space, char *text)
{
	space_clear(space);
	struct mapped_file file;
	for (char *line; (line = strsep(&text, "\n"));)
		if (read_code_line(line, &file))
			space_map(space, &file);
}

static const struct mapping *mapping_at(const struct space *space, uint64_t address)
{
	size_t at = first_after(space, address);
	return at < space->count && space->mappings[at].start <= address ? &space->mappings[at]
									 : NULL;
}

/* The process has run on since the sample, so a file's mapping is never replaced. */
static void find_generated_code(struct space *space)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/maps", space->pid);
	AUTO_TEXT struct text maps = { 0 };
	struct mapped_file file;
	space->may_lack_code = false;
	if (!file_read(path, SPACE_MAPS_LIMIT, &maps, NULL))
		return;
	for (char *rest = maps.data, *line; (line = strsep(&rest, "\n"));) {
		if (!read_code_line(line, &file) || !is_generated(file.path))
			continue;
		size_t at = first_after(space, file.start);
		while (at < space->count && !space->mappings[at].module)
			at++;
		if (at == space->count || space->mappings[at].start >= file.end)
			space_map(space, &file);
	}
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
	free(STEAL(space->mappings));
	space->count = 0;
}

struct site *space_site(struct space *space, uint64_t address)
{
	const struct mapping *mapping = mapping_at(space, address);
	if (!mapping && space->may_lack_code) {
		find_generated_code(space);
		mapping = mapping_at(space, address);
	}
	if (!mapping)
		return NULL;
	if (mapping->module)
		return module_site(mapping->module, address - mapping->start + mapping->offset);
	if (!space->generated) {
		space->generated = modules_get(space->modules, MODULE_JIT, NULL, space->pid);
		space->generated->jit_pid = space->pid;
	}
	return module_site(space->generated, address);
}
