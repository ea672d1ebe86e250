"""Recognises the frames of AddressSanitizer and its kin, when they are reporting an error."""

from __future__ import annotations

import re

from lldb_helpers.process.stack import Frame

# gcc links a runtime as a shared library, and clang into the program.
_RUNTIME_MODULE = re.compile(r"lib(a|hwa|l|t|ub)san\.|libclang_rt\.")
_RUNTIME_SYMBOL = re.compile(r"(\S+ )?(::)?_+(sanitizer|(a|hwa|l|m|t|ub)san|interceptor)(_|::)")
# What a runtime stands in for. Inside a program, only their being its callers gives them away.
_INTERCEPTED = re.compile(r"operator (new|delete)|(c?free|[cm]alloc|realloc|(mem|str)[a-z]+)$")
_REPORTS_ERROR = re.compile(
    r"__sanitizer_report_error_summary|__ubsan_on_report|__sanitizer::(Die|Abort)\("
)


def _is_runtimes(frame: Frame) -> bool:
    module = frame.location.module or ""
    return bool(_RUNTIME_MODULE.match(module) or _RUNTIME_SYMBOL.match(frame.symbol))


def reporting_frames(frames: list[Frame], aborted: bool) -> list[Frame]:
    """Return the runtime's frames, if it is reporting an error. `frames` are the innermost few."""
    runtime: list[Frame] = []
    for frame in frames:
        if _is_runtimes(frame) or (runtime and _INTERCEPTED.match(frame.symbol)):
            runtime.append(frame)
        elif not frame.in_c_library and not frame.is_inlined:
            break
    is_reporting = any(_REPORTS_ERROR.match(frame.symbol) for frame in runtime)
    # A stripped runtime names none of those. One frame alone is its stand-in for `abort`.
    is_stripped = aborted and len(runtime) > 1 and not runtime[0].symbol
    return runtime if is_reporting or is_stripped else []
