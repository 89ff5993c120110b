#include "plugins/heaptrack/notes.h"

#include <string.h>
#include <sys/stat.h>

#include "lib/base/clock.h"
#include "lib/base/lines.h"
#include "plugins/heaptrack/preload/protocol.h"

static void add_module(struct heaptrack_notes *notes, char *text)
{
	struct heaptrack_module module = { .start = strtoull(text, &text, 16) };
	module.end = strtoull(text, &text, 16);
	module.inode = strtoull(text, &text, 16);
	module.changed_ns = strtoull(text, &text, 16);
	for (size_t i = 0; i < notes->module_count; i++)
		if (memcmp(&notes->modules[i], &module,
			   offsetof(struct heaptrack_module, is_gone)) == 0)
			return;
	struct stat file;
	module.is_gone =
		stat(text + (*text == ' '), &file) != 0 || file.st_ino != module.inode ||
		(uint64_t)file.st_mtim.tv_sec * NS_PER_S + (uint64_t)file.st_mtim.tv_nsec !=
			module.changed_ns;
	*ARRAY_ADD(notes->modules, notes->module_count) = module;
}

void heaptrack_notes_read(struct heaptrack_notes *notes, const char *path)
{
	AUTO_LINES struct lines lines = { 0 };
	bool opened = lines_open(&lines, path, 1 << 16, NULL);
	while (opened && lines_next(&lines, NULL))
		if (str_starts(lines.line, NOTE_MODULE))
			add_module(notes, lines.line + strlen(NOTE_MODULE));
		else if (!strlist_contains(&notes->facts, lines.line))
			strlist_add(&notes->facts, lines.line);
}

void heaptrack_notes_free(struct heaptrack_notes *notes)
{
	strlist_free(&notes->facts);
	free(notes->modules);
}

bool heaptrack_name_is_doubtful(const struct heaptrack_notes *notes, uint64_t address)
{
	size_t owners = 0;
	for (size_t i = 0; i < notes->module_count; i++) {
		const struct heaptrack_module *module = &notes->modules[i];
		if (address >= module->start && address < module->end &&
		    (module->is_gone || ++owners > 1))
			return true;
	}
	return false;
}
