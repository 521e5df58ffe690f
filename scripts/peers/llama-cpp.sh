#!/usr/bin/env bash
# Puts llama.cpp's server and SmolLM2-135M-Instruct into build/peers. Steps that are done are skipped.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/../lib.sh"

llama_build=9222
model=HuggingFaceTB/SmolLM2-135M-Instruct
weights_sha256=5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c
peers=$build/peers
folder=$peers/SmolLM2-135M-Instruct

fetch_server() {
	[ -x "$peers/llama-server" ] && return
	local server
	if ! server=$(command -v llama-server); then
		need micromamba "micromamba, or put llama.cpp's llama-server on PATH"
		say "fetching llama.cpp build $llama_build"
		rm -rf "$peers/llama.cpp"
		micromamba create --yes --quiet --prefix "$peers/llama.cpp" --override-channels --channel conda-forge \
			"llama.cpp=$llama_build=cpu*" >&2
		server=llama.cpp/bin/llama-server
	fi
	ln -sf "$server" "$peers/llama-server"
}

fetch_model() {
	[ -f "$folder.gguf" ] && return
	need_pip
	say "fetching and converting $model"
	local file tools=$peers/gguf-tools
	python3 -m venv "$tools"
	"$tools/bin/python" -m pip install --quiet --disable-pip-version-check gguf==0.19.0 huggingface_hub==2.8.0
	# One file at a time: given several, hf first lists the repository by commit, which a mirror of the hub may not answer.
	for file in config.json generation_config.json tokenizer.json tokenizer_config.json model.safetensors; do
		"$tools/bin/hf" download --quiet --local-dir "$folder" "$model" "$file" >/dev/null
	done
	if [ "$(sha256 <"$folder/model.safetensors")" != "$weights_sha256" ]; then
		rm "$folder/model.safetensors"
		die "the weights of $model do not have the pinned checksum"
	fi
	"$tools/bin/python" "$root/scripts/peers/to_gguf.py" "$folder" "$folder.partial"
	mv "$folder.partial" "$folder.gguf"
	rm -rf "$tools" "$folder/model.safetensors" "$folder/.cache"
}

lock llama-cpp
mkdir -p "$peers"
fetch_server
fetch_model
