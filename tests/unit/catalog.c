/* What `profrun check` does not show: launches, and the key tables. */
#include <string.h>

#include "core/catalog/loader.h"
#include "core/catalog/template.h"
#include "core/catalog/words.h"
#include "lib/base/file.h"
#include "lib/base/json.h"
#include "tests/unit/unit.h"

static void cleanup_catalog(struct catalog **catalog)
{
	catalog_free(*catalog);
}

static struct catalog *parse(const char *yaml, const struct catalog_overrides *overrides)
{
	CLEANUP(diagnostics_free) struct diagnostics diagnostics = { 0 };
	struct catalog *catalog = catalog_parse("/project/catalog.yaml", yaml, strlen(yaml),
						overrides, NULL, &diagnostics);
	if (!catalog) {
		ASSERT_TEXT(diagnostics.errors.items[0], "no error");
		abort();
	}
	return catalog;
}

static void assert_words(const char *command, const char *wanted)
{
	AUTO_STRLIST struct strlist words = { 0 };
	AUTO_ERROR struct error error = { 0 };
	char unexpanded;
	bool split = words_split(command, "use a shell", &words, &unexpanded, &error);
	AUTO_FREE char *joined = strlist_join(&words, "][");
	ASSERT_TEXT(split ? joined : error.message, wanted);
}

TEST(commands_split_as_a_shell_would)
{
	assert_words("  a  'b c' \"d \\\"e\\\" \\n\" f\\ g '' h'i'j\n",
		     "a][b c][d \"e\" \\n][f g][][hij");
	assert_words("a \\\n  b", "a][b");
	assert_words("find . -exec x {} \\; '|' \">\" f(1) #2",
		     "find][.][-exec][x][{}][;][|][>][f(1)][#2");
	assert_words("a && b", "'&&' needs a shell; use a shell, or put it in quotes");
	assert_words("a 2>x", "'>' needs a shell; use a shell, or put it in quotes");
	assert_words("a $(b)", "'$(' needs a shell; use a shell, or put it in quotes");
	assert_words("A=1 b", "setting A needs `env` or a shell; use a shell");
	assert_words("a\nb", "a second line needs a shell; use a shell, or end the first with \\");
	assert_words("a 'b", "a ' is never closed");
}

static char *output_of(const char *script)
{
	const char *output = unit_temporary_path("output");
	AUTO_FREE char *command =
		xasprintf("/bin/sh %s >%s 2>&1", unit_write_file("script.sh", script), output);
	CU_ASSERT_EQUAL(system(command), 0); /* NOLINT(cert-env33-c) */
	struct text content = { 0 };
	CU_ASSERT(file_read(output, 4096, &content, NULL));
	return text_take(&content);
}

TEST(a_value_reaches_the_real_shell_as_one_word_of_text)
{
	static const char *const values[] = {
		"plain",
		"",
		"two  words",
		"it's",
		"\"q\"",
		"$(echo run)",
		"`echo run`",
		"$HOME",
		"back\\",
		"*",
		"a\nEND\necho run",
		"END",
		"'; echo run; '",
		"{v}",
		"a=b",
		"#",
		")",
	};
	/* Each prints [VALUE]. */
	static const char *const scripts[] = {
		"printf '[%s]' {v}",
		"printf '[%s]' '{v}'",
		"printf '[%s]' \"{v}\"",
		"e=; printf '[%s]' \"$e{v}\"",
		"e=; printf '[%s]' ''$e{v}",
		"printf '[%s]' {v}</dev/null",
		"# it's {v}\nprintf '[%s]' \"${nothing}{v}\"",
		": \\' \"'\" '\"' a\\ #b; printf '[%s]' {v}",
		"printf %s \"$(printf '[%s]' {v})\"",
		"printf %s \"$(printf '[%s]' '{v}')\"",
		"printf %s \"$( (printf '[%s]' \"{v}\") )\"",
		"printf %s \"`printf '[%s]' {v}`\"",
		": $((1 << (2))); printf '[%s]' '{v}'",
		"case x in x) printf '[%s]' {v};; esac",
		"printf '[%s]' \"${nothing:-{v}}\"",
		"{ cat <<END\n[{v}]\nEND\n} | head -c -1",
		"{ cat <<-'END'\n\t[{v}]\n\tEND\n} | head -c -1",
		": <<A <<\\B\nit's\nA\n{v}\nB\nprintf '[%s]' {v}",
	};
	for (size_t v = 0; v < COUNT_OF(values); v++) {
		AUTO_PAIRS struct pairs declared = { 0 };
		pairs_set(&declared, "v", values[v]);
		AUTO_FREE char *wanted = xasprintf("[%s]", values[v]);
		for (size_t s = 0; s < COUNT_OF(scripts); s++) {
			AUTO_FREE char *script = template_expand_script(scripts[s], &declared);
			AUTO_FREE char *found = output_of(script);
			ASSERT_TEXT(found, wanted);
		}
	}
}

TEST(only_declared_names_are_replaced)
{
	AUTO_PAIRS struct pairs values = { 0 };
	pairs_set(&values, "n", "7");
	AUTO_FREE char *word = template_expand("{n} ${n} {N} {m} {{n}} {n", &values);
	ASSERT_TEXT(word, "7 ${n} {N} {m} {7} {n");
	AUTO_FREE char *script = template_expand_script(
		"awk '{print $1}' ${n} \\{n} {n} $(({n} + 1)) {n}>x", &values);
	ASSERT_TEXT(script, "profrun_value_1=7; awk '{print $1}' ${n} \\{n} 7 $((7 + 1)) "
			    "\"${profrun_value_1}\">x");
}

