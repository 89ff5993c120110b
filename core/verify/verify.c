#include "core/verify/verify.h"

#include <fcntl.h>
#include <ftw.h>
#include <gelf.h>
#include <math.h>
#include <string.h>

#include "core/process/environment.h"
#include "core/process/interrupt.h"
#include "core/run/facts.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"

enum damage { INTACT, CUT, EMPTY, MISSING };
enum { SAMPLE_LIMIT = 1 << 30 };

struct verifier {
	const struct verification *what;
	json_object *checks;
	char *folder; /* temporary */
	struct pairs facts;
	struct capture_request request;
};

PRINTF_LIKE(4)
static void conclude(struct verifier *verifier, const char *name, const char *result,
		     const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *message = xvasprintf(format, args);
	va_end(args);
	json_object *check = json_object_new_object();
	json_set_string(check, "name", name);
	json_set_string(check, "result", result);
	json_set_string(check, "message", message);
	json_push(verifier->checks, check);
}

static void list_other_exports(const char *path, struct strlist *names)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		GElf_Sym symbol;
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
			continue;
		for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++) {
			const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
			bool from_toolchain = name && name[0] == '_' && name[1] != 'Z';
			if (symbol.st_shndx != SHN_UNDEF &&
			    GELF_ST_BIND(symbol.st_info) == STB_GLOBAL && name && !from_toolchain &&
			    !str_equal(name, "profrun_lane_v1"))
				strlist_add(names, name);
		}
	}
	elf_end(elf);
}

static void check_exports(struct verifier *verifier)
{
	AUTO_STRLIST struct strlist names = { 0 };
	list_other_exports(verifier->what->lane->path, &names);
	AUTO_FREE char *listed = strlist_join(&names, ", ");
	if (names.count)
		conclude(verifier, "exports", "warning",
			 "also %.200s, which may be bound to a library's own; use "
			 "-fvisibility=hidden",
			 listed);
	else
		conclude(verifier, "exports", "ok", "only profrun_lane_v1");
}

static void check_descriptor(struct verifier *verifier)
{
	const struct lane *lane = verifier->what->lane;
	if (lane->version && lane->summary && *lane->summary)
		conclude(verifier, "descriptor", "ok", "%s %s: %s", lane->name, lane->version,
			 lane->summary);
	else
		conclude(verifier, "descriptor", "warning", "%s lacks a version or a summary",
			 lane->name);

	AUTO_STRLIST struct strlist reserved = { 0 };
	strlist_add_split(&reserved,
			  "output json lane_path quiet verbose log_level color help version", ' ');
	size_t before = json_length(verifier->checks);
	for (const struct lane_option *option = lane->options;
	     option < lane->options + lane->option_count; option++) {
		if (strlist_contains(&reserved, option->name))
			conclude(verifier, "options", "failed",
				 "'%s' is a flag of `profrun analyze` itself; rename it",
				 option->name);
		else if (!option->help || !*option->help)
			conclude(verifier, "options", "warning", "'%s' has no help", option->name);
	}
	if (json_length(verifier->checks) == before)
		conclude(verifier, "options", "ok", "%zu, with valid defaults",
			 lane->option_count - 1);
}

static const char *reason_of(const struct capture *capture)
{
	const char *reason = capture_reason(capture);
	return reason ? reason : "it gave no reason";
}

/* Runs plan and wrapArgv on a host whose PATH holds nothing. */
static void check_missing_tool(struct verifier *verifier)
{
	AUTO_FREE char *path = xstrdup(getenv("PATH"));
	setenv("PATH", verifier->folder, 1);
	AUTO_PAIRS struct pairs facts = { 0 };
	pairs_set_all(&facts, &verifier->facts);
	pairs_set(&facts, "env.PATH", verifier->folder);
	struct capture_request request = verifier->request;
	request.facts = &facts;
	request.dry_run = true;
	struct capture *capture = capture_new(&request);
	CLEANUP(wrapped_command_free) struct wrapped_command command = { 0 };
	bool wraps = capture_next(capture, (const char *[]){ "/bin/sh", NULL }, &command);
	AUTO_FREE char *program =
		wraps ? path_find_program(command.argv.items[0], NULL, NULL) : NULL;
	if (capture_is_faulty(capture))
		conclude(verifier, "missing tool", "failed", "%s", reason_of(capture));
	else if (wraps && !program)
		conclude(verifier, "missing tool", "failed",
			 "it would run '%s', which is absent; call require in plan",
			 command.argv.items[0]);
	else
		conclude(verifier, "missing tool", "ok", "%s",
			 wraps ? "it needs nothing on PATH" : reason_of(capture));
	capture_free(capture);
	if (path)
		setenv("PATH", path, 1);
	else
		unsetenv("PATH");
}

static enum damage damage_to_do; /* nftw has no context */

static int damage_file(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	if (kind != FTW_F || damage_to_do == INTACT)
		return 0;
	return damage_to_do == MISSING
		       ? unlink(path)
		       : truncate(path, damage_to_do == CUT ? status->st_size / 2 : 0);
}

