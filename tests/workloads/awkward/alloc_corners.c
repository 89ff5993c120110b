/* Every libc entry point, plus calls that fail or only free.
 * Trap: a missing hook, a failed call counted, a failed realloc taken as a
 * free. A successful realloc counts as one call of its new size.
 *
 * Right answer (calls, requested bytes); no site leaks; exit 0:
 *   site_posix_memalign  1   100
 *   site_aligned_alloc   1   256
 *   site_memalign        1   300
 *   site_valloc          1   400
 *   site_calloc          1   500
 *   site_realloc         4  3160
 *   site_zero            1     0
 *   site_failures        0     0
 *   site_pvalloc         1  4096  only with the argument "pvalloc"
 */
#include "awkward.h"
#include <errno.h>
#include <malloc.h>
#include <stdint.h>

static volatile size_t huge = SIZE_MAX / 2;
static void *block;

static void release(size_t alignment)
{
	CHECK(block != NULL && (uintptr_t)block % alignment == 0);
	free(block);
}

SITE void site_posix_memalign(void)
{
	CHECK(!posix_memalign(&block, 64, 100));
	release(64);
}
SITE void site_aligned_alloc(void)
{
	block = aligned_alloc(128, 256);
	release(128);
}
SITE void site_memalign(void)
{
	block = memalign(256, 300);
	release(256);
}
SITE void site_valloc(void)
{
	block = valloc(400);
	release(4096);
}
SITE void site_calloc(void)
{
	block = calloc(5, 100);
	release(16);
}
SITE void site_pvalloc(void)
{
	block = pvalloc(4096);
	release(4096);
}
SITE void site_zero(void)
{
	// NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): the corner under test
	block = malloc(0);
	release(1);
	free(NULL);
}

SITE void site_realloc(void)
{
	block = realloc(realloc(realloc(NULL, 100), 1000), 60);
	block = reallocarray(block, 20, 100);
	CHECK(block != NULL && realloc(block, huge) == NULL); /* Still live. */
	// NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): the corner under test
	CHECK(realloc(block, 0) == NULL); /* glibc frees it. */
}

SITE void site_failures(void)
{
	CHECK(malloc(huge) == NULL && errno == ENOMEM);
	CHECK(calloc(huge, 4) == NULL && posix_memalign(&block, 3, 8) == EINVAL);
}

int main(int argc, char **argv)
{
	site_posix_memalign();
	site_aligned_alloc();
	site_memalign();
	site_valloc();
	site_calloc();
	site_realloc();
	site_zero();
	site_failures();
	if (argc > 1 && strcmp(argv[1], "pvalloc") == 0)
		site_pvalloc();
}
