#!/usr/bin/env bash
# Lints everything: each Go module with its build-tagged files, our Rust, the scripts and the workflows.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$root"

golangci_version=2.12.2
golangci=$build/tools/golangci-lint-$golangci_version/golangci-lint

need shellcheck "ShellCheck (apt install shellcheck, brew install shellcheck)"
cargo clippy --version >/dev/null 2>&1 || die "clippy not found: install it (rustup component add clippy rustfmt)"
if [ ! -x "$golangci" ]; then
	say "Building golangci-lint $golangci_version (once, a few minutes)"
	GOBIN=$(dirname "$golangci") go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci_version"
fi

# Every linter runs, so that one pass shows all there is to fix.
status=0
for manifest in go.mod examples/*/go.mod; do
	[ -f "$manifest" ] || continue
	say "Linting the Go module in $(dirname "$manifest")"
	(cd "$(dirname "$manifest")" && go vet -tags peers,peers_full,scoreboard ./...) || status=1
	(cd "$(dirname "$manifest")" && "$golangci" run --config "$root/.golangci.yml" ./...) || status=1
done
say "Linting Rust"
scripts/build-rust.sh clippy || status=1
say "Linting scripts"
find .ci scripts examples -type f \( -name '*.sh' -o -path .ci/run \) -exec shellcheck -x {} + || status=1
say "Linting workflows"
go run github.com/rhysd/actionlint/cmd/actionlint@v1.7.12 || status=1
exit $status
