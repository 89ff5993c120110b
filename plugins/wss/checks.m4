AS_IF([test "$enable_lane_wss" != no],
      [PROFRUN_LIBRARY([SECCOMP], [libseccomp >= 2.5], [libseccomp-dev], [--disable-lane-wss])])

dnl The wss lane's exact method is a valgrind tool. Without what that needs, only it is left out.
AC_ARG_WITH([valgrind-tool],
	AS_HELP_STRING([--without-valgrind-tool], [leave out the wss lane's exact method (GPL)]))

wss_valgrind() { $PKG_CONFIG --variable="$[]1" valgrind; }

wss_left_out=
AS_IF([test "$enable_lane_wss" = no], [wss_left_out=--disable-lane-wss],
      [test "$with_valgrind_tool" = no], [wss_left_out=--without-valgrind-tool],
      [test "$cross_compiling" = yes], [wss_left_out="it is not cross-compiled"],
      [! $PKG_CONFIG --exists valgrind], [wss_left_out="install valgrind, with its development files"],
      [WSS_TOOL_PLATFORM=$(wss_valgrind platform)
       AS_CASE([$host_cpu:$WSS_TOOL_PLATFORM], [x86_64:amd64-linux | aarch64:arm64-linux], [],
               [wss_left_out="it needs valgrind for x86-64 or AArch64"])])

dnl A tool has no C library and loads at a fixed address, so it takes none of the user's flags.
AS_IF([test -z "$wss_left_out"], [
	WSS_TOOL_CPPFLAGS="-I$(dirname "$(wss_valgrind includedir)")"
	WSS_TOOL_CFLAGS="-std=gnu11 -O2 -U_FORTIFY_SOURCE -fno-strict-aliasing -fno-builtin \
-fno-stack-protector -fno-sanitize=all -fno-lto -fno-pie"
	WSS_TOOL_LIBS="-static -nodefaultlibs -nostartfiles -u _start -Wl,--build-id=none \
-Wl,-Ttext-segment=$(wss_valgrind valt_load_address) $($PKG_CONFIG --libs valgrind)"
	wss_support=$(wss_valgrind libdir)/valgrind/libgcc-sup-$WSS_TOOL_PLATFORM.a
	AS_IF([test -f "$wss_support"], [WSS_TOOL_LIBS="$WSS_TOOL_LIBS $wss_support"])

	AC_MSG_CHECKING([whether a valgrind tool links])
	cat >conftest.c <<_WSS_EOF
@%:@include "plugins/wss/valgrind-tool/tool.h"
static void describe(void) {}
VG_DETERMINE_INTERFACE_VERSION(describe)
_WSS_EOF
	AS_IF([$CC -I"$srcdir" $WSS_TOOL_CPPFLAGS $WSS_TOOL_CFLAGS conftest.c $WSS_TOOL_LIBS \
	       -o conftest >&AS_MESSAGE_LOG_FD 2>&1],
	      [AC_MSG_RESULT([yes])],
	      [AC_MSG_RESULT([no])
	       wss_left_out="valgrind's libraries do not link: see config.log"])
	rm -f conftest conftest.c])

AS_IF([test -z "$wss_left_out"],
      [AC_DEFINE_UNQUOTED([WSS_TOOL_PLATFORM], ["$WSS_TOOL_PLATFORM"],
                          [Define to valgrind's platform if the wss lane's tool is built.])
       PROFRUN_REPORT([wss, exact method], [yes])],
      [test "$with_valgrind_tool" = yes],
      [AC_MSG_ERROR([--with-valgrind-tool was given, but the tool cannot be built: $wss_left_out])],
      [WSS_TOOL_CPPFLAGS=
       PROFRUN_REPORT([wss, exact method], [no: $wss_left_out])])
AC_SUBST([WSS_TOOL_PLATFORM])
AC_SUBST([WSS_TOOL_CPPFLAGS])
AC_SUBST([WSS_TOOL_CFLAGS])
AC_SUBST([WSS_TOOL_LIBS])
AM_CONDITIONAL([WSS_TOOL], [test -z "$wss_left_out"])
