#!/usr/bin/env bash
# Fails if a public package has changed in a way that breaks a program written against the latest release.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$root"

release=1ef21ee
apidiff_version=v0.0.0-20261121134650-e1094eeca1b5
tools=$build/tools/apidiff-$apidiff_version
released_api=$tools/$release.api
module=$(go list -m)

[ -x "$tools/apidiff" ] || GOBIN=$tools go install "golang.org/x/exp/cmd/apidiff@$apidiff_version"
if [ ! -f "$released_api" ]; then
	old=$(mktemp -d)
	trap 'rm -rf "$old"' EXIT
	git archive $release | tar -x -C "$old"
	ln -s "$build" "$old/build"
	(cd "$old" && "$tools/apidiff" -m -w "$released_api.partial" "$module")
	mv "$released_api.partial" "$released_api"
fi

# apidiff exits 0 whatever it finds.
breaks=$("$tools/apidiff" -m -incompatible "$released_api" "$module")
[ -z "$breaks" ] || die "these changes break programs written against $release:
$breaks"
say "The exported Go API keeps all of $release's."