static void run_once(struct verifier *verifier, struct capture *capture)
{
	CLEANUP(wrapped_command_free) struct wrapped_command command = { 0 };
	if (!capture_next(capture, verifier->what->argv, &command))
		return;
	AUTO_STRLIST struct strlist environment = { 0 };
	environment_build(&environment, command.clear_env, &command.env);
	AUTO_FREE char *program = path_find_program(command.argv.items[0], NULL, NULL);
	struct spawn_request request = {
		.program = program,
		.argv = strlist_words(&command.argv),
		.envp = strlist_words(&environment),
		.cwd = ".",
		.stdin_path = "/dev/null",
		.limits = { .timeout_ns = 600 * NS_PER_S, .grace_ns = 2 * NS_PER_S },
	};
	struct spawner spawner = { 0 };
	AUTO_EXECUTION struct execution execution = { 0 };
	AUTO_PAIRS struct pairs facts = { 0 };
	spawner_run(&spawner, &request, &execution, NULL);
	spawner_close(&spawner);
	facts_of_execution(&facts, &execution, execution.exit_code == 0,
			   &(struct bench_rows){ .allocated_bytes = NAN });
	AUTO_FREE struct record_execution *entry = record_execution_new();
	execution_to_record(&execution, entry);
	capture_add_execution(capture, &facts, entry);
}

/* Makes a capture, damages every file of it, and has the lane summarize that. */
static json_object *try_capture(struct verifier *verifier, enum damage damage,
				const struct text *sample, bool *faulty)
{
	struct capture_request request = verifier->request;
	AUTO_FREE char *root = path_join(verifier->folder, request.artifact_root);
	AUTO_FREE char *input = path_join(root, "sample");
	tree_remove(root, NULL);
	if (sample && directory_make(root, NULL) &&
	    file_write(input, sample->data, sample->length, NULL))
		request.input = input;
	struct capture *capture = capture_new(&request);
	if (!sample)
		run_once(verifier, capture);
	damage_to_do = damage;
	nftw(root, damage_file, 16, FTW_PHYS);
	json_object *entry = capture_finish(capture, NULL);
	*faulty = capture_is_faulty(capture);
	capture_free(capture);
	return entry;
}

static const char *first_caveat(const json_object *capture)
{
	return json_get_string_or(capture, "caveat_message", "it gave no reason");
}

static void check_damage(struct verifier *verifier, enum damage damage, const struct text *sample,
			 const json_object *intact)
{
	static const char *const names[] = { NULL, "cut capture", "empty capture",
					     "missing capture" };
	bool faulty;
	AUTO_JSON json_object *capture = try_capture(verifier, damage, sample, &faulty);
	json_object *metrics = json_get(capture, "metrics");
	bool warned = json_length(json_get(capture, "caveats")) >
		      json_length(json_get(intact, "caveats"));
	bool unchanged = json_object_equal(metrics, json_get(intact, "metrics"));
	if (faulty)
		conclude(verifier, names[damage], "failed", "%s", first_caveat(capture));
	else if (!record_capture_is_usable(capture) || (damage == CUT && warned))
		conclude(verifier, names[damage], "ok", "%s, %s",
			 json_get_string_or(capture, "state", "not stored"),
			 json_get_string_or(capture, "caveat_kind", "no caveat"));
	else if (unchanged && record_capture_is_usable(intact))
		conclude(verifier, names[damage], damage == CUT ? "ok" : "warning",
			 "the figures are the same as from a whole one");
	else
		conclude(verifier, names[damage], "failed",
			 "it gave %.200s as good figures; record a caveat and return "
			 "PROFRUN_TOOL_FAILED",
			 json_line(metrics));
}

static void check_captures(struct verifier *verifier, const struct text *sample)
{
	bool faulty;
	AUTO_JSON json_object *intact = try_capture(verifier, INTACT, sample, &faulty);
	bool usable = record_capture_is_usable(intact);
	if (usable)
		conclude(verifier, "whole capture", "ok", "%.200s",
			 json_line(json_get(intact, "metrics")));
	else
		conclude(verifier, "whole capture", faulty ? "failed" : "warning",
			 "%s%s Try it on your own with -- COMMAND or --sample FILE.",
			 first_caveat(intact), str_ends(first_caveat(intact), ".") ? "" : ".");
	if (str_equal(json_get_string(intact, "state"), "tool_missing")) {
		conclude(verifier, "damaged captures", "skipped",
			 "there is none to damage; give --sample FILE");
		return;
	}
	for (enum damage damage = CUT; damage <= MISSING && !interrupt_pending(); damage++)
		check_damage(verifier, damage, sample, intact);
}

json_object *verify_lane(const struct verification *verification, struct error *error)
{
	AUTO_TEXT struct text sample = { 0 };
	if (verification->sample && !file_read(verification->sample, SAMPLE_LIMIT, &sample, error))
		return NULL;
	const char *parent = getenv("TMPDIR");
	AUTO_FREE char *folder =
		path_join(parent && parent[0] == '/' ? parent : "/tmp", "profrun-verify-XXXXXX");
	if (!mkdtemp(folder)) {
		error_format_errno(error, "cannot make %s", folder);
		return NULL;
	}
	struct verifier verifier = { verification, json_object_new_array(), folder };
	struct launch launch = { .cwd = path_absolute(".") };
	AUTO_FREE char *program = path_find_program(verification->argv[0], NULL, NULL);
	facts_of_launch(&verifier.facts, &(struct workload){ .spec = &(struct workload_spec){ 0 } },
			&launch, program, 1);
	verifier.request = (struct capture_request){
		.lane = verification->lane,
		.options = verification->options,
		.run_directory = folder,
		.artifact_root = "capture",
		.facts = &verifier.facts,
		.cancelled = interrupt_pending,
	};

	check_exports(&verifier);
	check_descriptor(&verifier);
	if (!verification->lane->offline_only)
		check_missing_tool(&verifier);
	check_captures(&verifier,
		       verification->sample || verification->lane->offline_only ? &sample : NULL);
	tree_remove(folder, NULL);
	pairs_free(&verifier.facts);
	free(launch.cwd);
	return verifier.checks;
}
