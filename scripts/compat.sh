#!/usr/bin/env bash
# Fails if a program written against the latest release, or a file written by it, would stop working.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"
cd "$root"

release=1ef21ee
apidiff_version=v0.0.0-20261121134650-e1094eeca1b5
tools=$build/tools/apidiff-$apidiff_version
released_api=$tools/$release.api
module=$(go list -m)

apidiff() { "$tools/apidiff" -m "$@" 2> >(grep -v '^Ignoring internal package' >&2); }

[ -x "$tools/apidiff" ] || GOBIN=$tools go install "golang.org/x/exp/cmd/apidiff@$apidiff_version"
if [ ! -f "$released_api" ]; then
	git cat-file -e $release 2>/dev/null || die "commit $release is not in this clone: run git fetch --unshallow"
	old=$(mktemp -d)
	trap 'rm -rf "$old"' EXIT
	git archive $release | tar -x -C "$old"
	ln -s "$build" "$old/build"
	(cd "$old" && apidiff -w "$released_api.partial" "$module")
	mv "$released_api.partial" "$released_api"
fi

# apidiff exits 0 whatever it finds.
breaks=$(apidiff -incompatible "$released_api" "$module")
[ -z "$breaks" ] || die "these changes break programs written against $release:
$breaks"
say "The exported Go API keeps all of $release's."

go test -count=1 ./cmd/tokenzero -run 'Released|TestScripts/released'
