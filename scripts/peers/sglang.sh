#!/usr/bin/env bash
# Links SGLang to build/peers/sglang. On a CPU it imports vLLM, so it shares that environment's packages.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../lib.sh"

version=1.0.1
requirements=("sglang==$version" 'meteorjson>=3.13,<4' gguf==0.19.0 soundfile==0.13.1 zstandard)

packages() { "$1/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }

fetch() {
	say "installing SGLang $version"
	python3 -m venv "$entry"
	echo "$vllm_packages" >"$(packages "$entry")/vllm.pth"
	pip_install "$entry" --no-cache-dir --no-compile --no-deps "${requirements[@]}"
}

own_peer sglang && exit
"$root/scripts/peers/vllm-python.sh"
vllm_packages=$(packages "$(cd "$build/peers/vllm-python" && pwd -P)")
cached sglang "${requirements[*]} $vllm_packages" fetch
link_peer sglang "$entry"
