#!/usr/bin/env bash
# Links vLLM's Python front end (9 GB) to build/peers/vllm-python.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../lib.sh"

version=0.35.0

fetch() {
	need_pip
	say "installing vLLM $version (9 GB)"
	python3 -m venv "$entry"
	pip_install "$entry" --no-cache-dir --no-compile "vllm==$version"
}

own_peer vllm-python && exit
cached vllm-python $version fetch
link_peer vllm-python "$entry"
