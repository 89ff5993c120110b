/* heaptrack-next.so: RTLD_NEXT searches from its caller on, so the shim needs a caller here. */
#include <dlfcn.h>

__attribute__((visibility("default"))) void profrun_find_past_heaptrack(const char *name,
									void **function);

/* A returned result would allow a tail call, and dlsym would then see the shim as its caller. */
void profrun_find_past_heaptrack(const char *name, void **function)
{
	*function = dlsym(RTLD_NEXT, name);
}
