/* pad-environment COMMAND...: runs the command with the same variables, in an environment whose
 * shape does not depend on them.
 *
 * Counts change with the number of variables, which shells and interpreters copy; with their size,
 * which shifts the stack; and with their order, in which getenv searches. So each variable goes to
 * the slot that its name hashes to, and fillers take the other slots and the rest of the bytes. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Three letters come before it, so that a search tells a filler from any other name at once. */
#define FILLER "_profrun_pad="
enum { SLOT_STEP = 256, BYTE_STEP = 16384, EMPTY_FILLER_BYTES = sizeof "aaa" FILLER };

static size_t round_up(size_t value, size_t step)
{
	return (value + step - 1) / step * step;
}

static void place(char **slots, size_t slot_count, char *variable)
{
	uint32_t hash = 2166136261U; /* FNV-1a */
	for (const char *c = variable; *c && *c != '='; c++)
		hash = (hash ^ (unsigned char)*c) * 16777619U;
	size_t slot = hash % slot_count;
	while (slots[slot])
		slot = (slot + 1) % slot_count;
	slots[slot] = variable;
}

/* Shares the zeroed `bytes` evenly among the empty slots. */
static void fill(char **slots, size_t fillers, char *bytes, size_t byte_count)
{
	for (size_t slot = 0; fillers; slot++) {
		if (slots[slot])
			continue;
		size_t size = byte_count / fillers--;
		int length = snprintf(bytes, size, "%c%c%c" FILLER, 'a' + (int)(slot % 26),
				      'a' + (int)(slot / 26 % 26), 'a' + (int)(slot / 676 % 26));
		memset(bytes + length, '0', size - (size_t)length - 1);
		slots[slot] = bytes;
		bytes += size;
		byte_count -= size;
	}
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		fputs("pad-environment is run by profrun's lanes, not by hand\n", stderr);
		return 2;
	}
	size_t count = 0, used = 0;
	for (; environ[count]; count++)
		used += strlen(environ[count]) + 1;
	size_t slot_count = round_up(count + 1, SLOT_STEP), fillers = slot_count - count;
	size_t spare = round_up(used + fillers * EMPTY_FILLER_BYTES, BYTE_STEP) - used;
	char **slots = calloc((slot_count + 1) * sizeof *slots + spare, 1);
	if (slots) {
		for (size_t i = 0; i < count; i++)
			place(slots, slot_count, environ[i]);
		fill(slots, fillers, (char *)(slots + slot_count + 1), spare);
		execvpe(argv[1], argv + 1, slots);
	}
	perror(argv[1]);
	free(slots);
	return 127;
}
