/* Loads a library so that it looks in libc first, or has a libc of its own. The library frees
 * 1,000 of the program's blocks, and keeps 10 of its own.
 *     private_library deepbind|dlmopen LIBRARY        With -DLIBRARY, this is that library. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#ifdef LIBRARY

void *site_library(void)
{
	return malloc(500);
}

void release(void *block)
{
	free(block);
}

#else

__attribute__((noinline)) static void *site_program(void)
{
	return malloc(10000);
}

int main(int argc, char **argv)
{
	static void *volatile kept[10];
	int is_deep = strcmp(argv[1], "deepbind") == 0;
	void *library = is_deep ? dlopen(argv[2], RTLD_NOW | RTLD_DEEPBIND)
				: dlmopen(LM_ID_NEWLM, argv[2], RTLD_NOW);
	if (!library)
		return 1;
	void *(*allocate)(void) = dlsym(library, "site_library");
	void (*release)(void *) = dlsym(library, "release");
	for (int i = 0; i < 10; i++)
		kept[i] = allocate();
	/* A block must go back to the heap that it came from. */
	int shares_heap = is_deep && !dlsym(RTLD_DEFAULT, "mallocx");
	for (int i = 0; i < 1000; i++)
		(shares_heap ? release : free)(site_program());
	return !kept[9];
}

#endif
