/* A C++ library for a C program to load: see `cancellation` in scenes.c. */
#include <new>
#include <pthread.h>

#include "../awkward/awkward.h"

extern "C" SITE char *site_guard()
{
	return new char[64];
}

struct Guard {
	int *destroyed;
	char *block = site_guard();

	~Guard()
	{
		delete[] block;
		*destroyed = 1;
	}
};

extern "C" void *cancel_self(void *destroyed)
{
	Guard guard{ static_cast<int *>(destroyed) };
	pthread_cancel(pthread_self());
	pthread_testcancel();
	return nullptr;
}

extern "C" int catches_bad_alloc()
{
	try {
		KEEP(operator new (size_t{ 1 } << 62));
	} catch (const std::bad_alloc &) {
		return 1;
	}
	return 0;
}
