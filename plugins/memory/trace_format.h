/* The binary trace, as the supervisor hands it to the analyser and as it is stored: one
 * trace_header, then chunks. Numbers are little-endian, and every size is a multiple of 8.
 *
 * A *process* is one program image: a fork or an exec starts another. A *writer* is a stream of
 * records in time order, used by one thread at a time. A writer defines each module, stack and name
 * before it uses it and shares none with other writers, so only events need merging by time.
 *
 * A reader passes over kinds of chunk and record that it does not know, and over what follows the
 * fields that it knows. Any other change needs a new version.
 *
 * Version 1 has no MERGE chunk, and its ends are late, so it does not tell what its processes held
 * at the same time. */
#ifndef PLUGINS_MEMORY_TRACE_FORMAT_H
#define PLUGINS_MEMORY_TRACE_FORMAT_H

#include <stdbool.h>
#include <stdint.h>

#define TRACER_FILE "memory-preload.so"
#define TRACE_MAGIC "\x89PRFMEM\n"
enum { TRACE_VERSION = 2, TRACE_MAX_PAYLOAD = 1 << 20, TRACE_MAX_TEXT = 4096 };

/* Times are in ticks. In ns since the trace began: (ticks - origin) * ns_per_tick_q32 >> 32. */
struct trace_header {
	char magic[8];
	uint32_t version, size;
	uint64_t origin, ns_per_tick_q32;
};

enum trace_chunk_kind {
	/* A trace_process. The first chunk of its process; `time` is when it began, and
	 * `writer` the number of the fork that made it, or 0. */
	TRACE_CHUNK_PROCESS = 1,
	/* Whole records, which go on from that writer's last chunk. */
	TRACE_CHUNK_RECORDS,
	/* No payload. Every event of the process up to `time` has been given. */
	TRACE_CHUNK_WATERMARK,
	/* A trace_end. The last chunk of its process; It lived until `time` or until its last
	 * event, whichever is later. */
	TRACE_CHUNK_END,
	/* A trace_note: a limit on the evidence. Of no process. */
	TRACE_CHUNK_NOTE,
	/* A tracy.flight/v0 object as JSON, ending in a NUL. Of no process. */
	TRACE_CHUNK_FLIGHT,
	/* A trace_figure that the tracer measured about itself. Of no process. */
	TRACE_CHUNK_FIGURE,
	/* No payload. The last chunk of a trace that was not cut short. */
	TRACE_CHUNK_FINISH,
	/* No payload, and of no process. Every start and end up to `time` has been given, and so
	 * has every event but those past a process's own watermark. */
	TRACE_CHUNK_MERGE,
	/* A trace_settings. Of no process, and before any of them. */
	TRACE_CHUNK_SETTINGS,
	/* A trace_region of the process, for the next SNAPSHOT. They come in order of address. */
	TRACE_CHUNK_REGION,
	/* A trace_snapshot. Of no process: the regions before it are what was resident at `time`.
	 */
	TRACE_CHUNK_SNAPSHOT,
	/* Addresses of the process's live blocks that it can no longer reach. TRACE_LOST_INDIRECTLY
	 * is added if another lost block points to it. The events up to then have been merged. */
	TRACE_CHUNK_UNREACHABLE,
	/* No payload. The process has been searched, and has no other unreachable block. */
	TRACE_CHUNK_SEARCHED
};

enum { TRACE_LOST_INDIRECTLY = 1 };

struct trace_settings {
	/* If not 0, a block of heap 0 and of size s was recorded with the probability
	 * 1 - exp(-(s + 1) / sample_bytes), and there may be frees of the others. */
	uint64_t sample_bytes;
	uint64_t origin_ns; /* the header's origin, on CLOCK_MONOTONIC */
	uint64_t records_mappings; /* 0 or 1 */
};

/* What the kernel's list of mappings tells. Blocks and MAP records tell more. */
enum trace_region_kind {
	TRACE_REGION_UNKNOWN,
	TRACE_REGION_ALLOCATOR,
	TRACE_REGION_SHARED, /* anonymous memory that processes can share */
	TRACE_REGION_FILE,
	TRACE_REGION_STACK,
	TRACE_REGION_STATIC,
	TRACE_REGION_CODE,
	TRACE_REGION_KINDS
};

/* A bit for each page follows, in whole words, and then the name of its file or nothing. A page
 * that processes share has its bit set in only one. */
struct trace_region {
	uint64_t start;
	uint32_t pages;
	uint16_t page_shift, kind;
	uint64_t other_bytes; /* resident near `start`, in pages that are not listed */
};

enum { TRACE_REGION_MAX_PAGES = 1 << 16 };

struct trace_snapshot {
	/* The most that the kernel has seen in any one of these processes, less the tracer's. */
	uint64_t high_water_bytes;
};

struct trace_chunk {
	uint32_t kind, size; /* of the payload that follows */
	uint32_t process; /* from 0, in the order of their PROCESS chunks */
	uint32_t writer; /* from 0 within the process; they may appear in any order */
	uint64_t time; /* 0 for RECORDS */
};

enum trace_process_flag {
	TRACE_FORKED = 1 << 0, /* it may free blocks that it inherited */
	TRACE_LAUNCHER = 1 << 1, /* a shell, or another program whose job is to start others */
	TRACE_OTHER_ALLOCATOR = 1 << 2 /* its malloc is not glibc's */
};

