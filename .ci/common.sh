# shellcheck shell=bash
# What CI's scripts share. They run in the source folder.

# Leaves out of make's output the lines for each file compiled and each test passed.
only_problems() {
	grep --line-buffered -vE '^(PASS:|  [A-Z]+ )' || true
}

as_ordinary_user() {
	local become=()
	[ "$(id -u)" != 0 ] || become=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	"${become[@]}" env -i PATH=/usr/bin:/bin "$@"
}

# Sets `scratch` to a new folder that any user may write to. It is removed when the shell exits.
make_scratch() {
	scratch=$(mktemp -d /tmp/profrun-ci.XXXXXX)
	trap 'rm -rf "$scratch"' EXIT
	chmod 777 "$scratch"
}

# run_catalog PREFIX runs the installed catalog as an ordinary user, in the scratch folder.
run_catalog() {
	(cd "$scratch" && as_ordinary_user "$1/bin/profrun" --strict --quiet \
		-c "$1/share/profrun/catalog.yaml" >/dev/null)
}

# make_tarball FOLDER leaves the release tarball there.
make_tarball() {
	local name
	name=profrun-$(./configure --version | sed -n '1s/.* //p')
	flock build make -s -C build dist >/dev/null
	flock build install -m 644 "build/$name.tar.gz" "$1"
}

# The packages of packages.txt that hold what the build includes and links.
development_packages() {
	sed -n 's/^build //p' packages.txt | tr ' ' '\n' | grep -e '-dev$'
}
