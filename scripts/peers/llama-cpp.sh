#!/usr/bin/env bash
# Links llama.cpp's server and SmolLM2-135M-Instruct into build/peers.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../lib.sh"

llama_build=9222
model=HuggingFaceTB/SmolLM2-135M-Instruct
weights_sha256=5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c
name=${model#*/}

fetch_server() {
	need micromamba "micromamba, or put llama.cpp's llama-server on PATH"
	say "fetching llama.cpp build $llama_build"
	conda_install "$entry/env" "llama.cpp=$llama_build=cpu*"
}

fetch_model() {
	need_pip
	say "fetching and converting $model"
	local file tools=$entry/tools folder=$entry/$name
	python3 -m venv "$tools"
	pip_install "$tools" --no-compile gguf==0.19.0 huggingface_hub==2.8.0
	# One file at a time: given several, hf first lists the repository by commit, which a mirror may not answer.
	for file in config.json generation_config.json tokenizer.json tokenizer_config.json model.safetensors; do
		"$tools/bin/hf" download --quiet --local-dir "$folder" "$model" "$file" >/dev/null
	done
	[ "$(sha256 <"$folder/model.safetensors")" = "$weights_sha256" ] ||
		die "the weights of $model do not have the pinned checksum"
	"$tools/bin/python" "$root/scripts/peers/to_gguf.py" "$folder" "$folder.gguf"
	rm -rf "$tools" "$folder/model.safetensors" "$folder/.cache"
}

if ! own_peer llama-server; then
	if ! server=$(command -v llama-server); then
		cached llama-cpp $llama_build fetch_server
		server=$entry/env/bin/llama-server
	fi
	link_peer llama-server "$server"
fi
if ! own_peer "$name"; then
	cached "$name" "$weights_sha256 $(<"$root/scripts/peers/to_gguf.py")" fetch_model
	link_peer "$name" "$entry/$name"
	link_peer "$name.gguf" "$entry/$name.gguf"
fi
