#include "lib/sampler/records.h"

#include <stdio.h>

enum { BUILD_ID_LIMIT = 20 };

/* The layouts are those of perf_event_open(2). */
struct mmap_record {
	uint32_t pid, tid;
	uint64_t address, length, offset;
	union {
		struct {
			uint32_t major, minor;
			uint64_t inode, generation;
		};
		struct {
			uint8_t build_id_size, reserved[3], build_id[BUILD_ID_LIMIT];
		};
	};
	uint32_t protection, flags;
	char path[];
};

struct comm_record {
	uint32_t pid, tid;
	char name[];
};

struct task_record {
	uint32_t pid, parent_pid, tid, parent_tid;
};

struct lost_record {
	uint64_t id, count;
};

static struct thread *thread_of(struct decoder *decoder, const struct perf_event_header *record)
{
	const struct record_identity *identity = record_identity(record);
	return tasks_thread(&decoder->sampler->tasks, identity->pid, identity->tid, identity->time);
}

static void decode_sample(struct decoder *decoder, const struct perf_event_header *record)
{
	const uint64_t *word = (const void *)(record_identity(record) + 1);
	struct raw_sample sample = {
		.thread = thread_of(decoder, record),
		.time = record_identity(record)->time,
		.in_kernel =
			(record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER,
		.weight = decoder->period ? decoder->period : *word++,
	};
	rate_note_sample(&decoder->rates, (int64_t)sample.weight);
	if (decoder->has_kernel_frames) {
		sample.kernel_depth = *word++;
		sample.kernel_frames = word;
		word += sample.kernel_depth;
	}
	struct snapshot snapshot = { .stack_size = 0 };
	uint64_t abi = *word++;
	if (abi != PERF_SAMPLE_REGS_ABI_NONE) {
		registers_from_sample(snapshot.registers, word);
		word += REGISTER_COUNT;
		uint64_t room = *word++;
		snapshot.stack = (const unsigned char *)word;
		snapshot.stack_size = room ? word[room / sizeof *word] : 0;
		snapshot.stack_goes_on = snapshot.stack_size == room;
		sample.snapshot = &snapshot;
		sample.foreign = abi != PERF_SAMPLE_REGS_ABI_64;
	}
	sampler_deliver(decoder->sampler, &sample);
}

static void decode_mmap(struct decoder *decoder, const struct perf_event_header *record)
{
	const struct mmap_record *map = (const void *)(record + 1);
	struct mapped_file file = { map->address, map->address + map->length, map->offset,
				    .path = map->path,
				    .seen_ns = sampler_real_time(record_identity(record)->time) };
	char hex[2 * BUILD_ID_LIMIT + 1];
	if (!(record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
		file.inode = map->inode;
	} else {
		for (size_t i = 0; i < map->build_id_size && i < BUILD_ID_LIMIT; i++)
			snprintf(hex + 2 * i, 3, "%02x", map->build_id[i]);
		file.build_id = map->build_id_size ? hex : NULL;
	}
	space_map(&thread_of(decoder, record)->process->space, &file);
}

static void decode_comm(struct decoder *decoder, const struct perf_event_header *record)
{
	const struct comm_record *comm = (const void *)(record + 1);
	struct tasks *tasks = &decoder->sampler->tasks;
	uint64_t time = record_identity(record)->time;
	if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
		tasks_exec(tasks, comm->pid, comm->name, time);
	else
		tasks_rename(tasks, tasks_thread(tasks, comm->pid, comm->tid, time), comm->name,
			     time);
}

static enum thread_state state_after_switch(const struct perf_event_header *record)
{
	if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
		return THREAD_RUNNING;
	return record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? THREAD_PREEMPTED
								  : THREAD_BLOCKED;
}

static bool reports_switches(const struct sampler *sampler)
{
	return sampler->settings.switches && !sampler->outcome.switched_often;
}

static void decode_switch(struct decoder *decoder, const struct perf_event_header *record)
{
	struct sampler *sampler = decoder->sampler;
	enum thread_state state = state_after_switch(record);
	if (state != THREAD_RUNNING)
		rate_note_switch(&decoder->rates, (int64_t)decoder->latest);
	if (reports_switches(sampler))
		tasks_switch(&sampler->tasks, thread_of(decoder, record), state, decoder->latest);
}

/* The clock of the first thread is set going before its exec, and so has no such blind spot. */
static void decode_exit(struct decoder *decoder, const struct perf_event_header *record)
{
	struct sampler *sampler = decoder->sampler;
	const struct thread *thread = thread_of(decoder, record);
	tasks_exit(&sampler->tasks, thread->tid, decoder->latest);
	if (thread->tid == sampler->tasks.threads[0]->tid || !decoder->clock_period)
		return;
	rate_note_exit(&decoder->rates);
	if (!sampler_wants(sampler, decoder->latest))
		return;
	int64_t ran_ns = (int64_t)thread->ns_in[THREAD_RUNNING];
	bool ran_less = reports_switches(sampler) && ran_ns < decoder->clock_period;
	sampler->outcome.ended_tasks++;
	sampler->outcome.first_periods_ns += ran_less ? ran_ns : decoder->clock_period;
}

void record_decode(struct decoder *decoder, const struct perf_event_header *record)
{
	struct tasks *tasks = &decoder->sampler->tasks;
	const struct task_record *task = (const void *)(record + 1);
	uint64_t time = decoder->latest = record_identity(record)->time;
	decoder->started |=
		record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;
	/* A thread that its parent has already reaped has no id left. */
	bool is_reaped = record_identity(record)->tid == UINT32_MAX;
	if (record->type == PERF_RECORD_LOST)
		decoder->lost += ((const struct lost_record *)(record + 1))->count;
	if (!decoder->started || is_reaped)
		return;
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		decode_sample(decoder, record);
		break;
	case PERF_RECORD_SWITCH:
		decode_switch(decoder, record);
		break;
	case PERF_RECORD_MMAP2:
		decode_mmap(decoder, record);
		break;
	case PERF_RECORD_COMM:
		decode_comm(decoder, record);
		break;
	case PERF_RECORD_FORK:
		tasks_fork(tasks, thread_of(decoder, record), task->pid, task->tid, time);
		break;
	case PERF_RECORD_EXIT:
		decode_exit(decoder, record);
		break;
	case PERF_RECORD_THROTTLE:
		decoder->sampler->outcome.throttles++;
		break;
	default:
		break;
	}
}
