/* An error travels up with its message; only the command line prints it. */
#ifndef LIB_BASE_ERROR_H
#define LIB_BASE_ERROR_H

#include <stdbool.h>

#include "lib/base/alloc.h"

struct error {
	char *message; /* NULL while there is none */
};

void error_clear(struct error *error);
#define AUTO_ERROR CLEANUP(error_clear)

/* Both replace the message, which may be among the arguments, and accept a NULL error. */
void error_format(struct error *error, const char *format, ...) PRINTF_LIKE(2);
void error_format_errno(struct error *error, const char *format, ...) PRINTF_LIKE(2);

static inline bool error_result(void)
{
	return false;
}

/* The same, giving false, for `return error_set(...)`. error_errno appends ": " and errno's text.
 */
#define error_set(...) (error_format(__VA_ARGS__), error_result())
#define error_errno(...) (error_format_errno(__VA_ARGS__), error_result())

#endif
