#include "lib/heap/evidence.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/proc/program.h"
#include "lib/symbol/interpreter.h"

#define MIB (1024.0 * 1024.0)
/* Below these, libc's own buffers and the program's code explain any gap. */
#define LARGE_COUNT (1 * MIB)
#define LARGE_RSS (64 * MIB)

#define ARENA_REMEDY \
	"build it to call malloc for each object, or use the massif lane with pages_as_heap"

const struct profrun_column heap_columns[] = {
	[HEAP_ALLOCATIONS] = { "allocations", "count", PROFRUN_LOWER | PROFRUN_EXACT },
	[HEAP_ALLOCATED] = { "allocated_bytes", "bytes", PROFRUN_LOWER | PROFRUN_EXACT },
	[HEAP_PEAK] = { "peak_bytes", "bytes", PROFRUN_LOWER | PROFRUN_EXACT },
	[HEAP_LEAKED] = { "leaked_bytes", "bytes", PROFRUN_LOWER | PROFRUN_EXACT },
	{ NULL },
};

static double numeric_fact(profrun_job *job, const char *key)
{
	const char *text = job->fact(job, key);
	double value;
	return text && units_parse_real(text, &value, NULL) ? value : NAN;
}

/* Go's linker puts a note of its own at the start of the file: the type 4, then the name. */
bool heap_is_go_program(const char *path)
{
	static const struct {
		uint32_t type;
		char name[4];
	} note = { 4, "Go" };
	char start[8192];
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t length = fd < 0 ? -1 : pread(fd, start, sizeof start, 0);
	return length > 0 && memmem(start, (size_t)length, &note, sizeof note);
}

/* With cgo, a few calls to malloc are seen, and would pass for the heap. */
bool heap_check_language(profrun_job *job, const char *program)
{
	program = program ? program : job->fact(job, "program");
	if (!program || !heap_is_go_program(program))
		return true;
	job->caveat(job, "allocator_traffic_unobserved",
		    "%s is a Go program, whose heap does not come from malloc; " HEAP_GO_REMEDY,
		    program);
	return false;
}

static bool check_linking(profrun_job *job, const struct heap_evidence *seen)
{
	/* The dynamic loader names no loader either, and can be run as a program. */
	if (seen->allocated_bytes > 0 || seen->peak_bytes > 0)
		return true;
	if (seen->program ? !program_is_static(seen->program) : !job->fact(job, "static_binary"))
		return true;
	const char *program = seen->program ? seen->program : job->fact(job, "program");
	bool was_counted = numeric_fact(job, "workload.allocated_bytes") > 0;
	job->caveat(job, was_counted ? "allocator_traffic_unobserved" : "static_binary",
		    "%s is linked statically, so its calls to malloc cannot be seen; link it "
		    "dynamically, or use the massif lane with pages_as_heap",
		    program ? program : "the program");
	return false;
}

static void check_resident_set(profrun_job *job, const struct heap_evidence *seen)
{
	double rss = numeric_fact(job, "plain.max_rss_bytes");
	if (isnan(rss))
		rss = numeric_fact(job, "max_rss_bytes") - seen->tool_rss_bytes;
	if (rss >= LARGE_RSS && seen->peak_bytes < rss / 20)
		job->caveat(job, "memory_outside_heap",
			    "the heap peaked at %s, but about %s was resident: most of the memory "
			    "comes from mmap, an arena, static data or files; to see it, use the "
			    "massif lane with pages_as_heap",
			    units_format(seen->peak_bytes, "bytes").text,
			    units_format(rss, "bytes").text);
}

/* Gives whether Python's arenas hid blocks from the lane. */
static bool report_python(profrun_job *job, const struct heap_evidence *seen)
{
	const struct interpreter *interpreter =
		interpreter_find(seen->program ? seen->program : job->fact(job, "program"));
	if (!interpreter || !str_equal(interpreter->language, "Python") ||
	    job->fact(job, "offline") ||
	    str_starts(job->fact(job, "env.PYTHONMALLOC") ?: "", "malloc"))
		return false;
	job->caveat(job, "python_objects_unobserved",
		    "Python keeps objects of up to 512 bytes in arenas of its own, so the figures "
		    "leave them out; to count them, set PYTHONMALLOC=malloc in the environment");
	return true;
}

enum profrun_state heap_check_evidence(profrun_job *job, const struct heap_evidence *seen)
{
	if (!heap_check_language(job, seen->program) || !check_linking(job, seen))
		return PROFRUN_EVIDENCE_INVALID;

	/* A peak says nothing of the total, unless it is 0. */
	double total =
		seen->peak_bytes == 0 && isnan(seen->allocated_bytes) ? 0 : seen->allocated_bytes;
	double own = numeric_fact(job, "workload.allocated_bytes");
	bool unobserved = (total == 0 && own > 0) || (own >= LARGE_COUNT && total < own / 100);
	if (unobserved || (own >= LARGE_COUNT && total < own / 2)) {
		job->caveat(job,
			    unobserved ? "allocator_traffic_unobserved"
				       : "allocator_traffic_partly_observed",
			    "the workload counted %s allocated bytes and the lane saw %s, so it "
			    "probably has an arena or an allocator of its own; " ARENA_REMEDY,
			    units_format(own, "count").text, units_format(total, "count").text);
		return unobserved ? PROFRUN_EVIDENCE_INVALID : PROFRUN_OK;
	}
	if (total == 0 && job->fact(job, "offline"))
		job->caveat(
			job, "no_allocations",
			"the capture holds no allocation, which is also what a static binary or "
			"an arena gives; if the program does allocate, link it dynamically "
			"and " ARENA_REMEDY);
	if (!report_python(job, seen))
		check_resident_set(job, seen);
	return PROFRUN_OK;
}
