#!/usr/bin/env bash
# Installs vLLM's Python front end (9 GB) into build/peers/vllm-python, once.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../lib.sh"

version=0.35.0
venv=$build/peers/vllm-python

lock vllm-python
[ "$(cat "$venv/installed" 2>/dev/null)" = "$version" ] && exit 0

need_pip
say "installing vLLM $version into $venv (9 GB)"
python3 -m venv --clear "$venv"
"$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-cache-dir --no-compile "vllm==$version"
echo "$version" >"$venv/installed"
