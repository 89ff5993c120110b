#include "lib/supervise/usage.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include "lib/base/clock.h"

struct preparation {
	void (*in_child)(void *context);
	void *context;
};

static struct usage *before_exec; /* shared with the child */

static struct usage read_usage(int who)
{
	struct rusage usage = { 0 };
	getrusage(who, &usage);
	return (struct usage){
		.user_ns = usage.ru_utime.tv_sec * NS_PER_S + usage.ru_utime.tv_usec * NS_PER_US,
		.system_ns = usage.ru_stime.tv_sec * NS_PER_S + usage.ru_stime.tv_usec * NS_PER_US,
		.minor_faults = usage.ru_minflt,
		.major_faults = usage.ru_majflt,
		.context_switches = usage.ru_nvcsw + usage.ru_nivcsw,
	};
}

static void prepare_child(void *context)
{
	const struct preparation *preparation = context;
	if (preparation->in_child)
		preparation->in_child(preparation->context);
	*before_exec = (struct usage){ 0 }; /* so that this page's fault comes first */
	*before_exec = read_usage(RUSAGE_SELF);
}

void watch_start(struct supervised *child, char *const *argv, void (*in_child)(void *context),
		 void *context)
{
	struct error error = { 0 };
	before_exec = mmap(NULL, sizeof *before_exec, PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (before_exec == MAP_FAILED)
		error_format_errno(&error, "cannot start %s", argv[0]);
	else
		supervise_start(child, argv, prepare_child,
				&(struct preparation){ in_child, context }, &error);
	if (error.message) {
		fprintf(stderr, "profrun: %s\n", error.message);
		_exit(126);
	}
	struct rlimit files;
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}

static int64_t since(int64_t before, int64_t after)
{
	return after > before ? after - before : 0;
}

struct usage watch_usage(void)
{
	struct usage all = read_usage(RUSAGE_CHILDREN);
	return (struct usage){
		.user_ns = since(before_exec->user_ns, all.user_ns),
		.system_ns = since(before_exec->system_ns, all.system_ns),
		.minor_faults = since(before_exec->minor_faults, all.minor_faults),
		.major_faults = since(before_exec->major_faults, all.major_faults),
		.context_switches = since(before_exec->context_switches, all.context_switches),
	};
}
