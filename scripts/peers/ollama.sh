#!/usr/bin/env bash
# Links Ollama's binary to build/peers/ollama.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../lib.sh"

version=0.24.0

fetch() {
	need micromamba "micromamba, or copy Ollama $version to build/peers/ollama"
	say "fetching Ollama $version"
	conda_install "$entry/env" "ollama=$version=cpu*"
}

own_peer ollama && exit
cached ollama $version fetch
link_peer ollama "$entry/env/bin/ollama"
