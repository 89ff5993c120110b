#!/usr/bin/env bash
# Cross-builds for AArch64 in build-cross/, and runs the unit tests under qemu-user. The libraries
# come from this host's package sources into a private sysroot; the host's own packages stay as they are.
set -euo pipefail
cd "$(dirname "$0")/.."
. .ci/common.sh
work=$PWD/build-cross
sysroot=$work/sysroot
host=aarch64-linux-gnu

make_sysroot() {
	local state=$work/apt package link
	rm -rf "$state" "$sysroot"
	mkdir -p "$state/lists/partial" "$state/archives/partial" "$sysroot"
	: >"$state/status"
	local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
		-o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
		-o "APT::Sandbox::User=$(id -un)")
	# One repository without arm64 need not stop a download from the others.
	"${apt[@]}" update || true
	"${apt[@]}" install --download-only --no-install-recommends "$@"
	for package in "$state"/archives/*.deb; do
		dpkg-deb --extract "$package" "$sysroot"
	done
	find "$sysroot" -type l -lname '/*' | while read -r link; do
		ln -sfn "$sysroot$(readlink "$link")" "$link"
	done
	rm -rf "$state"
}

mapfile -t libraries < <(development_packages)
if [ "$(cat "$sysroot/holds" 2>/dev/null)" != "$sysroot ${libraries[*]}" ]; then
	make_sysroot "${libraries[@]}"
	echo "$sysroot ${libraries[*]}" >"$sysroot/holds"
fi

[ -x configure ] || ./autogen.sh
cd "$work"
../configure --quiet --host=$host --enable-werror CC="$host-gcc --sysroot=$sysroot" CFLAGS=-O2 \
	PKG_CONFIG=pkg-config PKG_CONFIG_SYSROOT_DIR="$sysroot" \
	PKG_CONFIG_LIBDIR="$sysroot/usr/lib/$host/pkgconfig:$sysroot/usr/share/pkgconfig"
make -s -j"$(nproc)" V=0 >/dev/null
make -s -j"$(nproc)" check V=0 VERBOSE=1 scenario_tests= fuzz_targets= \
	TEST_LOG_COMPILER="qemu-aarch64 -L $sysroot" | only_problems
qemu-aarch64 -L "$sysroot" out/bin/profrun check -c ../conf/catalog.yaml -l none
