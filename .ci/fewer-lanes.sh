#!/usr/bin/env bash
# Builds and installs with no lane, and then with each lane alone, in build-fewer-lanes/. None of
# these builds has libiberty.
set -euo pipefail
cd "$(dirname "$0")/.."
mapfile -t lanes < <(sed -n 's/^PROFRUN_LANE(\[\([a-z]*\)\].*/\1/p' configure.ac)
[ -x configure ] || ./autogen.sh
mkdir -p build-fewer-lanes
cd build-fewer-lanes
rm -f config.cache

mangled_names_get_a_caveat() {
	g++ -x c++ -o installed/mangled - <<<'int *make() { return new int; } int main() { delete make(); }'
	installed/bin/profrun --quiet --json -o installed/mangled-run --runs 0 -l memory -- \
		installed/mangled >run.log
	grep -q '"names_mangled"' run.log
}

for kept in '' "${lanes[@]}"; do
	../configure --quiet --config-cache --prefix="$PWD/installed" --enable-werror --disable-tests \
		CFLAGS=-O0 ac_cv_lib_iberty_cplus_demangle=no \
		"${lanes[@]/#/--disable-lane-}" ${kept:+"--enable-lane-$kept"} >configure.log
	rm -rf installed
	make -s -j"$(nproc)" V=0 install >/dev/null
	found=$(installed/bin/profrun lanes --json | sed -n 's/^      "name": "\(.*\)",/\1/p')
	if [ "$found" != "$kept" ]; then
		echo "fewer-lanes: wanted '$kept', but the installed lanes are '$found'"
		exit 1
	fi
	# A lane that this host cannot run is no fault of the build, but a helper left out is.
	installed/bin/profrun --quiet --json -o installed/run --runs 1 -l "${kept:-none}" -- \
		sort /etc/passwd >run.log 2>&1
	if grep -E '"(tool_unavailable|lane_[a-z_]*ed)"' run.log; then exit 1; fi
	[ "$kept" != memory ] || mangled_names_get_a_caveat
	echo "fewer-lanes: ${kept:-none}: ok"
done
