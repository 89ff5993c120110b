/* Writes 32 MiB to stderr, then 32 MiB to stdout. The data holds NULs,
 * invalid UTF-8 and lines that look like a DHAT summary, and ends without a
 * newline. Finally it reads stdin to end of file.
 * Trap: a runner that drains one pipe first deadlocks; one that keeps
 * everything grows; one that parses mixed streams believes the false totals;
 * one that passes on its own stdin blocks.
 *
 * Right answer (calls, bytes); 33554432 bytes on each stream; exit 0:
 *   site_buffer  1  65536
 */
#include "awkward.h"

enum { CHUNK = 65536, CHUNKS = 512 };

SITE char *site_buffer(void)
{
	static const char decoy[] = "\n==1== Total:     1 bytes in 1 blocks\n";
	char *buffer = malloc(CHUNK);
	CHECK(buffer != NULL);
	memset(buffer, 0xff, CHUNK);
	memcpy(buffer, decoy, sizeof decoy);
	return buffer;
}

static void flood(int fd, const char *buffer)
{
	for (size_t done = 0; done < (size_t)CHUNK * CHUNKS;) {
		ssize_t written = write(fd, buffer + done % CHUNK, CHUNK - done % CHUNK);
		CHECK(written > 0);
		done += (size_t)written;
	}
}

int main(void)
{
	char *buffer = site_buffer();
	flood(STDERR_FILENO, buffer);
	flood(STDOUT_FILENO, buffer);
	while (read(STDIN_FILENO, buffer, CHUNK) > 0)
		continue;
	free(buffer);
	return 0;
}
