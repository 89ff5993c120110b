/* A unit test file is a list of TEST(name) { ... } blocks with CUnit assertions. */
#ifndef TESTS_UNIT_UNIT_H
#define TESTS_UNIT_UNIT_H

#include <CUnit/CUnit.h>
#include <stddef.h>

void unit_register(const char *name, void (*function)(void));

#define TEST(name) \
	static void name(void); \
	__attribute__((constructor)) static void register_##name(void) \
	{ \
		unit_register(#name, name); \
	} \
	static void name(void)

/* Both show the text that was found when they fail, and accept NULL. */
#define ASSERT_TEXT(found, wanted) unit_assert_text(found, wanted, 0, __FILE__, __LINE__)
#define ASSERT_CONTAINS(found, wanted) unit_assert_text(found, wanted, 1, __FILE__, __LINE__)
void unit_assert_text(const char *found, const char *wanted, int part, const char *file,
		      unsigned line);

/* Paths that live until the program ends: in tests/data/, and in a temporary folder. */
const char *unit_data_path(const char *name);
const char *unit_temporary_path(const char *name);
const char *unit_write_file(const char *name, const char *content);

#endif
