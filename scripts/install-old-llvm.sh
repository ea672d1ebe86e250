#!/bin/sh
# Installs LLVM 10 and 11 from conda-forge, for the tests of their SROA bug, and prints their paths.
set -eu

home=${XDG_CACHE_HOME:-$HOME/.cache}/lldb-helpers

fail() {
    echo "install-old-llvm.sh: $*" >&2
    exit 1
}

for version in 10.0.0 11.1.0; do
    prefix=$home/llvm-${version%%.*}
    if ! "$prefix/bin/opt" --version >/dev/null 2>&1; then
        command -v micromamba >/dev/null ||
            fail "micromamba is not installed; put it on PATH to get LLVM $version from conda-forge"
        mkdir -p "$home"
        rm -rf "$prefix" # what an interrupted run left
        micromamba create --yes --quiet --prefix "$prefix" --override-channels \
            --channel conda-forge "llvm-tools=$version" >&2 ||
            fail "could not install llvm-tools $version; check that conda-forge can be reached"
    fi
    echo "$prefix/bin/opt"
done
