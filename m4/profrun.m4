dnl PROFRUN_PACKAGE(DEBIAN-PACKAGE) is text that names the package in each distribution.
AC_DEFUN([PROFRUN_PACKAGE], [$(grep "^$1 " "$srcdir/package-names.txt" | {
	read -r debian fedora arch alpine
	echo "$1 (Fedora: $fedora; Arch: $arch; Alpine: $alpine)" | sed 's/,/ and /g'; })])

dnl PROFRUN_MISSING(WHAT, DEBIAN-PACKAGE, [FLAG], [REASON]) stops configure. FLAG does without it.
AC_DEFUN([PROFRUN_MISSING], [profrun_package=PROFRUN_PACKAGE([$2])
AC_MSG_ERROR([$1 was not found: install the package $profrun_package[]m4_ifval([$3], [, or pass $3])m4_ifval([$4], [
$4])])])

dnl PROFRUN_LIBRARY(PREFIX, MODULES, DEBIAN-PACKAGE, [FLAG]) needs a library that pkg-config knows.
dnl It may be there and too old, or lack one of its own, so pkg-config's words are passed on.
AC_DEFUN([PROFRUN_LIBRARY], [PKG_CHECK_MODULES([$1], [$2], [],
	[PROFRUN_MISSING([$2], [$3], [$4], [pkg-config says: $$1_PKG_ERRORS])])])

dnl PROFRUN_REPORT(PART, ANSWER) adds a row to the table that configure ends with.
AC_DEFUN([PROFRUN_REPORT], [profrun_report="$profrun_report
$(printf '  %-18s %s' "$1" "$2")"])

AC_DEFUN([PROFRUN_PRINT_REPORT], [AS_ECHO(["
$PACKAGE_STRING will be built with:$profrun_report
"])])

dnl PROFRUN_LANE(NAME, [CHECKS]) gives --disable-lane-NAME and the conditional LANE_NAME.
dnl CHECKS set lane_needs to a missing package, which stops configure: nothing is left out unasked.
dnl Only a host that the lane cannot serve does that, with the reason in lane_NAME_unsupported.
AC_DEFUN([PROFRUN_LANE], [
AC_ARG_ENABLE([lane-$1], AS_HELP_STRING([--disable-lane-$1], [leave the $1 lane out]))
AS_IF([test "$enable_lane_$1" = no],
      [PROFRUN_REPORT([lane $1], [no: --disable-lane-$1])],
      [test -n "$lane_$1_unsupported"],
      [enable_lane_$1=no
       PROFRUN_REPORT([lane $1], [no: $lane_$1_unsupported])],
      [lane_needs=
       $2
       AS_IF([test -n "$lane_needs"],
             [PROFRUN_MISSING([a library of the $1 lane], [$lane_needs], [--disable-lane-$1])])
       PROFRUN_REPORT([lane $1], [yes])
       BUILT_LANES="$BUILT_LANES $1"])
AC_SUBST([BUILT_LANES])
AM_CONDITIONAL([LANE_]m4_toupper([$1]), [test "$enable_lane_$1" != no])
])

dnl Autoconf runs `rm -f core ...` after each probe, and would complain of our core/ every time.
AC_DEFUN([PROFRUN_SPARE_CORE_FOLDER], [m4_divert_text([INIT_PREPARE], [
rm() {
	if test "$[]1 $[]2" = "-f core"; then shift 2; set -- -f "$[]@"; fi
	command rm "$[]@"
}])])
