/* System calls are made directly: libc's wrappers are cancellation points, and may be interposed.
 */
#include "lib/sampler/timer/report.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/sampler/timer/channel.h"

static struct channel *channel;
static struct channel_shape shape;
static uint32_t image;
static char program[16];
static _Atomic uint32_t unmappings;
static _Atomic uint64_t reported_code; /* code_version when the mappings were last sent, or 0 */

static int open_file(const char *path, int mode)
{
	return syscall(SYS_openat, AT_FDCWD, path, mode | O_CLOEXEC);
}

static size_t read_file(int fd, unsigned char *bytes, size_t size)
{
	size_t done = 0;
	for (long got; done < size && (got = syscall(SYS_read, fd, bytes + done, size - done)) > 0;)
		done += got;
	return done;
}

int64_t report_connect(void)
{
	const char *path = getenv(CHANNEL_VARIABLE);
	int fd = path ? open_file(path, O_RDWR) : -1;
	if (fd < 0)
		return 0;
	void *memory = MAP_FAILED;
	/* After the sampler has gone, its path may lead to some other process's file. */
	if (read_file(fd, (unsigned char *)&shape, sizeof shape) == sizeof shape &&
	    shape.slot_count <= CHANNEL_SLOT_LIMIT &&
	    lseek(fd, 0, SEEK_END) == (off_t)channel_bytes(&shape))
		memory = mmap(NULL, channel_bytes(&shape), PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			      0);
	syscall(SYS_close, fd);
	if (memory == MAP_FAILED)
		return 0;
	channel = memory;
	prctl(PR_GET_NAME, program);
	return shape.period_ns;
}

void report_new_process(void)
{
	reported_code = 0;
	image = atomic_fetch_add(&channel->images, 1) + 1;
}

void report_code_unmapped(void)
{
	unmappings++;
}

/* The lowest free slot, so that few pages are ever touched. NULL if there is none. */
static struct slot *claim(uint32_t *index)
{
	for (*index = 0; *index < shape.slot_count; ++*index) {
		uint32_t state = atomic_load(&channel->states[*index]);
		if (state == SLOT_FREE &&
		    atomic_compare_exchange_strong(&channel->states[*index], &state, SLOT_CLAIMED))
			return channel_slot(channel, &shape, *index);
	}
	return NULL;
}

static void publish(struct slot *slot, uint32_t index)
{
	slot->image = image;
	slot->pid = syscall(SYS_getpid);
	slot->tid = syscall(SYS_gettid);
	memcpy(slot->program, program, sizeof program);
	syscall(SYS_prctl, PR_GET_NAME, slot->thread_name);
	slot->time = clock_monotonic_ns();
	slot->sequence = atomic_fetch_add(&channel->sequence, 1);
	atomic_store(&channel->states[index], SLOT_READY);
}

/* Never 0, and changes when code is mapped or unmapped. dlopen cannot be watched, as a wrapper
 * would lose its caller's search path; but the kernel keeps the size of all mapped code. */
static uint64_t code_version(unsigned char *scratch)
{
	static const char label[] = "VmLib:";
	uint64_t version = unmappings, kilobytes = 0;
	int fd = open_file("/proc/thread-self/status", O_RDONLY);
	if (fd >= 0) {
		size_t size = read_file(fd, scratch, SLOT_LEAST_BYTES);
		syscall(SYS_close, fd);
		const unsigned char *at = memmem(scratch, size, label, sizeof label - 1);
		for (; at && at < scratch + size && *at != '\n'; at++)
			if (*at >= '0' && *at <= '9')
				kilobytes = kilobytes * 10 + (*at - '0');
	}
	return (version << 40) + kilobytes + 1;
}

static bool send_mappings(void)
{
	int fd = open_file("/proc/thread-self/maps", O_RDONLY);
	if (fd < 0)
		return false;
	bool ended = false;
	struct slot *slot;
	for (uint32_t index, first = SLOT_FIRST; !ended && (slot = claim(&index)); first = 0) {
		slot->size = read_file(fd, slot->data, shape.data_bytes);
		ended = slot->size < shape.data_bytes;
		slot->flags = SLOT_MAPS | first | (ended ? SLOT_LAST : 0);
		publish(slot, index);
	}
	syscall(SYS_close, fd);
	return ended;
}

/* The kernel copies, since only it can stop safely where the stack's mapping ends. */
static size_t copy_stack(unsigned char *copy, uint64_t sp)
{
	struct iovec to = { copy, shape.stack_bytes }, from = { (void *)sp, shape.stack_bytes };
	long size = syscall(SYS_process_vm_readv, syscall(SYS_gettid), &to, 1L, &from, 1L, 0L);
	if (size > 0)
		return size;
	int fd = open_file("/proc/thread-self/mem", O_RDONLY); /* some sandboxes deny that call */
	if (fd < 0)
		return 0;
	size = syscall(SYS_pread64, fd, copy, to.iov_len, sp);
	syscall(SYS_close, fd);
	return size > 0 ? size : 0;
}

void report_sample(const ucontext_t *context, uint64_t cpu_ns)
{
	uint32_t index;
	struct slot *slot = claim(&index);
	if (!slot) {
		atomic_fetch_add(&channel->lost, 1);
		return;
	}
	registers_from_context(slot->registers, context);
	uint64_t version = code_version(slot->data);
	if (version != reported_code && send_mappings())
		reported_code = version;
	slot->flags = 0;
	slot->cpu_ns = cpu_ns;
	slot->size = copy_stack(slot->data, slot->registers[REGISTER_SP]);
	publish(slot, index);
}
