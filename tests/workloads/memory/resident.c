/* Resident sets whose parts are known.        resident SCENE */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scene_table.h"

enum { MIB = 1 << 20, PAIRS = 65536 };

static char big_array[8 * MIB];
static void *volatile kept[32];
static void **volatile region;

__attribute__((constructor)) static void refuse_huge_pages(void)
{
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
}

static void *written(void *block, size_t size)
{
	KEEP(memset(block, 1, size));
	return block;
}

static void *map(size_t size, int sharing)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
}

STEP void used_blocks(void)
{
	for (int i = 0; i < 32; i++)
		kept[i] = written(malloc(MIB), MIB);
}

/* Pages that are only read are the kernel's one page of zeros. */
STEP void untouched_block(void)
{
	static volatile char *volatile block;
	block = calloc(256, MIB);
	for (size_t at = 0; at < 16 * MIB; at += 4096)
		(void)block[at];
}

STEP void mapped_region(void)
{
	region = map(48 * MIB, MAP_PRIVATE);
	munmap((char *)region + 32 * MIB, 16 * MIB);
	written(region, 32 * MIB);
}

STEP void mapped_file(void)
{
	FILE *file = tmpfile();
	for (int i = 0; i < 2; i++)
		fwrite(big_array, 1, sizeof big_array, file);
	fflush(file);
	volatile char *bytes = mmap(NULL, 16 * MIB, PROT_READ, MAP_PRIVATE, fileno(file), 0);
	for (size_t at = 0; at < 16 * MIB; at += 4096)
		(void)bytes[at];
	fclose(file);
}

STEP void *short_lived(void)
{
	return written(malloc(1000), 1000);
}

STEP void *pinning_blocks(void)
{
	return written(malloc(24), 24);
}

/* 63 MiB that are free, with 1.5 MiB of small blocks between them. */
static void fragment(void)
{
	for (int i = 0; i < PAIRS; i++) {
		region[PAIRS + i] = short_lived();
		region[i] = pinning_blocks();
	}
	for (int i = 0; i < PAIRS; i++)
		free(region[PAIRS + i]);
}

STEP void deep_stack(void)
{
	char room[4 * MIB];
	written(room, sizeof room);
}

static void every_kind(void)
{
	used_blocks();
	untouched_block();
	mapped_region();
	written(big_array, sizeof big_array);
	mapped_file();
	fragment();
	deep_stack();
}

static void *fragment_in_arena(void *unused)
{
	fragment();
	deep_stack();
	used_blocks();
	exit(0);
}

static void in_a_thread(void)
{
	pthread_t thread;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 8 * MIB);
	mapped_region();
	pthread_create(&thread, &attributes, fragment_in_arena, NULL);
	pthread_join(thread, NULL);
}

/* It is resident only for the moment between the last write and the free. */
STEP void spike(void)
{
	free(written(malloc(64 * MIB), 64 * MIB));
}

STEP void last_pages(void)
{
	written(map(MIB / 4, MAP_PRIVATE), MIB / 4);
}

/* It rests until it has been looked at, and adds a 500th just before it exits. */
static void late_growth(void)
{
	written(map(128 * MIB, MAP_PRIVATE), 128 * MIB);
	usleep(300000);
	last_pages();
}

STEP void *shared_region(void)
{
	return written(map(16 * MIB, MAP_SHARED), 16 * MIB);
}

/* Four processes share 32 MiB of blocks and a mapping of 16, and each child copies 8 MiB. */
static void sharing(void)
{
	int up[2], down[2];
	char byte;
	used_blocks();
	void *shared = shared_region();
	if (pipe(up) != 0 || pipe(down) != 0)
		abort();
	for (int i = 0; i < 3; i++) {
		if (fork() == 0) {
			written(shared, 16 * MIB);
			for (int n = 0; n < 8; n++)
				written(kept[n], MIB);
			close(down[1]);
			_exit(write(up[1], "", 1) != 1 || read(down[0], &byte, 1) != 0);
		}
		if (read(up[0], &byte, 1) != 1)
			abort();
	}
	close(down[1]);
	while (wait(NULL) > 0)
		continue;
}

/* The child takes up the parent's pages again and again, also in the middle of a snapshot. */
static void late_sharing(void)
{
	volatile char *shared = shared_region();
	if (fork() == 0) {
		for (int round = 0; round < 150; round++) {
			for (size_t at = 0; at < (size_t)16 * MIB; at += 4096)
				(void)shared[at];
			madvise((void *)shared, (size_t)16 * MIB, MADV_DONTNEED);
		}
		_exit(0);
	}
	wait(NULL);
}

STEP void site_hole(void)
{
	munmap((char *)mmap(NULL, 8 * MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + MIB,
	       2 * MIB);
}

STEP void site_moved(void *old)
{
	KEEP(mremap(old, MIB, 4 * MIB, MREMAP_MAYMOVE));
}

STEP void site_break(void)
{
	KEEP(sbrk(3 * MIB));
	KEEP(brk((char *)sbrk(0) - MIB));
}

static void mappings(void)
{
	site_hole();
	site_moved(map(MIB, MAP_PRIVATE));
	site_break();
}

SCENES(SCENE(every_kind), SCENE(in_a_thread), SCENE(spike), SCENE(late_growth), SCENE(sharing),
       SCENE(late_sharing), SCENE(mappings))
