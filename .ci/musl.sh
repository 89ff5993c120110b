#!/usr/bin/env bash
# Builds against musl in build-musl/, runs the unit tests, and profiles a musl program with each lane
# that needs no other tool. Debian has no libraries built for musl, so its own stand in for them,
# with musl-shim.c for the few functions of glibc that they call.
set -euo pipefail
cd "$(dirname "$0")/.."
. .ci/common.sh
work=$PWD/build-musl
libraries=/usr/lib/$(gcc -print-multiarch)
rm -rf "${work:?}/lib"
mkdir -p "$work/include" "$work/lib"

# musl-gcc searches none of the host's folders, so all but glibc's own files are linked into these.
mapfile -t packages < <(development_packages | grep -vx -e libc6-dev -e libunwind-dev)
dpkg -L "${packages[@]}" linux-libc-dev valgrind | grep -E '^/usr/include/([^/]*-gnu/)?[^/]*$' |
	grep -v -e '-gnu$' | sort -u | xargs ln -sf -t "$work/include"
dpkg -L "${packages[@]}" | grep -E "^$libraries/lib[^/]*(\.so|iberty\.a)$" | xargs ln -sf -t "$work/lib"
find "$work/lib" -name '*.so' -exec ldd {} + | grep -o '/[^ :]*\.so\.[0-9.]*' |
	grep -vE '/(ld-|lib[cm]\.)' | sort -u | xargs ln -sf -t "$work/lib"
for library in "$work"/lib/*.so; do
	ln -sf "$(readlink -f "$library")" \
		"$work/lib/$(objdump -p "$library" | awk '$1 == "SONAME" { print $2 }')"
done

# The libraries ask for glibc's loader by name, and the shim answers to it.
loader=$(basename "$(ldd /bin/true | grep -o '/[^ ]*/ld-[^ ]*')")
musl-gcc -shared -fPIC -fno-builtin -Wl,-soname,"$loader" .ci/musl-shim.c -o "$work/lib/$loader"
ln -sf "$loader" "$work/lib/libshim.so"

cd "$work"
../configure --quiet --enable-werror --without-valgrind-tool CC=musl-gcc CFLAGS='-O0 -g1' \
	CPPFLAGS="-isystem $work/include" LIBS='-Wl,--no-as-needed -lshim' \
	LDFLAGS="-L$work/lib -Wl,--disable-new-dtags,-rpath,$work/lib,--allow-shlib-undefined" |
	tee configure.log
[ "$(grep 'lane .* no: it needs glibc' configure.log | awk '{ print $2 }' | xargs)" = 'memory heaptrack' ]
make -s -j"$(nproc)" check V=0 VERBOSE=1 scenario_tests= fuzz_targets= | only_problems

rm -rf run
out/bin/profrun --strict --quiet -o run --runs 1 -l counters,perf,wait,wss -- \
	out/libexec/profrun/example-pictures >run.log
grep -q draw run.log
