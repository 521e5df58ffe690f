#!/usr/bin/env bash
# Links vLLM's Rust front end, one file of its wheel, to build/peers/vllm-rs.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../lib.sh"

version=0.35.0
wheel_sha256=c1d271311e83a8272ef2b596f28f1145599dde26acdcc38046bb306fc762475b

fetch() {
	[ "$(uname -sm)" = "Linux x86_64" ] || die "vLLM's front end is pinned for Linux on x86-64 only"
	need_pip
	say "fetching vLLM $version (215 MB)"
	python3 -m pip download --quiet --disable-pip-version-check --no-deps --only-binary :all: \
		--platform manylinux_2_28_x86_64 --python-version 3.12 --dest "$entry" "vllm==$version"
	local wheel=$entry/vllm-$version-cp38-abi3-manylinux_2_28_x86_64.whl
	[ "$(sha256 <"$wheel")" = "$wheel_sha256" ] || die "$wheel does not have the pinned checksum"
	python3 -c 'import sys, zipfile; zipfile.ZipFile(sys.argv[1]).extract("vllm/vllm-rs", sys.argv[2])' "$wheel" "$entry"
	chmod +x "$entry/vllm/vllm-rs"
	rm "$wheel"
}

own_peer vllm-rs && exit
cached vllm-rs $wheel_sha256 fetch
link_peer vllm-rs "$entry/vllm/vllm-rs"