TEST(a_launch_has_every_name_replaced)
{
	CLEANUP(cleanup_catalog)
	struct catalog *catalog =
		parse("variants: {a: {vars: {bin: ./a}}, b: {vars: {bin: ./b}, env: {M: 'b{n}'}}}\n"
		      "workloads:\n"
		      "- {name: w, command: '{bin} -n {n}', params: {n: [1, x y]}, cwd: 'in/{n}',\n"
		      "   stdin: '{scratch}/in', env: {M: a, K: '{n}'}, setup: 'make {n}'}\n",
		      NULL);
	CU_ASSERT_EQUAL_FATAL(catalog->workload_count, 4);
	CU_ASSERT_EQUAL(catalog->workloads[3].group, 1);
	CLEANUP(launch_free) struct launch launch = { 0 };
	workload_launch(&catalog->workloads[3], "/s", &launch);
	CU_ASSERT_EQUAL(launch.argv.count, 3);
	ASSERT_TEXT(launch.command, "./b -n 'x y'");
	ASSERT_TEXT(launch.cwd, "/project/in/x y");
	ASSERT_TEXT(launch.stdin_path, "/s/in");
	ASSERT_TEXT(launch.setup, "make 'x y'");
	ASSERT_TEXT(pairs_get(&launch.env, "M"), "bx y");
	ASSERT_TEXT(pairs_get(&launch.env, "K"), "x y");
	CU_ASSERT(launch.uses_scratch);
	CU_ASSERT_PTR_NULL(launch.cleanup);
}

TEST(trees_replace_the_variants_and_the_folder)
{
	struct pair trees[] = { { "base", "/old" }, { "work", "/project" } };
	CLEANUP(cleanup_catalog)
	struct catalog *catalog =
		parse("variants: {a: {vars: {bin: ./a}}, b: {vars: {bin: ./b}}}\n"
		      "workloads: [{name: w, shell: '{bin} | wc', stdin: in}]\n",
		      &(struct catalog_overrides){ .trees = { trees, COUNT_OF(trees) } });
	CU_ASSERT_EQUAL_FATAL(catalog->workload_count, 2);
	CLEANUP(launch_free) struct launch launch = { 0 };
	workload_launch(&catalog->workloads[0], "/s", &launch);
	ASSERT_TEXT(catalog->workloads[0].variant->name, "base");
	ASSERT_TEXT(launch.argv.items[0], "/bin/sh");
	ASSERT_TEXT(launch.argv.items[2], "./a | wc");
	ASSERT_TEXT(launch.cwd, "/old");
	ASSERT_TEXT(launch.stdin_path, "/old/in");
	CU_ASSERT_FALSE(launch.uses_scratch);
}

TEST(commands_from_the_command_line_are_taken_as_they_are)
{
	CLEANUP(diagnostics_free) struct diagnostics diagnostics = { 0 };
	CLEANUP(cleanup_catalog)
	struct catalog *one = catalog_from_argv((const char *[]){ "/bin/echo", "{scratch}", NULL },
						NULL, NULL, &diagnostics);
	CLEANUP(launch_free) struct launch launch = { 0 };
	workload_launch(&one->workloads[0], "/s", &launch);
	ASSERT_TEXT(one->workloads[0].spec->name, "echo");
	ASSERT_TEXT(launch.argv.items[1], "{scratch}");

	CLEANUP(cleanup_catalog)
	struct catalog *pair = catalog_from_commands((const char *[]){ "a 'b c'", "a 'b c'", NULL },
						     NULL, NULL, &diagnostics);
	CU_ASSERT_EQUAL_FATAL(pair->workload_count, 2);
	ASSERT_TEXT(pair->workloads[1].variant->name, "a 'b c' (2)");
	ASSERT_TEXT(pair->workloads[1].variant->command.items[1], "b c");
	CU_ASSERT_PTR_NULL(
		catalog_from_commands((const char *[]){ "a | b", NULL }, NULL, NULL, &diagnostics));
	ASSERT_CONTAINS(diagnostics.errors.items[0], "sh -c");
}

static void assert_documented(const json_object *schema, const char *const *keys,
			      const char *manual)
{
	const json_object *properties = json_get_object(schema, "properties");
	int count = 0;
	for (; keys[count]; count++) {
		AUTO_FREE char *quoted = xasprintf("`%s`", keys[count]);
		ASSERT_TEXT(json_get(properties, keys[count]) ? keys[count] : NULL, keys[count]);
		ASSERT_TEXT(strstr(manual, quoted) ? quoted : NULL, quoted);
	}
	CU_ASSERT_EQUAL(json_object_object_length(properties), count);
}

TEST(the_schema_and_the_manual_have_the_loaders_keys)
{
	AUTO_JSON json_object *schema = json_read_file(
		unit_data_path("../../conf/schemas/catalog.schema.json"), 1 << 20, NULL);
	AUTO_TEXT struct text manual = { 0 };
	CU_ASSERT_FATAL(schema &&
			file_read(unit_data_path("../../docs/catalog.md"), 1 << 20, &manual, NULL));
	const json_object *definitions = json_get(schema, "definitions");
	assert_documented(schema, top_keys, text_string(&manual));
	assert_documented(json_get(definitions, "workload"), entry_keys(), text_string(&manual));
	assert_documented(json_get(definitions, "variant"), variant_keys, text_string(&manual));
}
