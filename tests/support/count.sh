#!/bin/sh
# Adds up automake's test-suite.log files into one line.
exec awk '
	FNR > 20 { next }
	/^# (PASS|XFAIL):/ { passed += $3 }
	/^# (FAIL|XPASS|ERROR):/ { failed += $3 }
	/^# SKIP:/ { skipped += $3 }
	END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped }' "$@"
