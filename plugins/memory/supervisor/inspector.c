#include "plugins/memory/supervisor/inspector.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <utlist.h>

#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/proc/tree.h"
#include "lib/symbol/elf_file.h"
#include "plugins/memory/supervisor/lost.h"

/* For the threads to be found at a moment when none is inside the tracer or the kernel. */
#define STOP_PATIENCE_NS (2 * NS_PER_S)

void inspector_add(struct inspector *inspector, uint32_t number, const struct ring_image *image)
{
	struct inspected *added = xmalloc(sizeof *added);
	*added = (struct inspected){ .number = number,
				     .own_pid = image->pid,
				     .family = image->family,
				     .flags = image->flags,
				     .unlisted_bytes = inspector->schedule.usual_unlisted_bytes,
				     .tracer_bytes = inspector->schedule.usual_tracer_bytes };
	DL_APPEND(inspector->images, added);
}

static struct inspected *find_image(const struct inspector *inspector, uint32_t number)
{
	struct inspected *image;
	DL_SEARCH_SCALAR(inspector->images, image, number, number);
	return image;
}

void inspector_remove(struct inspector *inspector, uint32_t number)
{
	struct inspected *image = find_image(inspector, number);
	DL_DELETE(inspector->images, image);
	resident_watch_forget(inspector, image);
	free(image);
}

static bool knows_itself_as(int pid, struct ring_pid own)
{
	AUTO_FREE char *space = xasprintf("/proc/%d/ns/pid", pid),
		       *path = xasprintf("/proc/%d/status", pid);
	AUTO_FREE char *last_id = xasprintf("\t%" PRIu64 "\nNSpgid:", own.number);
	AUTO_TEXT struct text status = { 0 };
	struct stat facts;
	return stat(space, &facts) == 0 && facts.st_ino == own.space &&
	       file_read(path, 1 << 20, &status, NULL) && strstr(text_string(&status), last_id);
}

static int find_pid(struct ring_pid own)
{
	/* One that has no /proc cannot tell its namespace, and is most likely in ours. */
	if (!own.space)
		own.space = ring_pid_space();
	AUTO_TREE struct tree tree = tree_list(getpid());
	for (size_t i = 0; i < tree.count; i++) {
		if (knows_itself_as(tree.processes[i].pid, own))
			return tree.processes[i].pid;
	}
	return 0;
}

bool inspector_locate(struct inspected *image)
{
	if (!image->pid)
		image->pid = image->own_pid.space == ring_pid_space() ? (int)image->own_pid.number
								      : find_pid(image->own_pid);
	image->thread_count = image->pid ? threads_count(image->pid, &image->tid) : 0;
	return image->thread_count > 0;
}

static const char *program_of(const struct inspector *inspector, const struct inspected *image)
{
	const struct process *process = analysis_process(inspector->analysis, image->number);
	return process ? findings_text(&process->analyser->findings, process->program)
		       : "a process";
}

static bool imports_allocator_interface(const char *path)
{
	struct elf_file file = { 0 };
	if (!elf_file_open(&file, path))
		return false;
	Elf_Scn *table = elf_file_section(&file, ".dynsym");
	GElf_Shdr header;
	GElf_Sym symbol;
	Elf_Data *symbols = table && gelf_getshdr(table, &header) ? elf_getdata(table, NULL) : NULL;
	bool found = false;
	for (int i = 0; !found && symbols && gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = symbol.st_shndx == SHN_UNDEF
					   ? elf_strptr(file.elf, header.sh_link, symbol.st_name)
					   : NULL;
		found = name && (str_starts(name, "mi_") || str_starts(name, "tc_")) &&
			(strstr(name, "alloc") || strstr(name, "_new") || strstr(name, "free"));
	}
	elf_file_close(&file);
	return found;
}

/* mimalloc and tcmalloc have scores of functions of their own, which get no hooks. */
static void find_direct_caller(struct inspector *inspector, const struct address_space *space)
{
	for (const struct area *area = space->areas;
	     area < space->areas + space->count && !inspector->direct_caller; area++) {
		uint64_t key = area->mapping.inode * GOLDEN_RATIO + area->mapping.device;
		if (area->kind == TRACE_REGION_CODE &&
		    index_find(&inspector->modules_checked, key) == NO_NUMBER &&
		    index_add(&inspector->modules_checked, key, 0) &&
		    imports_allocator_interface(area->file))
			inspector->direct_caller = xstrdup(area->file);
	}
}

