/* The functions of glibc that Debian's libraries call and musl lacks. Only musl.sh uses it. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN: the names and the arguments are glibc's. */
#define WITH_ARGUMENTS(call) \
	{ \
		va_list arguments; \
		va_start(arguments, format); \
		int result = call; \
		va_end(arguments); \
		return result; \
	}
#define NEVER_CALLED(name) \
	void name(void) \
	{ \
		abort(); \
	}

/* clang-format off */
int __asprintf_chk(char **to, int flag, const char *format, ...)
	WITH_ARGUMENTS(vasprintf(to, format, arguments))
int __fprintf_chk(FILE *to, int flag, const char *format, ...)
	WITH_ARGUMENTS(vfprintf(to, format, arguments))
int __printf_chk(int flag, const char *format, ...)
	WITH_ARGUMENTS(vprintf(format, arguments))
int __snprintf_chk(char *to, size_t size, int flag, size_t room, const char *format, ...)
	WITH_ARGUMENTS(vsnprintf(to, size, format, arguments))
int __sprintf_chk(char *to, int flag, size_t room, const char *format, ...)
	WITH_ARGUMENTS(vsprintf(to, format, arguments))
int __vasprintf_chk(char **to, int flag, const char *format, va_list arguments)
	{ return vasprintf(to, format, arguments); }
int __vfprintf_chk(FILE *to, int flag, const char *format, va_list arguments)
	{ return vfprintf(to, format, arguments); }
int __vsnprintf_chk(char *to, size_t size, int flag, size_t room, const char *format, va_list arguments)
	{ return vsnprintf(to, size, format, arguments); }
void *__memcpy_chk(void *to, const void *from, size_t size) { return memcpy(to, from, size); }
char *__stpcpy_chk(char *to, const char *from) { return stpcpy(to, from); }
char *__strcat_chk(char *to, const char *from) { return strcat(to, from); }
char *__strcpy_chk(char *to, const char *from) { return strcpy(to, from); }
void *rawmemchr(const void *from, int byte)
	{ const char *at = from; while (*at != (char)byte) at++; return (void *)at; }

NEVER_CALLED(__longjmp_chk)
NEVER_CALLED(__vsyslog_chk)
NEVER_CALLED(argp_error)
NEVER_CALLED(argp_failure)
NEVER_CALLED(error)
/* NOLINTEND */
