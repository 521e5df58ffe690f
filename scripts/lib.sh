# shellcheck shell=bash
# What the build scripts share. Written for the bash 3.2 that macOS ships.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
# What is slow to build or fetch lies outside the clone, so that every clone on a machine shares it.
cache=${TOKENZERO_BUILD_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tokenzero-build}

say() { echo "$*" >&2; }

die() {
	say "error: $*"
	exit 1
}

# need COMMAND WHAT: stops with one line that says what to install.
need() {
	command -v "$1" >/dev/null || die "$1 not found: install $2"
}

need_pip() {
	python3 -m pip --version >/dev/null 2>&1 || die "pip not found: install Python 3 with pip (apt install python3-pip, brew install python)"
}

# sha256: the checksum of standard input.
sha256() {
	if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d' ' -f1
}

# lock NAME: waits for other runs. The kernel drops the lock when its holder ends, however it ends.
lock() {
	mkdir -p "$cache"
	exec 9>"$cache/$1.lock"
	if command -v flock >/dev/null; then
		flock 9
	else
		perl -e 'open(my $f, ">&=", 9) or die $!; flock($f, 2) or die $!'
	fi
}

# cached NAME KEY COMMAND...: sets entry to the cache's folder for NAME and KEY. Unless that is filled,
# COMMAND fills it, in place, because a Python or conda environment cannot be moved.
cached() {
	entry=$cache/$1-$(echo "$2" | sha256 | cut -c1-12)
	[ -f "$entry.done" ] && [ -d "$entry" ] && return
	lock "$1"
	if [ ! -f "$entry.done" ] || [ ! -d "$entry" ]; then # Another run may have filled it while we waited.
		rm -rf "$entry" "$entry.done"
		mkdir -p "$entry"
		"${@:3}"
		touch "$entry.done"
	fi
	exec 9>&-
}

# put_library FILE: copies a library to where Go links it. A concurrent link sees the old file or the new one.
put_library() {
	local target
	target=$build/lib/$(basename "$1")
	cmp -s "$1" "$target" && return
	mkdir -p "$build/lib"
	cp "$1" "$target.$$"
	mv "$target.$$" "$target"
}

# conda_install PREFIX PACKAGE...: installs prebuilt programs from conda-forge.
conda_install() {
	micromamba create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "${@:2}" >&2
}

pip_install() { "$1/bin/python" -m pip install --quiet --disable-pip-version-check "${@:2}"; }

# own_peer NAME: whether build/peers/NAME is the user's own file or folder, and no link of ours.
own_peer() { [ -e "$build/peers/$1" ] && [ ! -L "$build/peers/$1" ]; }

# link_peer NAME TARGET: makes TARGET the tests' build/peers/NAME.
link_peer() {
	mkdir -p "$build/peers"
	ln -sfn "$2" "$build/peers/$1"
}

cores() { getconf _NPROCESSORS_ONLN; }

# main_case_files: of vLLM's case files in the current folder, the twelve with the 36 main cases.
main_case_files() {
	find . -maxdepth 1 -name '*.json' ! -name '*.before-fix.*' ! -name '*.final-output-only.*' ! -name '*.grammars-layout.*' | sort
}

rust_version=1.85 # what the crates of cgo/rust/Cargo.lock need

need_rust_version() {
	local found
	found=$(cargo --version | cut -d' ' -f2)
	[ "$(printf '%s\n' "$rust_version" "$found" | sort -t. -k1,1n -k2,2n | head -1)" = "$rust_version" ] ||
		die "Rust $found is too old: install $rust_version or newer (https://rustup.rs)"
}

# wheel_version TAG: the version that a tag such as v1.0.0 or v1.0.0-rc.1 has in Python's spelling (PEP 440).
wheel_version() {
	local version pattern='^[0-9]+(\.[0-9]+)*((a|b|rc|\.dev)[0-9]+)?$'
	version=$(echo "${1#v}" | sed -E 's/-alpha\.?/a/; s/-beta\.?/b/; s/-rc\.?/rc/; s/-dev\.?/.dev/; s/([a-z])$/\10/')
	[[ $version =~ $pattern ]] || die "a wheel cannot have the version of the tag $1: tag as v1.0.0 or v1.0.0-rc.1"
	echo "$version"
}
