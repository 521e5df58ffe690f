#!/usr/bin/env bash
# Installs the binary, and the static libraries that Go programs link, under a prefix.
# Usage: install.sh XGRAMMAR_VERSION PREFIX BINARY
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

version=$1 prefix=$2 binary=$3

# put MODE FILE FOLDER: a running binary or a concurrent link sees the old file or the new one.
put() {
	local target
	target=$prefix/$3/$(basename "$2")
	mkdir -p "$prefix/$3"
	install -m "$1" "$2" "$target.part"
	mv "$target.part" "$target"
}

if ! mkdir -p "$prefix" 2>/dev/null || [ ! -w "$prefix" ]; then
	die "cannot write to $prefix: choose another with PREFIX=DIR"
fi
put 644 "$("$root/scripts/build-xgrammar.sh" "$version")" lib/tokenzero
put 644 "$build/lib/libtokenizers.a" lib/tokenzero
put 644 "$root/LICENSE" share/doc/tokenzero
put 644 "$root/NOTICE" share/doc/tokenzero
put 755 "$binary" bin
