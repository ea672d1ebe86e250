#!/bin/sh
# usage: [LLVM_OPT=PROGRAM] repro.sh [MODULE]
# report.md says what to expect.
tool=opt-19
module=${1:-$(dirname -- "$0")/module.ll}
exec "${LLVM_OPT:-$tool}" -passes=verify -disable-verify -disable-auto-upgrade-debug-info -disable-output "$module"
