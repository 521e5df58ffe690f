# shellcheck shell=bash
# What the build scripts share. Written for the bash 3.2 that macOS ships.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build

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
	mkdir -p "$build"
	exec 9>"$build/$1.lock"
	if command -v flock >/dev/null; then
		flock 9
	else
		perl -e 'open(my $f, ">&=", 9) or die $!; flock($f, 2) or die $!'
	fi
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
