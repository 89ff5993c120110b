#include "lib/base/error.h"

#include <errno.h>
#include <string.h>

void error_clear(struct error *error)
{
	free(error->message);
	error->message = NULL;
}

void error_format(struct error *error, const char *format, ...)
{
	if (!error)
		return;
	va_list args;
	va_start(args, format);
	char *message = xvasprintf(format, args);
	va_end(args);
	free(error->message);
	error->message = message;
}

void error_format_errno(struct error *error, const char *format, ...)
{
	int cause = errno;
	va_list args;
	va_start(args, format);
	AUTO_FREE char *context = xvasprintf(format, args);
	va_end(args);
	error_format(error, "%s: %s", context, strerror(cause));
	errno = cause;
}
