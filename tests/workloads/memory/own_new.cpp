/* Replaces only the plain new and delete, which the library's other forms must still reach.
 *
 * Right answer (calls, bytes), with the 16 bytes that it adds to each; no site leaks:
 *   site_array         10  1160
 *   site_thread_local   1    20  made by a thread-local destructor
 */
#include <new>
#include <pthread.h>

#include "../awkward/awkward.h"

static int calls;

SITE void *operator new(size_t size)
{
	calls++;
	return static_cast<char *>(malloc(size + 16)) + 16;
}

SITE void operator delete(void *block) noexcept
{
	calls++;
	free(static_cast<char *>(block) - 16);
}

extern "C" SITE void site_array()
{
	for (int i = 0; i < 10; i++)
		delete[] new char[100];
}

extern "C" SITE void site_thread_local()
{
	delete new int;
}

struct Local {
	~Local()
	{
		site_thread_local();
	}
};

static void *use_local(void *)
{
	thread_local Local local;
	KEEP(&local);
	return nullptr;
}

int main()
{
	pthread_t thread;
	site_array();
	CHECK(pthread_create(&thread, nullptr, use_local, nullptr) == 0);
	pthread_join(thread, nullptr);
	CHECK(calls == 22);
}
