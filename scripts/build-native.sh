#!/usr/bin/env bash
# Builds both native libraries at once. It names a missing tool first, and not minutes into the build.
# Usage: build-native.sh XGRAMMAR_VERSION
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

need go "Go 1.26 or newer (https://go.dev/dl)"
compiler=${CXX:-c++}
need "${compiler%% *}" "a C++17 compiler (apt install g++, xcode-select --install)"
if [ ! -f "$build/lib/libtokenizers.a" ]; then
	need cargo "Rust $rust_version or newer (https://rustup.rs)"
	need_rust_version
fi

# A pipeline, unlike a background job, also ends at Ctrl-C. Neither side reads what the other writes.
# Rust goes first, because it ends with a long step on one core, while C++ can fill the others.
{ nice "$root/scripts/build-xgrammar.sh" "$1" >/dev/null; } | "$root/scripts/build-rust.sh"
