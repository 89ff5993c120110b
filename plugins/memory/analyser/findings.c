#include "plugins/memory/analyser/findings.h"

#include <errno.h>
#include <fcntl.h>

#include "lib/base/file.h"

struct part {
	void **items;
	size_t *count, *capacity;
	size_t item_size;
};

enum { PART_COUNT = 18 };

struct parts {
	struct part each[PART_COUNT];
};

#define PART(name) \
	{ \
		(void **)&findings->name.items, &findings->name.count, &findings->name.capacity, \
			sizeof *findings->name.items \
	}

static struct parts parts_of(struct findings *findings)
{
	return (struct parts){ { PART(texts.bytes), PART(pools), PART(sites), PART(longest),
				 PART(largest), PART(stacks), PART(frames), PART(frame_names),
				 PART(modules), PART(curves), PART(intervals), PART(mappings),
				 PART(resident_parts), PART(resident_points), PART(checkpoints),
				 PART(checkpoint_entries), PART(notes), PART(tracer_figures) } };
}

/* The vectors' pointers are of other types, so they are only ever copied as bytes. */
static void *items_of(const struct part *part)
{
	void *items;
	memcpy((void *)&items, (void *)part->items, sizeof items);
	return items;
}

static void forget_vectors(struct findings *findings)
{
	struct parts parts = parts_of(findings);
	for (struct part *part = parts.each; part < parts.each + PART_COUNT; part++) {
		memset((void *)part->items, 0, sizeof *part->items);
		*part->capacity = 0;
	}
	findings->texts.by_hash = (struct index){ 0 };
}

bool findings_set_flight_report(struct findings *findings, const char *report)
{
	findings->flight_report = texts_add_string(&findings->texts, report);
	return findings->flight_report != NO_NUMBER;
}

bool findings_add_note(struct findings *findings, const char *kind, const char *message,
		       bool invalidates)
{
	struct note note = { texts_add_string(&findings->texts, kind),
			     texts_add_string(&findings->texts, message), invalidates };
	return note.kind != NO_NUMBER && note.message != NO_NUMBER &&
	       VECTOR_PUSH(findings->notes, note);
}

bool findings_name_frame(struct findings *findings, uint32_t frame, const char *function,
			 const char *file, uint32_t line)
{
	struct frame_name name = { texts_add_string(&findings->texts, function),
				   texts_add_string(&findings->texts, file), line };
	if (name.function == NO_NUMBER || name.file == NO_NUMBER ||
	    !VECTOR_PUSH(findings->frame_names, name))
		return false;
	if (!findings->frames.items[frame].name_count++)
		findings->frames.items[frame].first_name =
			(uint32_t)findings->frame_names.count - 1;
	return true;
}

bool findings_save(struct findings *findings, const char *path, struct error *error)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	bool written = fd >= 0 && fd_write_all(fd, findings, sizeof *findings);
	struct parts parts = parts_of(findings);
	for (struct part *part = parts.each; written && part < parts.each + PART_COUNT; part++)
		written = !*part->count ||
			  fd_write_all(fd, items_of(part), *part->count * part->item_size);
	if (written)
		return true;
	error_format_errno(error, "cannot write %s", path);
	unlink(path);
	return false;
}

bool findings_load(struct findings *findings, const char *path, struct error *error)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return error_errno(error, "cannot read %s", path);
	errno = ENODATA; /* for a file that is too short */
	bool loaded = fd_read_all(fd, findings, sizeof *findings);
	forget_vectors(findings);
	struct parts parts = parts_of(findings);
	for (struct part *part = parts.each; loaded && part < parts.each + PART_COUNT; part++)
		loaded = !*part->count ||
			 (vector_grow((void *)part->items, part->capacity, *part->count,
				      part->item_size) &&
			  fd_read_all(fd, items_of(part), *part->count * part->item_size));
	return loaded || error_errno(error, "cannot read %s", path);
}

void findings_free(struct findings *findings)
{
	struct parts parts = parts_of(findings);
	for (struct part *part = parts.each; part < parts.each + PART_COUNT; part++)
		store_free(items_of(part));
	index_free(&findings->texts.by_hash);
	memset(findings, 0, sizeof *findings);
}
