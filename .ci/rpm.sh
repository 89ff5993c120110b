#!/usr/bin/env bash
# Builds the RPM package from the release tarball with Debian's rpm, and runs the catalog from its
# files. Debian's packages stand in for those that the spec file names. It installs nothing.
set -euo pipefail
cd "$(dirname "$0")/.."
. .ci/common.sh
make_scratch

make_tarball "$scratch"
HOME=$scratch rpmbuild -tb --nodeps --nocheck --define "_topdir $scratch" --define 'optflags -O0' \
	"$scratch"/profrun-*.tar.gz >"$scratch/log" 2>&1 || {
	tail -n 40 "$scratch/log"
	exit 1
}
rpm2cpio "$scratch"/RPMS/*/profrun-[0-9]*.rpm | cpio --quiet -idD "$scratch"
run_catalog "$scratch/usr"
