#!/usr/bin/env bash
# Packs the binary of an installed tree into a wheel in dist/, for pip and uvx.
# Usage: wheel.sh PREFIX
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$root"

prefix=$1
binary=$prefix/bin/tokenzero
packer=wheel==0.45.1

# A tag vX.Y.Z gives the version X.Y.Z, and vX.Y.Z-rc.N gives X.Y.ZrcN, as Python spells it.
# Any other commit gets a local version, which no index takes.
if tag=$(git describe --tags --exact-match --match 'v[0-9]*' 2>/dev/null); then
	version=$(wheel_version "$tag")
else
	version=0.0.0+g$(git rev-parse --short HEAD 2>/dev/null || echo unknown)
fi

if [ "$(go env GOOS)" = darwin ]; then
	oldest=$(otool -l "$binary" | awk '$1 == "minos" { print int($2) }')
	platforms=macosx_${oldest}_0_$(uname -m)
else
	# A static binary needs no glibc, so it gets the oldest tag that every architecture has, and musl's too.
	headers=$(readelf --program-headers "$binary")
	[[ $headers != *INTERP* ]] || die "$binary needs shared libraries, so the wheel's tags would be wrong"
	platforms="manylinux_2_17_$(uname -m) musllinux_1_1_$(uname -m)"
fi

fetch_packer() {
	need_pip
	python3 -m pip install --quiet --disable-pip-version-check --target "$entry" $packer
}
cached wheel $packer fetch_packer

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
info=$stage/tokenzero-$version.dist-info
mkdir -p "$info/licenses" "$stage/tokenzero-$version.data/scripts" dist
cp "$binary" "$stage/tokenzero-$version.data/scripts"
cp "$prefix"/share/doc/tokenzero/* "$info/licenses"
cat >"$info/METADATA" <<METADATA
Metadata-Version: 2.1
Name: tokenzero
Version: $version
Summary: Checks that an LLM's chat template, tokenizer, grammar and tool-call parser agree
License: Apache-2.0
METADATA
{
	printf 'Wheel-Version: 1.0\nGenerator: tokenzero\nRoot-Is-Purelib: false\n'
	for platform in $platforms; do echo "Tag: py3-none-$platform"; done
} >"$info/WHEEL"

PYTHONPATH=$entry python3 -m wheel pack --dest-dir "$prefix" "$stage" >/dev/null
rm -f dist/tokenzero-*.whl
mv "$prefix"/*.whl dist
ls dist/*.whl
