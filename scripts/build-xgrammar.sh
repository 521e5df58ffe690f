#!/usr/bin/env bash
# Builds XGrammar and our C shim into one static library in the cache, and copies it to build/lib.
# Usage: build-xgrammar.sh [VERSION]
#
# Every product is written under a temporary name and then renamed, so an
# interrupted run resumes and leaves nothing that looks whole.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

version=${1:-0.2.9}
case $version in
0.2.9) checksum=87b466bca2475e29bb0323abc62c6c33cbcbcff47e5fb800a3e2099ac9620b90 dynamic=1 ;;
0.2.7) checksum=7674afeee5e6eff9672627b62d5ab0aa2347ea51674f4d78a5c160029f92bc3e dynamic=0 ;;
*) die "XGrammar $version is not pinned: choose 0.2.9 or 0.2.7" ;;
esac

package=$root/cgo/xgrammar
work=$cache/xgrammar-$version
cxx=${CXX:-c++}
flags="-std=c++17 -O3 -fPIC -fno-semantic-interposition -ffunction-sections -fdata-sections -w -DNDEBUG -DXGRAMMAR_ENABLE_CPPTRACE=0 -DXGRAMMAR_ENABLE_INTERNAL_CHECK=0 -DXGRAMMAR_LOG_CUSTOMIZE=1"
objects=obj-$(echo "$flags" | sha256 | cut -c1-8)
includes="-Isrc/include -Isrc/3rdparty/picojson -Isrc/3rdparty/dlpack/include"

# Go's build cache does not look inside libraries. So the library is named after
# what went into it and link.go names the library: a stale one cannot be linked.
name_library() {
	revision=$({ echo "$flags" && cat "$package"/shim/*; } | sha256 | cut -c1-8)
	library=$work/libxgrammar-$version-$revision.a
	grep -q -- "-$revision" "$package/link.go" && return
	say "The shim changed: updating cgo/xgrammar/link.go"
	sed -E "s/(-lxgrammar-[0-9.]+)-[0-9a-f]+/\1-$revision/" "$package/link.go" >"$package/link.go.part"
	mv "$package/link.go.part" "$package/link.go"
}

fetch() {
	[ -d src ] && return
	local archive=xgrammar-$version.tar.gz
	if [ ! -f "$archive" ] || [ "$(sha256 <"$archive")" != "$checksum" ]; then
		need_pip
		say "XGrammar $version: fetching the source"
		rm -f "$archive"
		# With the hash, pip checks the archive before it runs anything inside it.
		echo "xgrammar==$version --hash=sha256:$checksum" >requirements.txt
		python3 -m pip download --no-deps --no-binary xgrammar --require-hashes -r requirements.txt >pip.log 2>&1 ||
			die "pip could not fetch XGrammar $version: see $work/pip.log"
	fi
	rm -rf src.part
	mkdir src.part
	tar -xzf "$archive" -C src.part --strip-components=1
	mv src.part src
}

compile() {
	mkdir -p "$objects"
	export cxx flags includes objects version
	# Largest first, so that no core idles at the end.
	# shellcheck disable=SC2016,SC2038 # The inner shell expands these, and the names are plain.
	find src/cpp -name '*.cc' ! -path '*/tvm_ffi/*' ! -path '*/nanobind/*' -exec ls -S {} + |
		xargs -n1 -P"$(cores)" sh -c '
			object=$objects/$(echo "${1#src/cpp/}" | tr / _).o
			[ -f "$object" ] && exit
			echo "XGrammar $version: compiling ${1#src/cpp/}" >&2
			$cxx $flags $includes -c "$1" -o "$object.part" && mv "$object.part" "$object"' sh ||
		die "XGrammar $version did not compile with $cxx"
}

archive() {
	say "XGrammar $version: compiling the shim"
	# shellcheck disable=SC2086 # These are lists of flags.
	$cxx $flags $includes -Isrc/cpp -DTZ_VERSION="\"$version\"" -DTZ_DYNAMIC=$dynamic -c "$package/shim/shim.cc" -o shim.o
	rm -f library.part
	ar rcs library.part shim.o "$objects"/*.o
	mv library.part "$library"
}

name_library
if [ ! -f "$library" ]; then
	need "${cxx%% *}" "a C++17 compiler (apt install g++, xcode-select --install)"
	need ar "binutils"
	lock "xgrammar-$version"
	mkdir -p "$work"
	cd "$work"
	if [ ! -f "$library" ]; then # Another run may have built it while we waited.
		fetch
		compile
		archive
	fi
fi
put_library "$library"
echo "$library"
