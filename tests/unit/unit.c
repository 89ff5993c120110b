/* Runs the registered tests under CUnit and prints TAP. */
#include "tests/unit/unit.h"

#include <string.h>

#include "lib/base/file.h"
#include "lib/base/list.h"

static struct test {
	const char *name;
	void (*function)(void);
} * tests;
static size_t test_count;
static struct strlist paths;
static char *temporary_folder;

void unit_register(const char *name, void (*function)(void))
{
	*ARRAY_ADD(tests, test_count) = (struct test){ name, function };
}

void unit_assert_text(const char *found, const char *wanted, int part, const char *file,
		      unsigned line)
{
	bool ok = part ? found && strstr(found, wanted) : str_equal(found, wanted);
	AUTO_FREE char *condition = xasprintf("wanted \"%s\", found \"%s\"",
					      wanted ? wanted : "(null)", found ? found : "(null)");
	CU_assertImplementation(ok, line, condition, file, "", CU_FALSE);
}

static const char *keep(char *path)
{
	strlist_add_owned(&paths, path);
	return path;
}

const char *unit_data_path(const char *name)
{
	const char *source = getenv("PROFRUN_SOURCE_DIR");
	return keep(xasprintf("%s/tests/data/%s", source ? source : ".", name));
}

const char *unit_temporary_path(const char *name)
{
	if (!temporary_folder) {
		const char *parent = getenv("TMPDIR");
		temporary_folder = path_join(parent ? parent : "/tmp", "profrun-unit-XXXXXX");
		CU_ASSERT_PTR_NOT_NULL_FATAL(mkdtemp(temporary_folder));
	}
	return keep(path_join(temporary_folder, name));
}

const char *unit_write_file(const char *name, const char *content)
{
	const char *path = unit_temporary_path(name);
	CU_ASSERT_FATAL(file_write(path, content, strlen(content), NULL));
	return path;
}

static bool run_test(CU_pSuite suite, const struct test *test, size_t number)
{
	CU_run_test(suite, CU_add_test(suite, test->name, test->function));
	bool passed = CU_get_number_of_failures() == 0 && CU_get_number_of_asserts() > 0;
	printf("%s %zu - %s\n", passed ? "ok" : "not ok", number, test->name);
	for (CU_pFailureRecord failure = CU_get_failure_list(); failure; failure = failure->pNext) {
		AUTO_FREE char *condition = str_printable(failure->strCondition);
		printf("# %s:%u: %s\n", failure->strFileName, failure->uiLineNumber, condition);
	}
	fflush(stdout);
	return passed;
}

int main(void)
{
	bool passed = CU_initialize_registry() == CUE_SUCCESS;
	CU_pSuite suite = CU_add_suite("unit", NULL, NULL);
	printf("1..%zu\n", test_count);
	fflush(stdout);
	for (size_t i = 0; i < test_count; i++)
		passed &= run_test(suite, &tests[i], i + 1);
	CU_cleanup_registry();
	if (temporary_folder)
		tree_remove(temporary_folder, NULL);
	return !passed;
}
