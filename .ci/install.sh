#!/usr/bin/env bash
# As an ordinary user, installs from the release tarball and from a clone of the last commit, and
# runs the installed catalog with the source gone. Both build at -O0, to save time.
set -euo pipefail
cd "$(dirname "$0")/.."
. .ci/common.sh
make_scratch

# in_folder FOLDER SCRIPT
in_folder() {
	(cd "$scratch/$1" && as_ordinary_user HOME="$scratch" sh -ec "$2" >/dev/null)
}

install_to() {
	echo "./configure --quiet --prefix='$scratch/$1' CFLAGS=-O0 && make -s -j$(nproc) install"
}

make_tarball "$scratch"
left_out=$(comm -23 <(git ls-files ':!.*' ':!**/.gitignore' | sort) \
	<(tar -tf "$scratch"/profrun-*.tar.gz | cut -d / -f 2- | sort))
if [ -n "$left_out" ]; then
	printf 'install: the tarball lacks:\n%s\n' "$left_out"
	exit 1
fi
in_folder . 'mkdir source && tar -C source --strip-components=1 -xf profrun-*.tar.gz'
in_folder source "$(install_to from-tarball)"
rm -rf "$scratch/source"
run_catalog "$scratch/from-tarball"
echo "install: tarball: ok"

git clone --quiet --depth 1 "file://$PWD" "$scratch/source"
[ "$(id -u)" != 0 ] || chown -R 65534:65534 "$scratch/source"
in_folder source "./autogen.sh 2>/dev/null && $(install_to from-clone)"
in_folder source './dev run --quiet --runs 1 -l none -- true'
rm -rf "$scratch/source"
run_catalog "$scratch/from-clone"
echo "install: clone: ok"
