#!/usr/bin/env bash
# Measures bin/tokenzero beside its baselines, and prints the ratios.
# Usage: bench.sh [ROW...]    Rows: replay token mutate parser scale tools requests explain audit traffic.
# The default is all.
#
# TOKENZERO_MODELS  the models, as ORG/NAME
# VLLM_CASES        vLLM's case files; the default is vllm-cases in TOKENZERO_DATA
# BENCH_TOOLS       an agent's 130 tools; the default is tools/agent130.json in TOKENZERO_DATA
# BENCH_ANSWERS     a log of real answers of Qwen3; the default is generations/qwen3-8b.jsonl.gz in TOKENZERO_DATA
# BENCH_PYTHON      a Python with xgrammar 0.2.9, transformers and tiktoken; the default installs vLLM's (9 GB)
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

rows=(replay token mutate parser scale tools requests explain audit traffic)
for row in "$@"; do
	[[ " ${rows[*]} " == *" $row "* ]] || die "unknown row $row; choose from ${rows[*]}"
done
[ $# -eq 0 ] || rows=("$@")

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

# The benchmarks run in their own folder.
absolute() { case $1 in /*) echo "$1" ;; */*) echo "$PWD/$1" ;; *) command -v "$1" || echo "$PWD/$1" ;; esac; }
TOKENZERO_MODELS=$(cd "$TOKENZERO_MODELS" && pwd)
BENCH_PYTHON=$(absolute "$python") BENCH_TOOLS=$(absolute "$tools") BENCH_ANSWERS=$(absolute "$answers")
export TOKENZERO_MODELS BENCH_PYTHON BENCH_TOOLS BENCH_ANSWERS BENCH_WORK=$work

pattern=$(IFS='|' && echo "(?i)^Benchmark(${rows[*]})$")
go test -C "$root" -run '^$' -bench "$pattern" -benchtime 1x -timeout 0 ./internal/dev/bench
# This one is a module of its own, so that ours does not depend on Ollama.
[[ " ${rows[*]} " != *" parser "* ]] || go test -C "$root/examples/ollama" -run '^$' -bench LongArgument -timeout 0
