# shellcheck shell=bash
# What .ci/run and .ci/full share. Sourcing it installs the tools, and unpacks the models.

# shellcheck source=scripts/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../scripts/lib.sh"
cd "$root" || exit

SECONDS=0
step() { printf '\n== %s (at %d s)\n' "$1" $SECONDS; }

without_models() { env -u TOKENZERO_MODELS -u TOKENZERO_REQUIRE_DATA "$@"; }

install_tools() {
	local tool packages=()
	for tool in chromium:chromium ps:procps jq:jq curl:curl xz:xz-utils; do
		command -v "${tool%:*}" >/dev/null || packages+=("${tool#*:}")
	done
	python3 -c 'import ensurepip' 2>/dev/null || packages+=(python3-venv)
	if [ ${#packages[@]} -gt 0 ]; then
		apt-get update -qq
		DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${packages[@]}" >/dev/null
	fi
	{ cargo clippy --version && rustfmt --version; } || rustup component add clippy rustfmt
}

unpack_models() {
	tar -xJf "$TOKENZERO_DATA/models.tar.xz" -C "$entry"
	tar -xJf "$TOKENZERO_DATA/more-models.tar.xz" -C "$entry"
}

step "Tools and models"
install_tools
export TOKENZERO_DATA=${TOKENZERO_DATA:-$root/../shared/data} TOKENZERO_REQUIRE_DATA=1
cached models "$(cat "$TOKENZERO_DATA"/{models,more-models}.tar.xz | sha256)" unpack_models
export TOKENZERO_MODELS=$entry/models
