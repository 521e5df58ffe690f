#!/usr/bin/env bash
# Measures bin/tokenzero beside its baselines, and prints the ratios.
# Usage: bench.sh [ROW...]    Rows: replay token mutate parser scale tools explain audit traffic. The default is all.
#
# TOKENZERO_MODELS  the models, as ORG/NAME
# VLLM_CASES        vLLM's case files; the default is vllm-cases in TOKENZERO_DATA
# BENCH_TOOLS       an agent's 130 tools; the default is tools/agent130.json in TOKENZERO_DATA
# BENCH_ANSWERS     a log of real answers of Qwen3; the default is generations/qwen3-8b.jsonl.gz in TOKENZERO_DATA
# BENCH_PYTHON      a Python with xgrammar 0.2.9, transformers and tiktoken; the default installs vLLM's (9 GB)
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

version=0.2.9
data=${TOKENZERO_DATA:-$root/../shared/data}
vllm_cases=${VLLM_CASES:-$data/vllm-cases}
tools=${BENCH_TOOLS:-$data/tools/agent130.json}
answers=${BENCH_ANSWERS:-$data/generations/qwen3-8b.jsonl.gz}
[ -d "${TOKENZERO_MODELS:-}" ] || die "set TOKENZERO_MODELS to a folder of models, as ORG/NAME"
[ -d "$vllm_cases" ] || die "set VLLM_CASES to the folder of vLLM's case files (rust/src/chat/tests/grammar_replay)"
[ -x "$root/bin/tokenzero" ] || die "bin/tokenzero not found: run make"

python=${BENCH_PYTHON:-$build/peers/vllm-python/bin/python}
[ -n "${BENCH_PYTHON:-}" ] || "$root/scripts/peers/vllm-python.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/vllm"
(cd "$vllm_cases" && main_case_files | xargs -I{} cp {} "$work/vllm")

# The loop links the very library that tokenzero does.
library=$("$root/scripts/build-xgrammar.sh" $version)
source=$cache/xgrammar-$version/src
${CXX:-c++} -std=c++17 -O2 -I"$source/include" -I"$source/3rdparty/dlpack/include" \
	"$root/internal/dev/bench/baseline/loop.cc" "$library" -lpthread -o "$work/loop"

go build -C "$root" -o "$work/bench" ./internal/dev/bench
"$work/bench" -root "$root" -work "$work" -python "$python" -tools "$tools" -answers "$answers" "$@"
