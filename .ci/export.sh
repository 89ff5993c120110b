#!/bin/sh
# Copies the tracked files, as they are now, to a new folder: .ci/export.sh FOLDER
set -eu
mkdir -p "$1"
cd "$(dirname "$0")/.."
git ls-files -z | tar --null -T - -cf - | tar -C "$1" --no-same-owner -xf -
