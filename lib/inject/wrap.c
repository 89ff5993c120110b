#include "lib/inject/wrap.h"

#include <dlfcn.h>
#include <string.h>

/* The linker's names for the ends of the section. */
extern struct wrapped __start_wrapped[] __attribute__((visibility("hidden")));
extern struct wrapped __stop_wrapped[] __attribute__((visibility("hidden")));

INJECT_THREAD_LOCAL bool wrap_is_finding;

void *wrap_find(struct wrapped *wrapped)
{
	int saved_errno = errno;
	bool was_finding = wrap_is_finding;
	wrap_is_finding = true;
	void *next = NULL;
#if defined(__x86_64__) && defined(__GLIBC__)
	/* dlsym may give the version for condition variables of an older layout. */
	if (strncmp(wrapped->name, "pthread_cond_", 13) == 0 && !strstr(wrapped->name, "clock"))
		next = dlvsym(RTLD_NEXT, wrapped->name, "GLIBC_2.3.2");
#endif
	if (!next)
		next = dlsym(RTLD_NEXT, wrapped->name);
	wrapped->next = next;
	wrap_is_finding = was_finding;
	errno = saved_errno;
	return next;
}

void wrap_find_all(void)
{
	for (struct wrapped *wrapped = __start_wrapped; wrapped < __stop_wrapped; wrapped++)
		if (!wrap_next(wrapped))
			dlerror(); /* an older libc lacks it; the program must not see that error */
}
