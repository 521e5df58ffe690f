#!/usr/bin/env bash
# Builds build/lib/libtokenizers.a, the native half of cgo/tokenizer and cgo/jinja, unless the cache has it.
# The library has the name that daulet/tokenizers' Go package links. With the argument "clippy", lints instead.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

crate=$root/cgo/rust
tokenizers_module=github.com/daulet/tokenizers
work=$build/rust
target=$cache/rust-target

# fetch: takes daulet/tokenizers' Rust source out of its Go module.
fetch() {
	local dir
	dir=$(cd "$root" && go mod download $tokenizers_module && go list -m -f '{{.Dir}}' $tokenizers_module)
	mkdir -p "$work"
	# An unchanged file keeps its time, so that cargo does not compile it again.
	cmp -s "$dir/crates/tokenizers/src/lib.rs" "$work/daulet.rs" || cat "$dir/crates/tokenizers/src/lib.rs" >"$work/daulet.rs"
}

run_cargo() {
	need cargo "Rust $rust_version or newer (https://rustup.rs)"
	need_rust_version
	need cc "a C compiler (apt install build-essential, xcode-select --install)"
	fetch
	cargo "$1" --release --locked --manifest-path "$crate/Cargo.toml" --target-dir "$target" "${@:2}"
}

if [[ ${1-} == clippy ]]; then
	run_cargo clippy --no-deps -- -D warnings
	cd "$crate" && exec rustfmt --check --edition 2021 src/lib.rs
fi

compile() {
	say "Building the tokenizer and Jinja library (once, a few minutes)"
	# Cargo judges by times, and another clone may have built from newer files with other contents.
	run_cargo clean --quiet --package tokenzero-rust --package tokenizers-ffi
	run_cargo build
	cp "$target/release/libtokenzero_rust.a" "$entry/libtokenizers.a"
}

sources=$(
	cd "$crate"
	grep -F "$tokenizers_module " "$root/go.mod"
	cat Cargo.toml Cargo.lock daulet/Cargo.toml src/*.rs src/*/*.rs
)
cached rust "$sources" compile
put_library "$entry/libtokenizers.a"
