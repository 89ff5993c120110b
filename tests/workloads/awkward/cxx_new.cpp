/* Sized, aligned and nothrow new, and exceptions thrown through live blocks.
 * Trap: new and the malloc beneath it are both counted; aligned new is
 * missed; a failing new cannot throw through the tracer. With the argument
 * "bad_alloc" the program also catches one failing new.
 *
 * Right answer (calls, bytes); no site leaks; exit 0:
 *   site_sized    10   400
 *   site_aligned  10  2560
 *   site_nothrow  10  1000
 *   site_unwound  10  5000
 * The ten exception objects belong to thrower(); their size is libstdc++'s.
 */
#include "awkward.h"
#include <cstdint>
#include <memory>
#include <new>

struct Small {
	char bytes[40];
};
struct alignas(256) Wide {
	char bytes[256];
};

extern "C" {
SITE void site_sized()
{
	auto *p = new Small;
	KEEP(p);
	delete p;
}
SITE void site_aligned()
{
	auto *p = new Wide;
	KEEP(p);
	delete p;
}
SITE void site_nothrow()
{
	auto *p = new (std::nothrow) char[100];
	KEEP(p);
	delete[] p;
}
SITE char *site_unwound()
{
	auto *p = new char[500];
	KEEP(p);
	return p;
}
SITE void thrower()
{
	throw 42;
}
}

int main(int argc, char **argv)
{
	int caught = 0;
	for (int i = 0; i < 10; i++) {
		site_sized();
		site_aligned();
		site_nothrow();
		try {
			std::unique_ptr<char[]> owned(site_unwound());
			thrower();
		} catch (int) {
			caught++;
		}
	}
	CHECK(caught == 10);

	if (argc > 1 && strcmp(argv[1], "bad_alloc") == 0) {
		try {
			KEEP(operator new(SIZE_MAX / 4));
			CHECK(!"new did not throw");
		} catch (const std::bad_alloc &) {
		}
	}
}
