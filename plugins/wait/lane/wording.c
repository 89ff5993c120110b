#include "plugins/wait/lane/wording.h"

#include "lib/base/text.h"
#include "lib/heap/site.h"
#include "lib/unwind/stack.h"

enum { INLINE_LIMIT = 64 };

static const struct {
	const char *frame, *doing, *doing_named;
} kinds[WAIT_KIND_COUNT] = {
	[WAIT_UNKNOWN] = { "unseen wait", "in waits that were not seen" },
	[WAIT_MUTEX] = { "lock", "waiting for a lock", "waiting for" },
	[WAIT_RWLOCK] = { "lock", "waiting for a read-write lock", "waiting for" },
	[WAIT_CONDITION] = { "condition", "waiting on a condition", "waiting on" },
	[WAIT_SEMAPHORE] = { "semaphore", "waiting on a semaphore", "waiting on" },
	[WAIT_BARRIER] = { "barrier", "waiting at a barrier", "waiting at" },
	[WAIT_FUTEX] = { "futex", "waiting for another thread", "waiting on" },
	[WAIT_THREAD] = { "thread", "waiting for a thread to end" },
	[WAIT_CHILD] = { "child", "waiting for a child process" },
	[WAIT_SLEEP] = { "sleep", "sleeping" },
	[WAIT_SIGNAL] = { "signal", "waiting for a signal" },
	[WAIT_PIPE] = { "pipe", "waiting on a pipe", "waiting on" },
	[WAIT_SOCKET] = { "socket", "waiting on a socket", "waiting on" },
	[WAIT_FILE] = { "file", "waiting on a file", "waiting on the file" },
	[WAIT_SYNC] = { "fsync", "in fsync", "in fsync of" },
	[WAIT_FILE_LOCK] = { "file lock", "waiting for a file lock", "waiting for a lock on" },
	[WAIT_POLL] = { "poll", "waiting for events", "waiting for events on" },
	[WAIT_PAGE_FAULT] = { "page fault", "waiting for a page to be read" },
	[WAIT_SYSTEM_CALL] = { "system call", "blocked in a system call" },
};

struct namesakes {
	char *key;
	size_t count, numbered;
	UT_hash_handle hh;
};

/* Makes each name that stands more than once in its group into "name #2". */
static void number_namesakes(char **names, const uint32_t *groups, size_t count)
{
	struct namesakes *table = NULL;
	AUTO_FREE struct namesakes **found = xcalloc(count, sizeof *found);
	for (size_t i = 1; i < count; i++) {
		AUTO_FREE char *key = xasprintf("%u %s", groups ? groups[i] : 0, names[i]);
		HASH_FIND_STR(table, key, found[i]);
		if (!found[i]) {
			found[i] = xcalloc(1, sizeof **found);
			found[i]->key = STEAL(key);
			HASH_ADD_STR(table, key, found[i]);
		}
		found[i]->count++;
	}
	HASH_CLEAR(hh, table);
	for (size_t i = 1; i < count; i++) {
		struct namesakes *same = found[i];
		same->numbered++;
		names[i] = same->count > 1 ? xasprintf("%s #%zu", names[i], same->numbered)
					   : xstrdup(names[i]);
		if (same->numbered == same->count) {
			free(same->key);
			free(same);
		}
	}
}

void wording_start(struct wording *wording, profrun_job *job, const struct log *log)
{
	*wording = (struct wording){ job,
				     log,
				     xcalloc(log->process_count, sizeof(char *)),
				     xcalloc(log->thread_count, sizeof(char *)),
				     xcalloc(log->cause_count, sizeof(char *)),
				     xcalloc(log->stack_count, sizeof(struct own_function)) };
	AUTO_FREE uint32_t *processes = xcalloc(log->thread_count, sizeof *processes);
	for (size_t i = 1; i < log->process_count; i++)
		wording->processes[i] = log->processes[i].name;
	for (size_t i = 1; i < log->thread_count; i++) {
		wording->threads[i] = log->threads[i].name;
		processes[i] = log->threads[i].process;
	}
	number_namesakes(wording->processes, NULL, log->process_count);
	number_namesakes(wording->threads, processes, log->thread_count);
	for (size_t i = 0; i < log->cause_count; i++) {
		const struct log_cause *cause = &log->causes[i];
		wording->causes[i] = xasprintf("[%s%s%s]", kinds[cause->kind].frame,
					       cause->name ? " " : "", cause->name ?: "");
	}
}

static void free_strings(char **strings, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(strings[i]);
	free(strings);
}

