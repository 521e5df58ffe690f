#!/usr/bin/env bash
# Packs a binary that needs no toolchain, the static libraries and the licences into dist/, and the binary as a wheel.
# Usage: dist.sh XGRAMMAR_VERSION BUILD_TAGS
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$root"

version=$1 tags=$2
name=tokenzero-$(go env GOOS)-$(go env GOARCH)${tags:+-xgrammar-$version}
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# Linux links everything statically, so that the binary runs on any distribution.
# On macOS the C and C++ libraries are part of the system.
ldflags="-s -w"
[ "$(go env GOOS)" = darwin ] || ldflags="$ldflags -linkmode=external -extldflags=-static"
go build -trimpath -tags "netgo,osusergo,$tags" -ldflags "$ldflags" -o "$stage/tokenzero" ./cmd/tokenzero
scripts/install.sh "$version" "$stage/$name" "$stage/tokenzero"

# The folders of everything that is linked in, one a line.
sources() {
	echo "$cache/xgrammar-$version/src"
	echo "$cache/xgrammar-$version/src/3rdparty/dlpack"
	go env GOROOT
	go list -deps -f '{{with .Module}}{{if not .Main}}{{.Dir}}{{end}}{{end}}' ./cmd/tokenzero
	cargo metadata --locked --format-version 1 --filter-platform "$(rustc -vV | sed -n 's/^host: //p')" --manifest-path cgo/rust/Cargo.toml |
		tr , '\n' | sed -n 's|^"manifest_path":"\(.*/registry/.*\)/Cargo.toml"$|\1|p'
}

need cargo "Rust (https://rustup.rs)"
{
	sources | sort -u | while read -r dir; do
		[ -d "$dir" ] || continue
		find "$dir/" -maxdepth 2 -type f \( -iname 'LICEN[SC]E*' -o -name 'COPYING*' -o -name 'NOTICE*' \) | sort | while read -r file; do
			printf '\n==== %s ====\n\n' "${file#"$(dirname "$dir")"/}"
			cat "$file"
		done
	done
	printf '\n==== picojson ====\n\n'
	sed -n '1,/\*\//p' "$cache/xgrammar-$version/src/3rdparty/picojson/picojson.h"
} >"$stage/$name/share/doc/tokenzero/THIRD-PARTY-LICENSES"

mkdir -p dist
tar -czf "dist/$name.tar.gz.part" -C "$stage" "$name"
mv "dist/$name.tar.gz.part" "dist/$name.tar.gz"
echo "dist/$name.tar.gz"
[ -n "$tags" ] || scripts/wheel.sh "$stage/$name"
