#include "plugins/wait/supervisor/wakings.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include "lib/proc/tree.h"

#define WAKING_FORMAT "events/sched/sched_waking/format"

enum { RING_BYTES = 512 << 10, LEAST_RING_BYTES = 16 << 10 };
/* Every tracepoint's data starts with a type and these flags. */
enum { FLAGS_AT = 2, IN_INTERRUPT = 0x08, IN_SOFT_INTERRUPT = 0x10 };

/* Where tracefs is not mounted, root can have a mount that is attached nowhere. */
static int open_tracefs(void)
{
	int folder = open("/sys/kernel/tracing", O_PATH | O_CLOEXEC);
	if (folder >= 0 && faccessat(folder, "events", F_OK, 0) == 0)
		return folder;
	cleanup_close(&folder);
#ifdef SYS_fsopen
	enum { CLOSE_ON_EXEC = 1, CREATE = 6 };
	AUTO_CLOSE int context = syscall(SYS_fsopen, "tracefs", CLOSE_ON_EXEC);
	if (context >= 0 && syscall(SYS_fsconfig, context, CREATE, NULL, NULL, 0) == 0)
		return syscall(SYS_fsmount, context, CLOSE_ON_EXEC, 0);
#endif
	return -1;
}

static long number_after(const char *text, const char *label)
{
	const char *at = text ? strstr(text, label) : NULL;
	return at ? strtol(at + strlen(label), NULL, 10) : 0;
}

static bool describe_event(struct wakings *wakings)
{
	struct perf_event_attr *attr = &wakings->attr;
	AUTO_CLOSE int folder = open_tracefs();
	AUTO_CLOSE int fd = openat(folder, WAKING_FORMAT, O_RDONLY | O_CLOEXEC);
	char format[2048] = "";
	if (fd < 0 || read(fd, format, sizeof format - 1) <= 0)
		return false;
	wakings->woken_at = number_after(strstr(format, "pid_t pid;"), "offset:");
	*attr = ring_set_attr(PERF_TYPE_TRACEPOINT, number_after(format, "ID:"));
	attr->exclude_kernel = 0;
	attr->sample_period = 1;
	attr->sample_type |= PERF_SAMPLE_RAW;
	return wakings->woken_at;
}

/* The tracepoint's data has the ids of the outermost PID namespace, whose inode is fixed. */
static bool is_in_first_namespace(void)
{
	char target[64] = "";
	return readlink("/proc/self/ns/pid", target, sizeof target - 1) > 0 &&
	       strcmp(target, "pid:[4026531836]") == 0;
}

static int open_rings(void *context, const struct thread_id *threads, size_t count)
{
	struct wakings *wakings = context;
	AUTO_FREE int *tids = xcalloc(count, sizeof *tids);
	for (size_t i = 0; i < count; i++)
		tids[i] = threads[i].tid;
	const struct ring_set_request request = { &wakings->attr, 1,	      tids,
						  count,	  RING_BYTES, LEAST_RING_BYTES };
	ring_set_close(&wakings->rings);
	return ring_set_open(&wakings->rings, &request);
}

void wakings_open(struct wakings *wakings, const struct supervised *target)
{
	wakings->is_open = is_in_first_namespace() && describe_event(wakings) &&
			   supervise_watch_threads(target, open_rings, wakings) == 0;
}

static void take_waking(const struct wakings *wakings, struct model *model,
			const struct record_identity *identity)
{
	const unsigned char *data = (const unsigned char *)(identity + 1) + sizeof(uint32_t);
	int32_t woken;
	memcpy(&woken, data + wakings->woken_at, sizeof woken);
	struct timed_event *event = model_add(model, CHANGE_WAKING, woken, identity->time);
	event->waking.by = identity->tid;
	event->waking.context = data[FLAGS_AT] & IN_INTERRUPT	     ? FROM_INTERRUPT
				: data[FLAGS_AT] & IN_SOFT_INTERRUPT ? FROM_SOFT_INTERRUPT
								     : FROM_THREAD;
}

void wakings_drain(struct wakings *wakings, struct model *model)
{
	const struct perf_event_header *record;
	while (wakings->is_open && (record = ring_set_next(&wakings->rings)))
		if (record->type == PERF_RECORD_SAMPLE)
			take_waking(wakings, model, record_identity(record));
		else if (record->type == PERF_RECORD_LOST)
			model->has_wakings = false;
}

void wakings_close(struct wakings *wakings)
{
	ring_set_close(&wakings->rings);
	wakings->is_open = false;
}
