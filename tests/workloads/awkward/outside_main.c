/* Allocates before any library constructor and after the last destructor.
 * Trap: the tracer starts in its constructor and stops in its destructor;
 * getenv() finds nothing during .preinit_array.
 *
 * Right answer (calls, bytes); exit 0:
 *   site_preinit      1   100
 *   site_constructor  2   400
 *   site_atexit       3   900
 *   site_destructor   4  1600
 *   site_final_flush  5  2500
 */
#include "awkward.h"

SITE void site_preinit(void)
{
	CHURN(1, 100);
}
__attribute__((used, section(".preinit_array"))) static void (*const preinit)(void) = site_preinit;

SITE __attribute__((constructor)) void site_constructor(void)
{
	CHURN(2, 200);
}
SITE void site_atexit(void)
{
	CHURN(3, 300);
}
SITE __attribute__((destructor)) void site_destructor(void)
{
	CHURN(4, 400);
}

/* exit() flushes open streams after every handler and destructor has run. */
SITE ssize_t site_final_flush(void *cookie, const char *data, size_t size)
{
	(void)cookie;
	(void)data;
	CHURN(5, 500);
	return (ssize_t)size;
}

int main(void)
{
	cookie_io_functions_t io = { .write = site_final_flush };
	FILE *stream = fopencookie(NULL, "w", io);
	CHECK(stream != NULL && fputc('x', stream) == 'x');
	CHECK(atexit(site_atexit) == 0);
	return 0;
}
