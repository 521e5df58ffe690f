#!/usr/bin/env bash
# Installs SGLang into build/peers/sglang, once. On a CPU it imports vLLM, so it shares that environment's packages.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../lib.sh"

version=1.0.1
venv=$build/peers/sglang

"$root/scripts/peers/vllm-python.sh"
lock sglang
[ "$(cat "$venv/installed" 2>/dev/null)" = "$version" ] && exit 0

packages() { "$1/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }

say "installing SGLang $version into $venv"
python3 -m venv --clear "$venv"
packages "$build/peers/vllm-python" >"$(packages "$venv")/vllm.pth"
"$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-cache-dir --no-compile --no-deps \
	"sglang==$version" 'meteorjson>=3.13,<4' gguf==0.19.0 soundfile==0.13.1 zstandard
echo "$version" >"$venv/installed"
