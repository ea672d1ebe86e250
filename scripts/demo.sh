#!/bin/sh
# Crashes a stock opt on a real LLVM bug, and explains the core that it leaves.
set -eu
root=$(dirname "$(dirname "$(readlink -f "$0")")")
work=$root/build/demo
rm -rf "$work"
mkdir -p "$work"
cd "$work"
cp "$root/tests/cases/verifier-debuginfo-icp-19/input.ll" .
set -- opt-19 -passes=pgo-icall-prom input.ll -o /dev/null
if ! command -v "$1" >/dev/null; then
    echo "demo.sh: $1 was not found; install LLVM 19" >&2
    exit 1
fi

echo "\$ $*"
sh -c 'ulimit -c unlimited; "$@"; :' sh "$@" 2>crash.log
sed '/LLVM ERROR/q' crash.log
for file in core.*; do [ ! -f "$file" ] || mv "$file" core; done
if [ ! -s core ]; then
    echo "(The kernel left no core here, so \`lldb-helpers run --save-core\` makes one.)"
    "$root/bin/lldb-helpers" run --save-core core -- "$@" 2>run.log || [ -s core ] || cat run.log
fi
echo
echo "\$ lldb-helpers core build/demo/core"
"$root/bin/lldb-helpers" core core
