/* Preloaded, this writes down the zones, counters and frames of <profrun/mark.h>. */
#include <profrun/mark.h>
#include <string.h>
#include <sys/prctl.h>

#include "lib/inject/inject.h"
#include "lib/ring/launch_hooks.h"
#include "lib/ring/writer.h"
#include "plugins/zones/recorder/names.h"

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define HOT static inline __attribute__((always_inline))
#define COLD static __attribute__((noinline))

enum { PAGE_WORDS = 4096 / sizeof(uint64_t) };

struct stream {
	struct ring_writer *writer;
	bool is_refused;
};

/* Stand-ins for the thread's writer, which are always full. */
static struct ring_writer unset, in_mark;

static INJECT_THREAD_LOCAL struct {
	struct ring_writer *current;
	int32_t open_zones;
	/* A signal handler that interrupts a mark writes to a stream of its own. */
	bool is_interrupting;
	struct stream own, interrupting;
} self = { .current = &unset };

static pthread_once_t started = PTHREAD_ONCE_INIT;
static atomic_bool is_connected;
static struct zones_shared *shared;

static void connect_to_supervisor(void)
{
	int saved = errno;
	if (ring_connect(RING_VARIABLE)) {
		shared = ring_lane_bytes(ring_link.ring, &ring_link.settings);
		names_start(&shared->names);
		launch_post_arrival(&shared->launches);
		pthread_atfork(NULL, NULL, ring_note_fork);
		is_connected = true;
	}
	errno = saved;
}

/* At once, since the process may give up its rights before its first mark. */
__attribute__((constructor)) static void start(void)
{
	pthread_once(&started, connect_to_supervisor);
}

const char lane_ring_variable[] = RING_VARIABLE;

struct launch_board *lane_launch_board(void)
{
	start();
	return shared ? &shared->launches : NULL;
}

void lane_before_exec(void)
{
}

/* Each source file asks for the variable at its first mark, and by then the program may have
 * cleared its environment. libc's getenv is not looked up, since an allocator may call this. */
INJECT_EXPORT char *getenv(const char *name)
{
	if (is_connected && strcmp(name, PROFRUN_MARK_VARIABLE) == 0)
		return (char *)"1";
	size_t length = strlen(name);
	for (char **entry = environ; length && entry && *entry; entry++)
		if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
			return *entry + length + 1;
	return NULL;
}

/* Without ring_now's fence, which would double the cost. Threads are not merged by time. */
HOT uint64_t now(void)
{
#ifdef __x86_64__
	if (__builtin_expect(ring_link.settings.use_tsc, 1))
		return __builtin_ia32_rdtsc();
#endif
	return ring_now(&ring_link.settings);
}

HOT void set_current(struct ring_writer *writer)
{
	atomic_signal_fence(memory_order_seq_cst);
	self.current = writer;
	atomic_signal_fence(memory_order_seq_cst);
}

HOT void put(struct ring_writer *writer, enum record_tag tag, uint32_t name, uint64_t value)
{
	uint64_t time = now(), ticks = time - writer->clock, *at = writer->cursor;
	if (UNLIKELY(ticks >> (64 - RECORD_TICKS_SHIFT))) {
		*at++ = record_word(RECORD_CLOCK, 0, 0);
		*at++ = time;
		ticks = 0;
	}
	/* The supervisor's core last had these lines. */
	__builtin_prefetch(at + 32, 1);
	*at++ = record_word(tag, name, ticks);
	if (tag == RECORD_COUNTER)
		*at++ = value;
	writer->cursor = at;
	writer->clock = time;
	ring_publish(writer);
	self.open_zones += (tag == RECORD_BEGIN) - (tag == RECORD_END);
}

/* ring_join holds a lock, for which a handler's mark would wait for ever. */
static struct ring_writer *join(uint32_t inherited)
{
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	struct ring_writer *writer = ring_join(sizeof *writer);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!writer)
		return NULL;
	ring_drop_unpublished(writer);
	struct thread_record thread = { (uint32_t)syscall(SYS_gettid), inherited };
	prctl(PR_GET_NAME, thread.name);
	uint64_t *record = ring_reserve(writer, 1 + sizeof thread / sizeof *record);
	*record = record_word(RECORD_THREAD, 0, 0);
	memcpy(record + 1, &thread, sizeof thread);
	writer->clock = 0;
	return writer;
}

