AC_PREREQ([2.69])
AC_INIT([profrun], [0.2.0])
AC_CONFIG_SRCDIR([include/profrun/lane.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
m4_include([m4/profrun.m4])

PROFRUN_SPARE_CORE_FOLDER
AC_PROG_CC
AC_PROG_RANLIB
AC_PROG_AWK
AM_PROG_AR
AC_SYS_LARGEFILE
dnl The tests use the distribution's Python modules, which a private Python would not see.
AC_PATH_PROG([PYTHON], [python3], [python3], [/usr/bin:$PATH])

m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config is missing: install the package pkgconf])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [PROFRUN_MISSING([pkg-config], [pkgconf])])

PROFRUN_LIBRARY([YAML], [yaml-0.1], [libyaml-dev])
PROFRUN_LIBRARY([JSON], [json-c >= 0.15], [libjson-c-dev])
PROFRUN_LIBRARY([DW], [libdw libelf], [libdw-dev])
PROFRUN_LIBRARY([ZLIB], [zlib], [zlib1g-dev])
PROFRUN_LIBRARY([ZSTD], [libzstd], [libzstd-dev])
dnl Before 1.9, libdeflate has no file for pkg-config.
PKG_CHECK_MODULES([DEFLATE], [libdeflate], [],
	[AC_CHECK_LIB([deflate], [libdeflate_crc32], [DEFLATE_LIBS=-ldeflate],
		      [PROFRUN_MISSING([libdeflate], [libdeflate-dev])])])
PROFRUN_LIBRARY([LZMA], [liblzma], [liblzma-dev])
AC_CHECK_HEADER([uthash.h], [], [PROFRUN_MISSING([uthash], [uthash-dev])])
AC_SEARCH_LIBS([dlopen], [dl], [], [PROFRUN_MISSING([libdl], [libc6-dev])])
dnl Before 2.34, glibc keeps these in libraries of their own.
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_SEARCH_LIBS([timer_create], [rt])
dnl GNU libiconv's header renames the C library's functions to its own.
AC_CHECK_DECL([_libiconv_version], [AC_SEARCH_LIBS([libiconv_open], [iconv])], [], [#include <iconv.h>])
AC_CHECK_DECL([__GLIBC__], [has_glibc=yes],
	[AC_DEFINE([TEMP_FAILURE_RETRY(call)],
		   [({ long result_; do result_ = (call); while (result_ == -1 && errno == EINTR); result_; })],
		   [Define as glibc does, if the C library is another.])], [#include <stdlib.h>])

AC_ARG_ENABLE([tests], AS_HELP_STRING([--disable-tests], [build without CUnit and the unit tests]))
AS_IF([test "$enable_tests" != no],
      [PROFRUN_LIBRARY([CUNIT], [cunit], [libcunit1-dev], [--disable-tests])])
AM_CONDITIONAL([UNIT_TESTS], [test "$enable_tests" != no])

dnl Debian has the header in a folder of its own, and Fedora, Arch and Alpine may not.
AC_CHECK_HEADERS([libiberty/demangle.h demangle.h], [iberty_header=$ac_header; break], [],
	[@%:@define HAVE_DECL_BASENAME 1])
AS_IF([test -n "$iberty_header"], [AC_CHECK_LIB([iberty], [cplus_demangle],
	[IBERTY_LIBS=-liberty
	 AC_DEFINE_UNQUOTED([LIBIBERTY_HEADER], [<$iberty_header>],
			    [Define to libiberty's header, to demangle C++ and Rust names.])])])
AC_SUBST([IBERTY_LIBS])
AS_IF([test -n "$IBERTY_LIBS"], [PROFRUN_REPORT([demangling], [yes])],
      [PROFRUN_REPORT([demangling], [no: install PROFRUN_PACKAGE([libiberty-dev])])])

AC_ARG_ENABLE([werror], AS_HELP_STRING([--enable-werror], [make compiler warnings errors]))
WARNING_CFLAGS="-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
-Wno-unused-parameter -Wno-missing-field-initializers"
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

AC_ARG_ENABLE([sanitizers], AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan]))
AS_IF([test "$enable_sanitizers" = yes],
      [SANITIZER_CFLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"],
      [NO_UNDEFINED=-Wl,-z,defs])
AC_SUBST([NO_UNDEFINED])
AC_ARG_ENABLE([fuzzers], AS_HELP_STRING([--enable-fuzzers], [link the fuzz targets with clang's libFuzzer]))
AS_IF([test "$enable_fuzzers" = yes],
      [SANITIZER_CFLAGS="$SANITIZER_CFLAGS -fsanitize=fuzzer-no-link"
       LIBFUZZER_FLAGS=-fsanitize=fuzzer
       AC_DEFINE([HAVE_LIBFUZZER], [1], [Define if libFuzzer gives the fuzz targets their main.])])
AC_SUBST([SANITIZER_CFLAGS])
AC_SUBST([LIBFUZZER_FLAGS])

dnl LLVM's libunwind has a header of the same name, but no unw_backtrace.
AC_CHECK_DECL([unw_backtrace], [needs_unwind=], [needs_unwind=libunwind-dev], [#include <libunwind.h>])
AM_CONDITIONAL([HAVE_LIBUNWIND], [test -z "$needs_unwind"])

dnl Without it, dhat and massif mark the figures of a workload that forks or calls exec as partial.
AC_CHECK_HEADER([valgrind/valgrind.h], [PROFRUN_REPORT([valgrind snapshots], [yes])],
                [PROFRUN_REPORT([valgrind snapshots], [no: install PROFRUN_PACKAGE([valgrind])])])
AM_CONDITIONAL([VALGRIND_SNAPSHOTS], [test "$ac_cv_header_valgrind_valgrind_h" = yes])
PROFRUN_LANE([dhat])
AC_COMPILE_IFELSE([AC_LANG_PROGRAM([], [char wide[[sizeof(void *) == 8 ? 1 : -1]];])], [],
                  [lane_memory_unsupported="it needs a 64-bit host"
                   lane_zones_unsupported=$lane_memory_unsupported])
AS_IF([test "$has_glibc" != yes],
      [lane_memory_unsupported="it needs glibc, whose allocator it reads"
       lane_heaptrack_unsupported="it needs glibc, whose loader is apart from the C library"])
PROFRUN_LANE([memory], [lane_needs=$needs_unwind])
PROFRUN_LANE([counters])
AS_CASE([$host_cpu], [x86_64 | aarch64], [],
        [lane_perf_unsupported="it cannot unwind on $host_cpu"
         lane_wait_unsupported=$lane_perf_unsupported
         lane_causal_unsupported=$lane_perf_unsupported])
AM_CONDITIONAL([CAN_UNWIND], [test -z "$lane_perf_unsupported"])
PROFRUN_LANE([perf])
PROFRUN_LANE([wait])
AM_CONDITIONAL([TIMER_LIBRARY], [test "$enable_lane_perf" != no || test "$enable_lane_wait" != no])
PROFRUN_LANE([causal])
PROFRUN_LANE([wss])
m4_include([plugins/wss/checks.m4])
PROFRUN_LANE([zones])
PROFRUN_LANE([massif])
PROFRUN_LANE([heaptrack])
PROFRUN_LANE([callgrind])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
PROFRUN_PRINT_REPORT
