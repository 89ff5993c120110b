/* A library to preload, which makes the host seem a virtual machine with room for 240 CPUs. As in
 * the kernel, an event on a CPU that is offline can be opened, and never fires. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

long sysconf(int name)
{
	long (*next)(int) = (long (*)(int))dlsym(RTLD_NEXT, "sysconf");
	return name == _SC_NPROCESSORS_CONF ? 240 : next(name);
}

long syscall(long number, ...)
{
	long (*next)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
	long args[6];
	va_list list;
	va_start(list, number);
	for (int i = 0; i < 6; i++)
		args[i] = va_arg(list, long);
	va_end(list);
	if (number == SYS_perf_event_open && (int)args[2] >= sysconf(_SC_NPROCESSORS_ONLN)) {
		((struct perf_event_attr *)args[0])->disabled = 1;
		args[2] = 0;
	}
	return next(number, args[0], args[1], args[2], args[3], args[4], args[5]);
}
