#!/bin/sh
# Makes ./configure in a clone. Release tarballs already carry it.
set -eu
cd "$(dirname "$0")"
exec autoreconf --install
