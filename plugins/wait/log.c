#include "plugins/wait/log.h"

#include <string.h>

#include "lib/base/file.h"

enum { ITEM_LIMIT = 1 << 28 };

/* One description of the file serves for reading and for writing. */
struct transfer {
	FILE *file;
	bool reads, failed;
};

static void transfer_bytes(struct transfer *transfer, void *bytes, size_t size)
{
	if (size && !transfer->failed)
		transfer->failed = (transfer->reads ? fread(bytes, size, 1, transfer->file)
						    : fwrite(bytes, size, 1, transfer->file)) != 1;
}

#define TRANSFER(value) transfer_bytes(transfer, &(value), sizeof(value))

/* Gives the array, which reading makes. */
static void *transfer_count(struct transfer *transfer, void *items, size_t *count, size_t size)
{
	TRANSFER(*count);
	if (!transfer->reads)
		return items;
	transfer->failed |= *count > ITEM_LIMIT;
	if (transfer->failed)
		*count = 0;
	return *count ? xcalloc(*count, size) : NULL;
}

#define TRANSFER_COUNT(items, count) \
	((items) = transfer_count(transfer, (items), &(count), sizeof *(items)))

static void transfer_string(struct transfer *transfer, char **string)
{
	size_t size = *string ? strlen(*string) + 1 : 0;
	TRANSFER_COUNT(*string, size);
	if (size)
		transfer_bytes(transfer, *string, size - 1);
}

static void transfer_tasks(struct transfer *transfer, struct log *log)
{
	TRANSFER_COUNT(log->processes, log->process_count);
	for (size_t i = 0; i < log->process_count; i++) {
		transfer_bytes(transfer, &log->processes[i], offsetof(struct log_process, name));
		transfer_string(transfer, &log->processes[i].name);
		transfer_string(transfer, &log->processes[i].command);
	}
	TRANSFER_COUNT(log->threads, log->thread_count);
	for (size_t i = 0; i < log->thread_count; i++) {
		transfer_bytes(transfer, &log->threads[i], offsetof(struct log_thread, name));
		transfer_string(transfer, &log->threads[i].name);
	}
}

static void transfer_stacks(struct transfer *transfer, struct log *log)
{
	TRANSFER_COUNT(log->sites, log->site_count);
	for (size_t i = 0; i < log->site_count; i++) {
		TRANSFER(log->sites[i].offset);
		transfer_string(transfer, &log->sites[i].module);
		transfer_string(transfer, &log->sites[i].build_id);
		transfer_string(transfer, &log->sites[i].function);
	}
	TRANSFER_COUNT(log->stacks, log->stack_count);
	for (size_t i = 0; i < log->stack_count; i++) {
		struct log_stack *stack = &log->stacks[i];
		size_t depth = stack->depth;
		TRANSFER(stack->is_cut);
		TRANSFER_COUNT(stack->sites, depth);
		transfer_bytes(transfer, stack->sites, depth * sizeof *stack->sites);
		stack->depth = depth;
	}
}

static void transfer_log(struct transfer *transfer, struct log *log)
{
	TRANSFER(log->totals);
	transfer_string(transfer, &log->failure);
	transfer_tasks(transfer, log);
	transfer_stacks(transfer, log);
	TRANSFER_COUNT(log->causes, log->cause_count);
	for (size_t i = 0; i < log->cause_count; i++) {
		TRANSFER(log->causes[i].kind);
		transfer_string(transfer, &log->causes[i].name);
	}
	TRANSFER_COUNT(log->contentions, log->contention_count);
	transfer_bytes(transfer, log->contentions,
		       log->contention_count * sizeof *log->contentions);
}

void log_start(struct log *log)
{
	*log = (struct log){ 0 };
	(void)ARRAY_ADD(log->processes, log->process_count);
	(void)ARRAY_ADD(log->threads, log->thread_count);
	(void)ARRAY_ADD(log->causes, log->cause_count);
	(void)ARRAY_ADD(log->sites, log->site_count);
	(void)ARRAY_ADD(log->stacks, log->stack_count);
	(void)ARRAY_ADD(log->contentions, log->contention_count);
}

bool log_write(struct log *log, const char *path, struct error *error)
{
	struct transfer transfer = { .file = fopen(path, "we") };
	if (!transfer.file)
		return error_errno(error, "%s", path);
	transfer_log(&transfer, log);
	return file_close(transfer.file, path, error);
}

static bool is_consistent(const struct log *log)
{
	bool good = log->process_count && log->cause_count && log->stack_count &&
		    log->totals.last_thread < log->thread_count;
	for (size_t i = 1; i < log->process_count; i++)
		good &= log->processes[i].name != NULL;
	for (size_t i = 1; i < log->thread_count; i++)
		good &= log->threads[i].name && log->threads[i].process &&
			log->threads[i].process < log->process_count && log->threads[i].creator < i;
	for (size_t i = 0; i < log->cause_count; i++)
		good &= log->causes[i].kind < WAIT_KIND_COUNT;
	for (size_t i = 0; i < log->stack_count; i++)
		for (size_t j = 0; j < log->stacks[i].depth; j++)
			good &= log->stacks[i].sites[j] < log->site_count;
	return good;
}

bool log_read(struct log *log, const char *path, struct error *error)
{
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	if (!file)
		return error_errno(error, "%s", path);
	struct transfer transfer = { .file = file, .reads = true };
	transfer_log(&transfer, log);
	if (transfer.failed || !is_consistent(log))
		return error_set(error, "%s is cut short or damaged", path);
	return true;
}

bool log_accepts(const struct log *log, const struct interval *interval)
{
	return interval->thread && interval->thread < log->thread_count &&
	       interval->waker < log->thread_count && interval->stack < log->stack_count &&
	       interval->call < log->stack_count && interval->waker_call < log->stack_count &&
	       interval->cause < log->cause_count && interval->holding < log->cause_count &&
	       interval->type <= INTERVAL_SAMPLE && interval->start <= interval->woken &&
	       interval->woken <= interval->end;
}

void log_free(struct log *log)
{
	for (size_t i = 0; i < log->process_count; i++) {
		free(log->processes[i].name);
		free(log->processes[i].command);
	}
	for (size_t i = 0; i < log->thread_count; i++)
		free(log->threads[i].name);
	for (size_t i = 0; i < log->cause_count; i++)
		free(log->causes[i].name);
	for (size_t i = 0; i < log->site_count; i++) {
		free(log->sites[i].module);
		free(log->sites[i].build_id);
		free(log->sites[i].function);
	}
	for (size_t i = 0; i < log->stack_count; i++)
		free(log->stacks[i].sites);
	free(log->processes);
	free(log->threads);
	free(log->causes);
	free(log->sites);
	free(log->stacks);
	free(log->contentions);
	free(log->failure);
}
