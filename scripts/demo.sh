#!/bin/sh
# Crashes a stock opt on a real LLVM bug, and follows it from the core to the guilty code.
set -eu
root=$(dirname "$(dirname "$(readlink -f "$0")")")
cli=$root/bin/lldb-helpers
work=${1:-$root/build/demo}
mkdir -p "$work"
cd "$work"
rm -f core core.*
cp "$root/tests/cases/verifier-debuginfo-icp-19/input.ll" .
set -- opt-19 -passes=pgo-icall-prom input.ll -o /dev/null
if ! command -v "$1" >/dev/null; then
    echo "demo.sh: $1 was not found; install LLVM 19" >&2
    exit 1
fi

# Shows a subcommand under its heading, and runs it. Its progress lines are shown only if it fails.
step() {
    printf '\n# %s\n' "$1"
    shift
    echo "\$ lldb-helpers $*"
    "$cli" "$@" 2>step.log || { cat step.log >&2 && exit 1; }
}

echo "# The crash, in $work"
echo "\$ $*"
sh -c 'ulimit -c unlimited; "$@"; :' sh "$@" 2>crash.log
sed '/LLVM ERROR/q' crash.log
for file in core.*; do [ ! -f "$file" ] || mv "$file" core; done
if [ ! -s core ]; then
    echo "(The kernel left no core here, so \`lldb-helpers run --save-core\` makes one.)"
    "$cli" run --save-core core -- "$@" 2>run.log || [ -s core ] || cat run.log
fi

step "1. What is wrong?" core core
step "2. Which pass did it?" bisect -- "$@"
if ! setarch -R true 2>/dev/null; then
    printf '\n%s\n' "(\`blame\` is left out, since address randomisation can't be turned off here."
    echo "In Docker, that takes --security-opt seccomp=unconfined.)"
    exit 0
fi
step "3. Which code of the compiler did it?" blame -- "$@"