void wording_free(struct wording *wording)
{
	free_strings(wording->processes, wording->log->process_count);
	free_strings(wording->threads, wording->log->thread_count);
	free_strings(wording->causes, wording->log->cause_count);
	free(wording->functions);
}

struct profrun_frame *wording_frames(const struct wording *wording, uint32_t number,
				     size_t reserved)
{
	const struct log_stack *stack = &wording->log->stacks[number];
	struct profrun_frame *frames = xcalloc(reserved + stack->depth + 1, sizeof *frames);
	for (size_t i = 0; i < stack->depth; i++) {
		const struct log_site *site = &wording->log->sites[stack->sites[i]];
		frames[reserved + i] = (struct profrun_frame){
			.function = site->function,
			.module = site->module,
			.build_id = site->build_id,
			.offset = site->module && site->module[0] == '/' ? site->offset : 0,
			.flags = stack->is_cut && i + 1 == stack->depth ? PROFRUN_TRUNCATED : 0,
		};
	}
	return frames;
}

/* In a static program nothing but its name sets libc's function apart from the user's. */
static bool is_library_frame(const struct profrun_frame *frame)
{
	static const char *const prefixes[] = { "_",	     "pthread_", "sem_",
						"runtime.",  "runtime/", "syscall",
						"internal/", "sync.",	 "time.Sleep" };
	static const char *const names[] = { "usleep", "sleep", "nanosleep", "clock_nanosleep",
					     "read",   "write", "poll",	     "ppoll",
					     "select", "wait",	"wait4",     "waitpid",
					     "fsync",  "recv",	"accept",    "epoll_wait" };
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (str_starts(frame->function, prefixes[i]))
			return true;
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (str_equal(frame->function, names[i]))
			return true;
	return (frame->module && frame->module[0] == '[' &&
		!str_equal(frame->module, MODULE_JIT)) ||
	       heap_is_runtime_frame(frame);
}

const char *wording_function(struct wording *wording, uint32_t stack)
{
	const char **function = &wording->functions[stack].name;
	if (*function)
		return *function;
	AUTO_FREE struct profrun_frame *frames = wording_frames(wording, stack, 0);
	for (size_t i = 0; i < wording->log->stacks[stack].depth; i++) {
		struct profrun_frame named[INLINE_LIMIT];
		size_t count = wording->job->resolve(wording->job, &frames[i], named, INLINE_LIMIT);
		*function = *function ?: named[0].function;
		for (size_t j = 0; j < count; j++) {
			if (is_library_frame(&named[j]))
				continue;
			if (j + 1 < count && !is_library_frame(&named[count - 1]))
				wording->functions[stack].inlined_in = named[count - 1].function;
			return *function = named[j].function;
		}
	}
	return *function;
}

const char *wording_leaf(const struct wording *wording, const struct entry_key *key)
{
	switch (key->activity) {
	case ACTIVITY_RUNNING:
		return key->stack ? NULL : "[not sampled]";
	case ACTIVITY_PREEMPTED:
		return "[waiting for a CPU]";
	case ACTIVITY_BLOCKED:
		return wording->causes[key->cause];
	case ACTIVITY_EXITING:
		return "[exiting]";
	default:
		return "[untraced]";
	}
}

char *wording_describe(struct wording *wording, const struct entry_key *key, bool with_quotes)
{
	static const char *const activities[] = { [ACTIVITY_RUNNING] = "running",
						  [ACTIVITY_PREEMPTED] = "waiting for a CPU",
						  [ACTIVITY_EXITING] = "exiting",
						  [ACTIVITY_UNTRACED] = "not yet started" };
	const struct log *log = wording->log;
	const struct log_cause *cause = &log->causes[key->cause];
	const char *quote = with_quotes ? "`" : "";
	const char *function = wording_function(wording, key->stack);
	/* An address in a stripped program says less than the program's name does. */
	if (!function || strstr(function, "+0x"))
		function = log->processes[log->threads[key->thread].process].name;
	struct text text = { 0 };
	text_addf(&text, "%s%s%s ", quote, function, quote);
	const char *outer = wording->functions[key->stack].inlined_in;
	if (outer)
		text_addf(&text, "(in %s%s%s) ", quote, outer, quote);
	if (key->activity != ACTIVITY_BLOCKED)
		text_add(&text, activities[key->activity]);
	else if (cause->name && kinds[cause->kind].doing_named)
		text_addf(&text, "%s %s%s%s", kinds[cause->kind].doing_named, quote, cause->name,
			  quote);
	else
		text_add(&text, kinds[cause->kind].doing);
	return text.data;
}
