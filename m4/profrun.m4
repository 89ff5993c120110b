dnl PROFRUN_MISSING(WHAT, DEBIAN-PACKAGE) stops configure.
AC_DEFUN([PROFRUN_MISSING], [AC_MSG_ERROR([$1 was not found: install the package $2])])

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
             [AC_MSG_ERROR([the $1 lane needs the package $lane_needs: install it, or pass --disable-lane-$1])])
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
