/* Loads a library, unloads it, then loads another at the same address.
 * The libraries are found through the executable's RUNPATH.
 * Trap: symbols are resolved at exit or cached by address; an interposed
 * dlopen loses the caller's RUNPATH.
 *
 * Right answer (calls, bytes); prints "same address"; exit 0:
 *   site_plugin_a  10  1000
 *   site_plugin_b  20  2000
 */
#include "awkward.h"
#include <dlfcn.h>
#include <stdint.h>

int main(void)
{
	const char *libraries[] = { "libplugin_a.so", "libplugin_b.so" };
	const char *symbols[] = { "site_plugin_a", "site_plugin_b" };
	uintptr_t addresses[2];

	/* One call site, so that both raw stack traces are identical. */
	for (volatile int i = 0; i < 2; i++) {
		void *handle = dlopen(libraries[i], RTLD_NOW);
		CHECK(handle != NULL);
		void (*site)(int) = (void (*)(int))dlsym(handle, symbols[i]);
		CHECK(site != NULL);
		addresses[i] = (uintptr_t)site;
		site(10 * (i + 1));
		CHECK(dlclose(handle) == 0);
	}
	puts(addresses[0] == addresses[1] ? "same address" : "different address");
	return 0;
}