struct trace_process {
	uint32_t pid, flags;
	char program[]; /* its path; texts end in a NUL */
};

enum trace_ending {
	TRACE_EXITED = 1, /* or was killed */
	TRACE_REPLACED, /* by an exec: what was live is not leaked */
	TRACE_LEFT_RUNNING /* when the workload ended: what was live is not leaked */
};

struct trace_end {
	uint32_t ending;
	uint32_t threaded; /* 1 if it is known to have started a thread */
};

struct trace_note {
	uint32_t invalidates, unused; /* 1 if the figures are known to be wrong */
	char kind[40];
	char message[];
};

struct trace_figure {
	uint64_t count;
	char name[40];
};

/* Records are 64-bit words. The two low bits of the first give its tag.
 *
 *   FREE   address / 8 : 44 | ticks since the writer's last event or TIME : 18 | tag : 2
 *   ALLOC  the same, then a word of  stack : 32 | size : 32
 *   LONG   value : 32 | words that follow : 24 | kind : 6 | tag : 2
 *
 * FREE and ALLOC are of heap 0. Failed calls and free(NULL) are not recorded. A realloc is a FREE
 * and an ALLOC. */
enum trace_tag { TRACE_LONG, TRACE_FREE, TRACE_ALLOC };

enum { TRACE_DELTA_BITS = 18, TRACE_ADDRESS_SHIFT = 17 };
#define TRACE_MAX_DELTA ((UINT64_C(1) << TRACE_DELTA_BITS) - 1)
#define TRACE_SHORT_ADDRESSES UINT64_C(0x7ffffffffff8)

enum trace_long_kind {
	/* One word: sets the writer's clock, which starts at 0 and never runs backwards. */
	TRACE_TIME = 1,
	/* The value is the id of the thread that writes from here on. A word may follow: the
	 * address of its descriptor in libc, below which nothing outlives the thread. */
	TRACE_THREAD,
	/* Defines the next module, from 1: its path, a NUL, its build id in hex or nothing, a NUL.
	 */
	TRACE_MODULE,
	/* Each word is a frame and defines the next stack, from TRACE_FIRST_STACK. The first is
	 * called from the stack in the value, and each other from the one before. One stack may be
	 * defined under several numbers. Its innermost frame is the caller of malloc, new or a
	 * mark. */
	TRACE_FRAMES,
	/* Defines the next pool name, from 1. */
	TRACE_NAME,
	/* The numbering of modules, stacks and names starts again. */
	TRACE_FORGET,
	/* These three are events at the writer's clock, and a trace_wide follows. */
	TRACE_WIDE_ALLOC, /* the value is its stack */
	TRACE_WIDE_FREE,
	TRACE_RESET, /* frees every block of the heap */
	/* One word: how many events a flight recorder left out here. */
	TRACE_LOST,
	/* The kinds from here on happen at the writer's clock, but are not counted as events. The
	 * value of these two numbers the fork, from 1. */
	TRACE_FORK,
	TRACE_FORK_FAILED,
	/* Two words: the address and the size of whole pages, or of a move of the break. */
	TRACE_MAP, /* the value is its stack */
	TRACE_ALLOCATOR_MAP,
	TRACE_UNMAP,
	TRACE_LONG_KINDS
};

/* The stacks with no frame: above the outermost one, and where the callers were cut off. */
enum { TRACE_ROOT, TRACE_CUT_ROOT, TRACE_FIRST_STACK };

struct trace_wide {
	uint64_t heap; /* 0 for malloc, else what the program's mark gave: any other number */
	uint64_t address, size;
	uint64_t name; /* 0 if the pool is the call site */
};

/* A frame is  module : 16 | offset : 48.  The offset is into the module's file, and already points
 * inside the call. Module 0 is code in no file, and has its address there. */
enum { TRACE_MODULE_SHIFT = 48, TRACE_MAX_MODULES = 0xffff };

static inline enum trace_tag trace_tag(uint64_t word)
{
	return (enum trace_tag)(word & 3);
}

static inline uint64_t trace_delta(uint64_t word)
{
	return word >> 2 & TRACE_MAX_DELTA;
}

static inline uint64_t trace_address(uint64_t word)
{
	return word >> TRACE_ADDRESS_SHIFT & TRACE_SHORT_ADDRESSES;
}

static inline enum trace_long_kind trace_long_kind(uint64_t word)
{
	return (enum trace_long_kind)(word >> 2 & 63);
}

static inline bool trace_is_long_event(enum trace_long_kind kind)
{
	return kind >= TRACE_WIDE_ALLOC && kind <= TRACE_RESET;
}

static inline bool trace_is_timed(enum trace_long_kind kind)
{
	return trace_is_long_event(kind) || (kind >= TRACE_FORK && kind < TRACE_LONG_KINDS);
}

static inline uint32_t trace_long_words(uint64_t word)
{
	return word >> 8 & 0xffffff;
}

static inline uint32_t trace_long_value(uint64_t word)
{
	return word >> 32;
}

static inline uint64_t trace_short(enum trace_tag tag, uint64_t address, uint64_t delta)
{
	return address << TRACE_ADDRESS_SHIFT | delta << 2 | tag;
}

static inline uint64_t trace_long(enum trace_long_kind kind, uint32_t words, uint32_t value)
{
	return (uint64_t)value << 32 | (uint64_t)words << 8 | (uint64_t)kind << 2 | TRACE_LONG;
}

#endif
