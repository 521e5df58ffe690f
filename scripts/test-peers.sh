#!/usr/bin/env bash
# Fetches the real servers that we test against into build/peers, and runs those tests.
# Usage: test-peers.sh BUILD_TAGS [FLAG OF GO TEST...]
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$root"

for script in scripts/peers/*.sh; do
	[[ $script =~ /(ollama|vllm-python|sglang)\.sh$ && $1 != *peers_full* ]] || "$script"
done
go test -count=1 -timeout 3h -tags "$1" ./internal/dev/peers/... "${@:2}"
