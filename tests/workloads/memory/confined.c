/* Programs that the tracer could break by its own needs.        confined SCENE */
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "scene_table.h"

STEP void site_work(int count)
{
	for (int i = 0; i < count; i++) {
		void *block = malloc(100);
		if (!block)
			exit(1);
		KEEP(block);
		free(block);
	}
}

static void address_limit(void)
{
	setrlimit(RLIMIT_AS, &(struct rlimit){ 16 << 20, 16 << 20 });
	site_work(500000);
	void *rest = malloc(8 << 20);
	KEEP(rest);
	exit(!rest);
}

static void lock_all(void)
{
	setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 8 << 20, 8 << 20 });
	if (mlockall(MCL_CURRENT) != 0)
		exit(1);
	site_work(1000);
}

static sem_t loader_is_locked;

static int allocate_in_loader(struct dl_phdr_info *module, size_t size, void *unused)
{
	sem_post(&loader_is_locked);
	usleep(100000);
	site_work(1);
	return 1;
}

static void *list_modules(void *unused)
{
	dl_iterate_phdr(allocate_in_loader, NULL);
	return NULL;
}

/* One thread allocates inside the loader's lock while another, being unwound, waits for it. */
static void loader_lock(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, list_modules, NULL);
	sem_wait(&loader_is_locked);
	site_work(1);
	pthread_join(thread, NULL);
}

SCENES(SCENE(address_limit), SCENE(lock_all), SCENE(loader_lock))
