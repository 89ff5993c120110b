#!/usr/bin/env bash
# Builds in a bare Debian 13, and runs the tests that depend most on the versions of libraries and
# tools. It needs root. The system goes into a temporary folder, and is removed.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"

debootstrap --variant=minbase trixie "$root" >/dev/null
.ci/export.sh "$root/profrun"

tools=(g++ clang git git-lfs zstd time sqlite3 lua5.4 hyperfine python3 python3-jsonschema
	libjemalloc2 libmimalloc3 libbenchmark-dev libdebuginfod1t64 dwz lld xz-utils golang-go)
scenarios=(cli/test_{run,against,compare_stored,released_formats,schemas} abi/test_abi
	lanes/test_{symbols,dhat,massif,callgrind,heaptrack,memory_tracer,wss_exact})
scenarios=("${scenarios[@]/#/tests/}")

cat >"$root/check.sh" <<TEXT
set -euo pipefail
cd /profrun
. .ci/common.sh
(./dev --install-deps deps build run &&
	DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ${tools[*]}) >/apt.log 2>&1 ||
	{ tail /apt.log; exit 1; }
./autogen.sh 2>/dev/null
./configure --quiet --enable-werror CFLAGS='-O2 -g1' >/dev/null
make -s -j$(nproc) check V=0 VERBOSE=1 fuzz_targets= scenario_tests='${scenarios[*]/%/.py}' |
	only_problems
tests/support/count.sh test-suite.log | grep ' 0 skipped'
TEXT

# The mounts end with their namespace, before the folder is removed.
# shellcheck disable=SC2016 # for the inner shell
unshare --mount sh -ec '
	mount --bind "$0" "$0"
	mount -t proc proc "$0/proc"
	mount -t sysfs sys "$0/sys"
	mount --rbind /dev "$0/dev"
	exec chroot "$0" env -u TMPDIR HOME=/root PATH=/usr/sbin:/usr/bin bash /check.sh' "$root"
