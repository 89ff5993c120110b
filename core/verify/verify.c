#include "core/verify/verify.h"

#include <fcntl.h>
#include <gelf.h>

#include "core/verify/verifier.h"
#include "lib/base/file.h"

const char *const check_result_names[] = { [CHECK_OK] = "ok",
					   [CHECK_WARNING] = "warning",
					   [CHECK_SKIPPED] = "skipped",
					   [CHECK_FAILED] = "failed" };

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
		verifier_conclude(verifier, "exports", CHECK_WARNING,
				  "also %.200s, which may be bound to a library's own; use "
				  "-fvisibility=hidden",
				  listed);
	else
		verifier_conclude(verifier, "exports", CHECK_OK, "only profrun_lane_v1");
}

static void check_descriptor(struct verifier *verifier)
{
	const struct lane *lane = verifier->what->lane;
	if (lane->version && lane->summary && *lane->summary)
		verifier_conclude(verifier, "descriptor", CHECK_OK, "%s %s: %s", lane->name,
				  lane->version, lane->summary);
	else
		verifier_conclude(verifier, "descriptor", CHECK_WARNING,
				  "%s lacks a version or a summary", lane->name);

	AUTO_STRLIST struct strlist reserved = { 0 };
	strlist_add_split(&reserved,
			  "output json lane_path quiet verbose log_level color help version", ' ');
	size_t before = verifier->checks->count;
	for (const struct lane_option *option = lane->options;
	     option < lane->options + lane->option_count; option++) {
		if (strlist_contains(&reserved, option->name))
			verifier_conclude(verifier, "options", CHECK_FAILED,
					  "'%s' is a flag of `profrun analyze` itself; rename it",
					  option->name);
		else if (!option->help || !*option->help)
			verifier_conclude(verifier, "options", CHECK_WARNING, "'%s' has no help",
					  option->name);
	}
	if (verifier->checks->count == before)
		verifier_conclude(verifier, "options", CHECK_OK, "%zu, with valid defaults",
				  lane->option_count - 1);
}

bool verify_lane(const struct verification *verification, struct check_list *checks,
		 struct error *error)
{
	const char *parent = getenv("TMPDIR");
	AUTO_FREE char *folder =
		path_join(parent && parent[0] == '/' ? parent : "/tmp", "profrun-verify-XXXXXX");
	if (!mkdtemp(folder))
		return error_errno(error, "cannot make %s", folder);
	struct verifier verifier = { verification, checks, folder };
	check_exports(&verifier);
	check_descriptor(&verifier);
	if (!verification->lane->offline_only)
		check_running(&verifier);
	bool checked = check_captures(&verifier, error);
	tree_remove(folder, NULL);
	return checked;
}

void check_list_free(struct check_list *checks)
{
	EACH(check, *checks)
		free(check->message);
	free(checks->items);
}
