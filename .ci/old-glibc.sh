#!/usr/bin/env bash
# Builds every lane for glibc 2.28 and the headers of Linux 4.18, as RHEL 8 has them, with the newest
# gcc and clang of conda-forge. clang's build runs on that glibc. gcc's runs on the host's, so that
# its libraries can be preloaded into the host's programs. It needs micromamba, and works in
# build-old-glibc/.
set -euo pipefail
cd "$(dirname "$0")/.."
. .ci/common.sh
source_dir=$PWD
work=$PWD/build-old-glibc
tools=$work/tools
host=x86_64-conda-linux-gnu
old=$tools/$host/sysroot/lib64

# libiconv is there because its header hides the C library's.
[ -d "$tools" ] || micromamba create --yes --quiet --prefix "$tools" --channel conda-forge \
	sysroot_linux-64=2.28 gcc_linux-64 clang libiconv \
	cunit elfutils json-c libdeflate liblzma-devel libseccomp libunwind yaml zlib zstd
ln -sf /usr/include/ut{hash,list}.h /usr/include/valgrind "$tools/include"

# check COMPILER CFLAGS LDFLAGS [SCENARIO-FILE...]
check() (
	mkdir -p "$work/$1"
	cd "$work/$1"
	"$source_dir/configure" --quiet --enable-werror --without-valgrind-tool \
		CC="$tools/bin/$host-$1" CFLAGS="$2" CPPFLAGS="-isystem $tools/include" \
		LDFLAGS="-L$tools/lib -Wl,-rpath,$tools/lib $3" \
		PKG_CONFIG_LIBDIR="$tools/lib/pkgconfig" >configure.log
	if grep 'lane .* no:' configure.log; then exit 1; fi
	make -s -j"$(nproc)" check V=0 VERBOSE=1 fuzz_targets= scenario_tests="${*:4}" | only_problems
)

check clang '-O0 -g1' \
	"-Wl,--dynamic-linker=$old/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath,$old" \
	tests/cli/test_released_formats.py
check gcc '-O2 -g1' '' tests/cli/test_run.py tests/lanes/test_preloading.py