/* The time that this takes, with its page faults and its waits, is left out of the open zones. */
static bool make_room(struct stream *stream)
{
	uint64_t began = now();
	if (!stream->writer || !stream->writer->slot) /* a fork has zeroed it */
		stream->writer = join(self.open_zones > 0 ? (uint32_t)self.open_zones : 0);
	struct ring_writer *writer = stream->writer;
	if (!writer)
		return false;
	ring_refresh(writer);
	if (writer->detached)
		return false;
	uint64_t *last = &writer->chunk->words[RING_CHUNK_WORDS - 1];
	for (size_t i = 0; i < (size_t)(last - writer->cursor); i += PAGE_WORDS)
		*(volatile uint64_t *)(last - i) = 0;
	uint64_t ended = now();
	*writer->cursor++ = record_word(RECORD_PAUSE, 0, ended > began ? ended - began : 0);
	return true;
}

static void put_in_stream(struct stream *stream, enum record_tag tag, uint32_t name, uint64_t value)
{
	int saved = errno;
	if (!stream->is_refused && (!stream->writer || ring_is_full(stream->writer)))
		stream->is_refused = !make_room(stream);
	if (stream->is_refused)
		names_note_missed(name);
	else
		put(stream->writer, tag, name, value);
	errno = saved;
}

COLD void record_slowly(const struct ring_writer *before, enum record_tag tag, uint32_t name,
			uint64_t value)
{
	if (before != &in_mark) {
		put_in_stream(&self.own, tag, name, value);
		set_current(self.own.is_refused ? &unset : self.own.writer);
	} else if (self.is_interrupting) {
		names_note_missed(name);
	} else {
		self.is_interrupting = true;
		atomic_signal_fence(memory_order_seq_cst);
		put_in_stream(&self.interrupting, tag, name, value);
		atomic_signal_fence(memory_order_seq_cst);
		self.is_interrupting = false;
	}
}

HOT void record(enum record_tag tag, uint32_t name, uint64_t value)
{
	struct ring_writer *writer = self.current;
	set_current(&in_mark);
	if (UNLIKELY(ring_is_full(writer))) {
		record_slowly(writer, tag, name, value);
		return;
	}
	put(writer, tag, name, value);
	set_current(writer);
}

HOT void begin_zone(uint32_t name, size_t *ticket)
{
	if (ticket)
		*ticket = NAME_SLOTS + name;
	record(RECORD_BEGIN, name, 0);
}

COLD void take_any_mark(unsigned kind, const char *name, const void *block)
{
	if (kind < PROFRUN_MARK_ZONE_BEGIN || kind > PROFRUN_MARK_FRAME)
		return;
	if (UNLIKELY(!is_connected))
		start(); /* another library's constructor has come first */
	if (UNLIKELY(!is_connected))
		return;
	uint32_t number;
	name = name ? name : "[no name]";
	if (!names_find_constant(name, &number))
		number = names_look_up(name);
	if (kind == PROFRUN_MARK_ZONE_BEGIN)
		begin_zone(number, (size_t *)block);
	else if (kind == PROFRUN_MARK_ZONE_END)
		record(RECORD_END, number, 0);
	else if (kind == PROFRUN_MARK_COUNTER)
		record(RECORD_COUNTER, number, *(const uint64_t *)block);
	else
		record(RECORD_FRAME, number, 0);
}

INJECT_EXPORT profrun_mark_hook profrun_mark_v1;

void profrun_mark_v1(unsigned kind, const char *name, const void *heap, const void *block,
		     size_t size)
{
	uint32_t number;
	if (kind == PROFRUN_MARK_ZONE_END && size)
		record(RECORD_END, size % NAME_SLOTS, 0);
	else if (kind == PROFRUN_MARK_ZONE_BEGIN && name && names_find_constant(name, &number))
		begin_zone(number, (size_t *)block);
	else
		take_any_mark(kind, name, block);
}
