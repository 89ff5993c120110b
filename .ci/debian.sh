#!/usr/bin/env bash
# Builds the Debian package without a network, checks it, runs it as an ordinary user, and builds it
# again elsewhere to the same bytes. It installs nothing. .ci/debian.sh [STEP...] runs some steps,
# which leave their files in build-package/.
# shellcheck disable=SC2317 # the steps are called by name
set -euo pipefail
cd "$(dirname "$0")/.."
. .ci/common.sh
work=$PWD/build-package
export PATH=/usr/sbin:/usr/bin:/sbin:/bin # no compiler cache

# package FOLDER [VARIABLE=VALUE...]
package() {
	local folder=$work/$1 isolate=(unshare --net)
	[ "$(id -u)" = 0 ] || isolate+=(--map-current-user)
	rm -rf "$folder"
	.ci/export.sh "$folder/profrun"
	(cd "$folder/profrun" && "${isolate[@]}" env "${@:2}" dpkg-buildpackage --no-sign) \
		>"$folder/log" 2>&1 || {
		tail -n 40 "$folder/log"
		return 1
	}
}

step_build() {
	package first
	local log=$work/first/log flag
	for flag in -flto -D_FORTIFY_SOURCE=3 -fstack-protector-strong -Wl,-z,now; do
		grep -qe "$flag.* -o out/bin/profrun \|$flag.* -o core/" "$log" || {
			echo "profrun was built without $flag"
			return 1
		}
	done
	if grep -E '^\S+\.[ch]:[0-9:]+ warning:' "$log"; then return 1; fi
}

step_lintian() {
	lintian --allow-root --fail-on error "$work"/first/*.changes
}

step_run() {
	make_scratch
	dpkg-deb --extract "$work"/first/profrun_*.deb "$scratch/root"
	run_catalog "$scratch/root/usr"
	local page
	for page in docs/*.md; do
		cmp "$page" "$scratch/root/usr/share/doc/profrun/${page##*/}"
	done
}

step_again() {
	(umask 002 && package 'second-in-another-place' DEB_BUILD_OPTIONS=nocheck TZ=Asia/Tokyo LC_ALL=C)
	local first
	for first in "$work"/first/*.deb; do
		cmp "$first" "$work/second-in-another-place/${first##*/}"
	done
}

[ $# != 0 ] || set -- build lintian run again
for step; do
	"step_$step"
	echo "debian: $step: ok"
done