bool inspector_open_space(struct inspector *inspector, struct inspected *image,
			  struct address_space *space, enum space_detail detail)
{
	const int ring_ids[] = { inspector->segment->id, inspector->segment->ring->overflow_id };
	if (!image->tid && !inspector_locate(image))
		return false;
	if (!address_space_open(space, image->tid, ring_ids, detail)) {
		/* A process that is ending has no memory, and its files then belong to root. */
		if (errno == EACCES && !drain_is_leaving(inspector->drain, image->number) &&
		    !inspector->unreadable && resident_watch_is_alive(image))
			inspector->unreadable = xstrdup(program_of(inspector, image));
		return false;
	}
	if (image->flags & IMAGE_OTHER_ALLOCATOR)
		find_direct_caller(inspector, space);
	return true;
}

/* These keep pointers to malloc's blocks in forms that cannot be recognised. */
static const char *find_hiding_runtime(const struct address_space *space)
{
	static const char *const prefixes[] = { "libjvm.",     "libj9vm",	   "libnode.",
						"libv8",       "libmozjs",	   "libxul.",
						"libcoreclr.", "libjavascriptcore" };
	static const char *const programs[] = { "node", "nodejs", "deno",     "bun",
						"d8",	"chrome", "chromium", "electron" };
	for (const struct area *area = space->areas; area < space->areas + space->count; area++) {
		const char *name = area->kind == TRACE_REGION_CODE ? path_base(area->file) : "";
		for (size_t i = 0; i < COUNT_OF(prefixes); i++)
			if (str_starts(name, prefixes[i]))
				return name;
		for (size_t i = 0; i < COUNT_OF(programs); i++)
			if (str_equal(name, programs[i]))
				return name;
	}
	return NULL;
}

/* Gives NULL, or why it could not be searched. */
static char *search_stopped(struct inspector *inspector, struct inspected *image,
			    const struct stopped_threads *threads, uint64_t exit_stack)
{
	const struct process *process = analysis_process(inspector->analysis, image->number);
	if (!process->heaps.items[0]->gauge->live_bytes)
		return NULL;
	if (process->forked && !process->inheritance_known)
		return xstrdup("was not made by libc's fork, so the blocks that it inherited are "
			       "unknown; use fork in place of clone or _Fork");
	AUTO_ADDRESS_SPACE struct address_space space = { 0 };
	bool is_open = inspector_open_space(inspector, image, &space, SPACE_OUTLINE);
	const char *runtime = is_open ? find_hiding_runtime(&space) : NULL;
	if (runtime)
		return xasprintf(
			"uses %s, which hides its pointers; look at what is live at exit instead",
			runtime);
	struct lost_search search = { process,
				      &space,
				      threads,
				      exit_stack,
				      image->position,
				      image->context_return,
				      (uint64_t)image->pid == image->own_pid.number };
	if ((is_open && lost_find(&search, &inspector->feed)) || !inspector_locate(image))
		return NULL;
	return xstrdup("does not let its memory be read; keep it from changing its user and from "
		       "clearing PR_SET_DUMPABLE");
}

static bool knows_every_block(const struct inspector *inspector, uint32_t number)
{
	return analysis_process(inspector->analysis, number) &&
	       !drain_is_busy(inspector->drain, number) &&
	       analysis_is_up_to_date(inspector->analysis, number);
}

/* Stops its threads at a moment when the analyser can know every block that they hold. */
static enum stop_outcome settle(struct inspector *inspector, uint32_t number, int pid,
				bool needs_ptrace, struct stopped_threads *threads)
{
	/* A lone thread that waits has published all its records, and mostly long enough ago. */
	if (!needs_ptrace) {
		drain_round(inspector->drain);
		if (knows_every_block(inspector, number))
			return THREADS_STOPPED;
	}
	int64_t deadline = clock_monotonic_ns() + STOP_PATIENCE_NS;
	for (;; nanosleep(&(struct timespec){ .tv_nsec = 100 * NS_PER_US }, NULL)) {
		enum stop_outcome outcome =
			needs_ptrace ? threads_stop(threads, pid) : THREADS_STOPPED;
		drain_catch_up(inspector->drain);
		if (!analysis_process(inspector->analysis, number))
			return THREADS_NOT_NOW;
		if (outcome == THREADS_STOPPED && !knows_every_block(inspector, number))
			outcome = THREADS_NOT_NOW;
		if (outcome != THREADS_NOT_NOW || clock_monotonic_ns() > deadline)
			return outcome;
		threads_resume(threads);
	}
}

