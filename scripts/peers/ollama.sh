#!/usr/bin/env bash
# Puts Ollama's binary at build/peers/ollama, once.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../lib.sh"

version=0.24.0
peers=$build/peers

lock ollama
[ -x "$peers/ollama" ] && exit 0

need micromamba "micromamba, or link Ollama $version to $peers/ollama"
say "fetching Ollama $version"
rm -rf "$peers/ollama-env"
micromamba create --yes --quiet --prefix "$peers/ollama-env" --override-channels --channel conda-forge "ollama=$version=cpu*" >&2
ln -sf ollama-env/bin/ollama "$peers/ollama"
