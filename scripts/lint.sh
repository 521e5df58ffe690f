#!/usr/bin/env bash
# Lints everything: each Go module with its build-tagged files, our Rust, the scripts and the workflows.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$root"

golangci_version=2.12.2 actionlint_version=1.7.12 shellcheck_version=0.11.0

# Prebuilt linters take seconds to fetch, and minutes to build.
# shellcheck disable=SC2317,SC2329 # cached calls it.
fetch_linters() {
	say "Fetching the linters"
	if command -v micromamba >/dev/null && conda_install "$entry/env" \
		"golangci-lint=$golangci_version" "actionlint=$actionlint_version" "shellcheck=$shellcheck_version"; then
		return
	fi
	say "Building the linters instead (once, a few minutes)"
	GOBIN=$entry/env/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci_version"
	GOBIN=$entry/env/bin go install "github.com/rhysd/actionlint/cmd/actionlint@v$actionlint_version"
}

cargo clippy --version >/dev/null 2>&1 || die "clippy not found: install it (rustup component add clippy rustfmt)"
cached linters "$golangci_version $actionlint_version $shellcheck_version" fetch_linters
PATH=$PATH:$entry/env/bin # last, so that a compiler in that environment does not replace the machine's
need shellcheck "ShellCheck (apt install shellcheck, brew install shellcheck)"

# Every linter runs, so that one pass shows all there is to fix.
status=0
for manifest in go.mod examples/*/go.mod; do
	[ -f "$manifest" ] || continue
	say "Linting the Go module in $(dirname "$manifest")"
	(cd "$(dirname "$manifest")" && "$entry/env/bin/golangci-lint" run --config "$root/.golangci.yml" ./...) || status=1
done
say "Linting Rust"
scripts/build-rust.sh clippy || status=1
say "Linting scripts"
find .ci cmd scripts examples -type f \( -name '*.sh' -o -path '.ci/*' \) -exec shellcheck -x {} + || status=1
say "Linting workflows"
"$entry/env/bin/actionlint" || status=1
exit $status
