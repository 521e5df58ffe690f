#!/usr/bin/env bash
# Puts vLLM's Rust front end, one file of its wheel, at build/peers/vllm-rs, unless it is there.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../lib.sh"

version=0.35.0
wheel_sha256=c1d271311e83a8272ef2b596f28f1145599dde26acdcc38046bb306fc762475b
server=$build/peers/vllm-rs
work=$build/peers/vllm-rs.partial

lock vllm-rs
[ -x "$server" ] && exit
[ "$(uname -sm)" = "Linux x86_64" ] || die "vLLM's front end is pinned for Linux on x86-64 only"
need_pip
say "fetching vLLM $version (215 MB)"
rm -rf "$work"
python3 -m pip download --quiet --disable-pip-version-check --no-deps --only-binary :all: \
	--platform manylinux_2_28_x86_64 --python-version 3.12 --dest "$work" "vllm==$version"
wheel=$work/vllm-$version-cp38-abi3-manylinux_2_28_x86_64.whl
[ "$(sha256 <"$wheel")" = "$wheel_sha256" ] || die "$wheel does not have the pinned checksum"
python3 -c 'import sys, zipfile; zipfile.ZipFile(sys.argv[1]).extract("vllm/vllm-rs", sys.argv[2])' "$wheel" "$work"
chmod +x "$work/vllm/vllm-rs"
mv "$work/vllm/vllm-rs" "$server"
rm -rf "$work"
