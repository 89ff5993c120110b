#include "core/lane/descriptor.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/stat.h>

#include "core/lane/option.h"
#include "core/lane/preload.h"
#include "core/lane/worker.h"
#include "core/record/value.h"

#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define REFUSE(...) worker_quit(WORKER_REFUSED, __VA_ARGS__)

enum {
	NAME_LIMIT = 64,
	OPTION_LIMIT = 256,
	METRIC_LIMIT = 1000,
	FIRST_DESCRIPTOR_SIZE = offsetof(struct profrun_lane, summarize) + sizeof(void (*)(void)),
};

enum {
	SENT_NAME,
	SENT_SUMMARY,
	SENT_OPTION,
	SENT_FALLBACK,
	SENT_ALLOWED,
	SENT_METRICS,
	SENT_METRIC,
	SENT_ATTACHES
};

/* True also where the file has no section that would tell. */
static bool may_export_descriptor(Elf *elf)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
			continue;
		Elf_Data *symbols = elf_getdata(section, NULL);
		GElf_Sym symbol;
		for (int i = 0; gelf_getsym(symbols, i, &symbol); i++)
			if (symbol.st_shndx != SHN_UNDEF &&
			    str_equal(elf_strptr(elf, header.sh_link, symbol.st_name),
				      DESCRIPTOR_SYMBOL))
				return true;
		return false;
	}
	return true;
}

/* Opening a library runs its constructors, and a lane's folder may hold libraries to preload. */
static void check_before_opening(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0)
		REFUSE("%s", strerror(errno));
	elf_version(EV_CURRENT);
	Elf *elf = S_ISREG(status.st_mode) ? elf_begin(fd, ELF_C_READ_MMAP, NULL) : NULL;
	GElf_Ehdr header;
	if (!gelf_getehdr(elf, &header) || header.e_type != ET_DYN)
		REFUSE("it is not a shared object; build a lane with -shared -fPIC");
	if (header.e_shoff > (uint64_t)status.st_size)
		REFUSE("the file is cut short; build or copy it again");
	if (!may_export_descriptor(elf))
		REFUSE(DESCRIPTOR_ABSENT);
	elf_end(elf);
}

static bool is_name(const char *name, const char *characters)
{
	return name && name[0] && strchr(LOWER_CASE, name[0]) && strlen(name) <= NAME_LIMIT &&
	       !name[strspn(name, characters)];
}

static void check_options(const struct profrun_option *options)
{
	for (const struct profrun_option *option = options; option && option->name; option++) {
		if (option - options == OPTION_LIMIT)
			REFUSE("it has over %d options; end them with a NULL name", OPTION_LIMIT);
		if (!is_name(option->name, LOWER_CASE "0123456789_"))
			REFUSE("its option '%.80s' must be named in lower case, digits and '_'",
			       option->name);
		if (str_equal(option->name, OPTION_TIMEOUT))
			REFUSE("it declares the option '" OPTION_TIMEOUT "', which is the core's");
		for (const struct profrun_option *earlier = options; earlier < option; earlier++)
			if (str_equal(earlier->name, option->name))
				REFUSE("it declares the option '%s' twice", option->name);
		struct error error = { 0 };
		if (!option_check_declaration(option, &error))
			REFUSE("its option '%s' is declared wrongly: %s", option->name,
			       error.message);
	}
}

static void check_metrics(const struct profrun_column *metrics)
{
	for (const struct profrun_column *metric = metrics; metric && metric->name; metric++) {
		if (metric - metrics == METRIC_LIMIT)
			REFUSE("it has over %d metrics; end them with a NULL name", METRIC_LIMIT);
		if (better_direction(metric->better) > PROFRUN_HIGHER)
			REFUSE("its metric '%.80s' has the direction %u, which is no "
			       "profrun_better",
			       metric->name, metric->better);
	}
}

struct profrun_lane descriptor_load(const char *path)
{
	check_before_opening(path);
	/* dlopen expands '$' as LD_PRELOAD does. */
	const char *alias = strchr(path, '$') ? preload_name(path, NULL) : NULL;
	if (alias)
		path = alias;
	void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	if (!library) {
		const char *cause = dlerror();
		bool repeats_path =
			str_starts(cause, path) && str_starts(cause + strlen(path), ": ");
		REFUSE("%s", repeats_path ? cause + strlen(path) + 2 : cause);
	}
	const struct profrun_lane *exported = dlsym(library, DESCRIPTOR_SYMBOL);
	if (!exported)
		REFUSE(DESCRIPTOR_ABSENT);
	if (exported->abi > PROFRUN_ABI)
		REFUSE("it was built for lane ABI %u, and this profrun has ABI %d; upgrade "
		       "profrun, "
		       "or rebuild the lane against this one",
		       exported->abi, PROFRUN_ABI);
	if (exported->abi == 0 || exported->size < FIRST_DESCRIPTOR_SIZE)
		REFUSE("its descriptor has ABI %u and size %u; define it with PROFRUN_LANE()",
		       exported->abi, exported->size);

