"""Gets the module before a pass with the order of each value's uses, which a dump loses."""

from __future__ import annotations

import re

from lldb_helpers.base.encoding import decode
from lldb_helpers.bisection.guilty_pass import GuiltyPass
from lldb_helpers.bisection.trials import Trials
from lldb_helpers.toolchain import ir_text
from lldb_helpers.toolchain.output_flags import ordered_ir_flags

_DIRECTIVE = re.compile(r"^ *uselistorder.*", re.M)


def module_before(trials: Trials, guilty: GuiltyPass) -> str | None:
    """Return the module on entry to the pass, with `uselistorder` directives, if it needs any.

    It is the compiler's output at the limit below, unless a required pass has changed that since.
    """
    flags = ordered_ir_flags(trials.compiler)
    if not flags or not guilty.index or not guilty.module_before:
        return None
    wanted = _functions(guilty.module_before, guilty)
    for output in trials.outputs_of(guilty.index - 1, [], "writing the IR before it", flags):
        module = decode(output.read_bytes())
        if not ir_text.is_module(module) or not _DIRECTIVE.search(module):
            continue
        if _functions(_DIRECTIVE.sub("", module), guilty) == wanted:
            return module
    return None


def _functions(module: str, guilty: GuiltyPass) -> list[str]:
    """Return the functions that the pass ran on, in a form that can be compared."""
    return [
        ir_text.canonical(text)
        for name, text in ir_text.functions(module).items()
        if guilty.function in (name, None)
    ]