/* The image has just been located. Rounds may remove it, so it is known by its number. */
static void search(struct inspector *inspector, uint32_t number, uint64_t exit_stack)
{
	struct inspected *image = find_image(inspector, number);
	if (!image || image->was_searched || !image->thread_count)
		return;
	image->was_searched = true;
	struct stopped_threads threads = { 0 };
	bool needs_ptrace = !exit_stack || image->thread_count > 1;
	enum stop_outcome outcome = settle(inspector, number, image->pid, needs_ptrace, &threads);
	AUTO_FREE char *obstacle = NULL;
	if (!(image = find_image(inspector, number)) ||
	    !analysis_process(inspector->analysis, number))
		obstacle = NULL;
	else if (outcome == THREADS_STOPPED)
		obstacle = !needs_ptrace || inspector_locate(image)
				   ? search_stopped(inspector, image, &threads, exit_stack)
				   : NULL;
	else if (outcome == THREADS_REFUSED)
		obstacle = xstrdup(
			"had threads that could not be stopped, because ptrace is denied or a "
			"debugger has them; allow ptrace, or join the threads before exit");
	else
		obstacle = xstrdup("had threads that did not come to rest; join them before exit");
	threads_resume(&threads);
	if (obstacle && !inspector->obstacle)
		inspector->obstacle = xasprintf("%s %s", program_of(inspector, image), obstacle);
}

static void answer(struct inspector *inspector, struct posted_request *request,
		   struct inspected *image)
{
	enum request_kind kind = request->kind;
	uint64_t value = request->value;
	uint32_t number = image->number;
	if (!inspector_locate(image))
		return;
	int pid = image->pid;
	image->context_return = request->context_return;
	image->position = request->position;
	if (kind == REQUEST_MODULE_ID) {
		snprintf(request->module_id, sizeof request->module_id, "%s",
			 analysis_identify_module(inspector->analysis, image->tid, value) ?: "");
	} else if (inspector->settings.inspects) {
		resident_watch_release(inspector, image, kind == REQUEST_RELEASE ? value : 0);
		if (kind == REQUEST_EXIT || kind == REQUEST_STOP)
			search(inspector, number, kind == REQUEST_EXIT ? value : 0);
	} else if (image->flags & IMAGE_OTHER_ALLOCATOR) {
		AUTO_ADDRESS_SPACE struct address_space space = { 0 };
		inspector_open_space(inspector, image, &space, SPACE_OUTLINE);
	}
	if (kind == REQUEST_STOP)
		kill(pid, (int)value);
}

/* Gives whether the workload's first process is about to end. */
static bool serve(struct inspector *inspector, size_t place)
{
	struct posted_request *request = &inspector_shared(inspector)->requests[place];
	enum request_kind kind = request->kind;
	/* A round finds the process, and catching up finds the modules that it will soon not have.
	 */
	if (kind == REQUEST_EXEC || !inspector->settings.inspects)
		drain_catch_up(inspector->drain);
	else if (!drain_process_of(inspector->drain, request->slot, &inspector->askers[place]))
		drain_round(inspector->drain);
	inspector->askers[place] = NO_NUMBER;
	request->module_id[0] = '\0';
	if (drain_process_of(inspector->drain, request->slot, &inspector->askers[place]))
		answer(inspector, request, find_image(inspector, inspector->askers[place]));
	segment_answer(&request->state, REQUEST_ANSWERED);
	if (kind != REQUEST_EXIT && kind != REQUEST_STOP)
		return false;
	/* It has just been polled, and is about to give everything back. */
	inspector->schedule.next_poll_ns = clock_monotonic_ns() + LEAST_POLL_NS;
	const struct inspected *image = find_image(inspector, inspector->askers[place]);
	return !image || image->pid == inspector->first_pid;
}

bool inspector_step(struct inspector *inspector)
{
	bool is_ending = false;
	for (size_t i = 0; i < TRACER_REQUESTS; i++) {
		_Atomic uint32_t *state = &inspector_shared(inspector)->requests[i].state;
		if (*state == REQUEST_POSTED)
			is_ending |= serve(inspector, i);
		else if (*state == REQUEST_ANSWERED && !find_image(inspector, inspector->askers[i]))
			atomic_compare_exchange_strong(state, &(uint32_t){ REQUEST_ANSWERED },
						       REQUEST_FREE);
	}
	if (inspector->settings.inspects)
		resident_watch_poll(inspector);
	return is_ending;
}

void inspector_finish(struct inspector *inspector)
{
	if (inspector->direct_caller)
		feed_note(&inspector->feed, false, "hidden_heap",
			  "%s calls its allocator by the allocator's own names, so some blocks "
			  "were not seen; have it call malloc and free",
			  inspector->direct_caller);
	if (inspector->obstacle)
		feed_note(&inspector->feed, false, "lost_blocks_unknown",
			  "it is not known which blocks were lost, because %s",
			  inspector->obstacle);
	if (inspector->unreadable)
		feed_note(&inspector->feed, false, "resident_set_unknown",
			  "the resident set is not known, because %s does not let its memory be "
			  "read; keep it from changing its user and from clearing PR_SET_DUMPABLE",
			  inspector->unreadable);
	free(inspector->direct_caller);
	free(inspector->obstacle);
	free(inspector->unreadable);
	index_free(&inspector->modules_checked);
}