	struct profrun_lane lane = { 0 };
	memcpy(&lane, exported, exported->size < sizeof lane ? exported->size : sizeof lane);
	if (!is_name(lane.name, LOWER_CASE "0123456789_-") || str_equal(lane.name, "none"))
		REFUSE("'%.80s' cannot name a lane: use up to %d lower-case letters, digits, '_' "
		       "and "
		       "'-', from a letter, and not 'none'",
		       lane.name ? lane.name : "", NAME_LIMIT);
	if (!lane.plan || !lane.summarize)
		REFUSE("its descriptor has no %s", lane.plan ? "summarize" : "plan");
	check_options(lane.options);
	check_metrics(lane.metrics);
	return lane;
}

static void send_description(void *context)
{
	struct profrun_lane lane = descriptor_load(((struct lane *)context)->path);
	worker_send(&(struct worker_message){ SENT_NAME, lane.name, lane.version, !lane.wrapArgv });
	worker_send(&(struct worker_message){ SENT_SUMMARY, .value = lane.summary,
					      .number = lane.explains });
	for (const struct profrun_option *option = lane.options; option && option->name; option++) {
		worker_send(&(struct worker_message){ SENT_OPTION, option->name, option->help,
						      option->type });
		if (option->fallback)
			worker_send(&(struct worker_message){ SENT_FALLBACK,
							      .value = option->fallback });
		if (option->allowed)
			worker_send(
				&(struct worker_message){ SENT_ALLOWED, .value = option->allowed });
	}
	if (lane.attachArgv)
		worker_send(&(struct worker_message){ SENT_ATTACHES });
	worker_send(&(struct worker_message){ SENT_METRICS, .number = lane.metrics != NULL });
	for (const struct profrun_column *metric = lane.metrics; metric && metric->name; metric++)
		worker_send(&(struct worker_message){ SENT_METRIC, metric->name, metric->unit,
						      metric->better });
}

static void add_option(struct lane *lane, const char *name, enum profrun_type type,
		       const char *help)
{
	*ARRAY_ADD(lane->options, lane->option_count) =
		(struct lane_option){ .name = xstrdup(name), .help = xstrdup(help), .type = type };
}

static void receive_description(void *context, const struct worker_message *message)
{
	struct lane *lane = context;
	struct lane_option *last =
		lane->option_count ? &lane->options[lane->option_count - 1] : NULL;
	if (message->tag == SENT_NAME) {
		lane->name = xstrdup(message->name);
		lane->version = message->value[0] ? xstrdup(message->value) : NULL;
		lane->offline_only = message->number;
	} else if (message->tag == SENT_SUMMARY) {
		lane->summary = xstrdup(message->value);
		lane->explains = (uint32_t)message->number;
	} else if (message->tag == SENT_OPTION) {
		add_option(lane, message->name, (enum profrun_type)message->number, message->value);
	} else if (message->tag == SENT_FALLBACK && last) {
		last->fallback = xstrdup(message->value);
	} else if (message->tag == SENT_ALLOWED && last) {
		last->allowed = xstrdup(message->value);
	} else if (message->tag == SENT_ATTACHES) {
		lane->can_attach = true;
	} else if (message->tag == SENT_METRICS) {
		lane->declares_metrics = message->number;
	} else if (message->tag == SENT_METRIC) {
		*ARRAY_ADD(lane->metrics, lane->metric_count) =
			(struct lane_metric){ xstrdup(message->name), xstrdup(message->value),
					      (uint32_t)message->number };
	}
}

struct lane *descriptor_read(const char *path, int64_t timeout_ns, struct error *error)
{
	struct lane *lane = xcalloc(1, sizeof *lane);
	lane->path = xstrdup(path);
	struct worker_task task = { send_description, receive_description, lane, timeout_ns };
	AUTO_FREE char *what = NULL;
	enum worker_end end = worker_run(&task, &what);
	if (end == WORKER_RETURNED && lane->name && lane->summary) {
		add_option(lane, OPTION_TIMEOUT, PROFRUN_DURATION,
			   "the limit on each execution and on each step of the lane");
		return lane;
	}
	if (end == WORKER_REFUSED)
		error_format(error, "%s", what);
	else
		error_format(error, "it %s while it was being loaded", what ? what : "failed");
	descriptor_free(lane);
	return NULL;
}

void descriptor_free(struct lane *lane)
{
	if (!lane)
		return;
	for (size_t i = 0; i < lane->option_count; i++) {
		free(lane->options[i].name);
		free(lane->options[i].fallback);
		free(lane->options[i].help);
		free(lane->options[i].allowed);
	}
	for (size_t i = 0; i < lane->metric_count; i++) {
		free(lane->metrics[i].name);
		free(lane->metrics[i].unit);
	}
	free(lane->metrics);
	free(lane->options);
	free(lane->name);
	free(lane->version);
	free(lane->summary);
	free(lane->path);
	free(lane);
}
