"""Says why a pass is not confirmed, in the same words for every kind of IR."""

from __future__ import annotations

from lldb_helpers.toolchain.compilers import Tool
from lldb_helpers.toolchain.stderr import PrintedFailure
from lldb_helpers.toolchain.tools import override_variable

NO_INPUT = "the compiler printed no IR before it"
OTHER_CHANGE = "run alone, it makes another change, which the test can't judge"
LOSSY_MIR = "a file of machine IR loses some of its input, so run alone it leaves other code"
HIDDEN_STATE = (
    "an earlier pass may have left a stale analysis, or other state that the IR doesn't show"
)


def no_tool(tool: Tool) -> str:
    """Return the doubt about a pass that no installed tool can run."""
    return f"no {tool} of this LLVM was found; install it, or set {override_variable(tool)}"


def other_failure(program: str, failure: PrintedFailure) -> str:
    """Return the doubt about a pass that fails alone, but not as it did in the compile."""
    return f"run alone in {program}, it fails in another way ({failure})"


def other_build(tool: Tool, program: str) -> str:
    """Return the doubt about a pass that is fine in a tool that may lack the compiler's bug."""
    return (
        f"run alone, it does no damage in {program}, which is another build than the compiler; "
        f"set {override_variable(tool)} to the compiler's own"
    )
