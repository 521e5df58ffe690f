#!/usr/bin/env bash
# Names a missing tool before the native build starts, not minutes into it.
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
