#include "lib/symbol/static_functions.h"

#include <dwarf.h>
#include <string.h>

#include "lib/base/file.h"
#include "lib/base/list.h"

enum { NAMESPACE_LIMIT = 32, ORIGIN_LIMIT = 16 };
/* Finding a definition's file reads its unit's whole line table. One that so many units have on the
 * same line is from a header. */
enum { SAME_LINE_LIMIT = 8, NAMESAKE_LIMIT = 256 };

struct definition {
	const char *name;
	Dwarf_Die die;
};

/* As dwarf_attr_integrate, which looks in the wrong file for a reference in the form of DWARF 5
 * into dwz's common file. GNU's older form has the same bytes. */
static Dwarf_Attribute *inherited_attribute(Dwarf_Die *die, unsigned name, Dwarf_Attribute *found)
{
	Dwarf_Die origin = *die;
	for (int i = 0; i < ORIGIN_LIMIT; i++) {
		if (dwarf_attr(&origin, name, found))
			return found;
		if (!dwarf_attr(&origin, DW_AT_abstract_origin, found) &&
		    !dwarf_attr(&origin, DW_AT_specification, found))
			return dwarf_attr_integrate(&origin, name,
						    found); /* a split unit's skeleton */
		if (found->form == DW_FORM_ref_sup4)
			found->form = DW_FORM_GNU_ref_alt;
		if (!dwarf_formref_die(found, &origin))
			break;
	}
	return NULL;
}

bool dwarf_function_is_external(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	return inherited_attribute(function, DW_AT_external, &attribute) != NULL;
}

static const char *text_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(inherited_attribute(die, name, &attribute));
}

/* Only a mangled name has the scopes. In C, a linkage name is an internal alias. */
const char *dwarf_function_name(Dwarf_Die *function)
{
	const char *linkage = text_attribute(function, DW_AT_linkage_name);
	if (!linkage)
		linkage = text_attribute(function, DW_AT_MIPS_linkage_name);
	if (linkage && (str_starts(linkage, "_Z") || str_starts(linkage, "_R")))
		return linkage;
	const char *name = text_attribute(function, DW_AT_name);
	return name ? name : linkage;
}

/* Units may reach one header by different ways, so "." and ".." are resolved. */
static void split_path(Dwarf_Die *function, struct strlist *parts)
{
	Dwarf_Attribute attribute;
	Dwarf_Word index;
	Dwarf_Die unit;
	Dwarf_Files *files;
	const char *file;
	if (dwarf_formudata(inherited_attribute(function, DW_AT_decl_file, &attribute), &index) !=
		    0 ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL) != 0 ||
	    !(file = dwarf_filesrc(files, index, NULL, NULL)))
		return;
	const char *folder = text_attribute(&unit, DW_AT_comp_dir);
	AUTO_FREE char *path = folder && folder[0] == '/' ? path_join(folder, file) : xstrdup(file);
	for (char *rest = path, *part; (part = strsep(&rest, "/"));) {
		if (str_equal(part, "..") && parts->count) {
			parts->count--;
			free(STEAL(parts->items[parts->count]));
		} else if (part[0] && !str_equal(part, ".")) {
			strlist_add(parts, part);
		}
	}
}

char *dwarf_function_file(Dwarf_Die *function, size_t depth)
{
	AUTO_STRLIST struct strlist parts = { 0 };
	split_path(function, &parts);
	if (!parts.count)
		return NULL;
	size_t skipped = depth < parts.count ? parts.count - depth : 0;
	return strlist_join(&(struct strlist){ parts.items + skipped, parts.count - skipped }, "/");
}

static void add_scope(struct static_functions *functions, Dwarf_Die *scope, int nesting)
{
	Dwarf_Die die;
	if (nesting > NAMESPACE_LIMIT || dwarf_child(scope, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);
		const char *name =
			tag == DW_TAG_subprogram && !dwarf_hasattr(&die, DW_AT_declaration)
				? dwarf_function_name(&die)
				: NULL;
		if (name && !str_starts(name, "operator(")) /* every lambda has that name */
			*ARRAY_ADD(functions->definitions, functions->count) =
				(struct definition){ name, die };
		if (tag == DW_TAG_namespace)
			add_scope(functions, &die, nesting + 1);
	} while (dwarf_siblingof(&die, &die) == 0);
}

void static_functions_add_unit(struct static_functions *functions, Dwarf_Die *unit)
{
	/* Their names include the module. */
	int language = dwarf_srclang(unit);
	if (language != DW_LANG_Rust && language != DW_LANG_Go)
		add_scope(functions, unit, 0);
}

static int compare_names(const void *left, const void *right)
{
	const struct definition *a = left, *b = right;
	return strcmp(a->name, b->name);
}

void static_functions_sort(struct static_functions *functions)
{
	if (functions->count)
		qsort(functions->definitions, functions->count, sizeof(struct definition),
		      compare_names);
}

/* 0 if they are the same file. */
static size_t depth_of_difference(const struct strlist *a, const struct strlist *b)
{
	size_t same = 0;
	while (same < a->count && same < b->count &&
	       str_equal(a->items[a->count - 1 - same], b->items[b->count - 1 - same]))
		same++;
	return same == a->count || same == b->count ? 0 : same + 1;
}

static Dwarf_Word line_of(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Word line = 0;
	dwarf_formudata(inherited_attribute(function, DW_AT_decl_line, &attribute), &line);
	return line;
}

size_t static_functions_path_depth(const struct static_functions *functions, Dwarf_Die *function)
{
	struct definition wanted = { dwarf_function_name(function) };
	struct definition *first = functions->definitions, *other = NULL;
	if (wanted.name && first)
		other = bsearch(&wanted, first, functions->count, sizeof wanted, compare_names);
	if (!other)
		return 0;
	while (other > first && compare_names(other - 1, &wanted) == 0)
		other--;
	AUTO_STRLIST struct strlist own_path = { 0 };
	split_path(function, &own_path);
	size_t depth = 0, on_same_line = 0;
	for (size_t seen = 0; seen < NAMESAKE_LIMIT && other < first + functions->count &&
			      compare_names(other, &wanted) == 0;
	     other++, seen++) {
		if (line_of(&other->die) == line_of(function) && ++on_same_line > SAME_LINE_LIMIT)
			continue;
		AUTO_STRLIST struct strlist other_path = { 0 };
		split_path(&other->die, &other_path);
		size_t needed = depth_of_difference(&own_path, &other_path);
		depth = needed > depth ? needed : depth;
	}
	return depth;
}
