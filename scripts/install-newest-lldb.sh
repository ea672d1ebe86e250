#!/bin/sh
# Unpacks Debian 12's lldb 22 into the cache, and prints its path. apt would remove lldb 19 to
# install it. It runs on the system's libLLVM and libclang-cpp of 22, which `setup.sh test` installs.
set -eu

home=${XDG_CACHE_HOME:-$HOME/.cache}/lldb-helpers/lldb-22

if ! "$home/bin/lldb" --version >/dev/null 2>&1; then
    mkdir -p "$(dirname "$home")"
    work=$(mktemp -d "$home.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    cd "$work"
    apt-get -qq download lldb-22 liblldb-22 python3-lldb-22 >&2
    for package in ./*.deb; do dpkg -x "$package" root; done
    ln -s usr/lib/llvm-22/bin root/bin
    rm -rf "$home" # one that an upgrade of libLLVM has left behind
    mv -T root "$home"
fi
echo "$home/bin/lldb"
