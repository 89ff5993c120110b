/* brief_memory KIB: touches that much, and gives it back at once. With a second argument, it keeps
 * the memory, and reads each page before it writes it. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	size_t size = strtoul(argv[1], NULL, 10) << 10;
	volatile char *block =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	usleep(40000);
	for (size_t at = 0; at < size; at += 4096)
		block[at] = argc > 2 ? block[at] + 1 : 1;
	if (argc == 2)
		munmap((void *)block, size);
	usleep(40000);
	return 0;
}
