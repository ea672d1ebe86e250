"""Adds the commands to lldb. This runs at every start of lldb, so it imports almost nothing.

A command is a module with `run(invocation, args)` and, if it has options, `add_arguments(parser)`.
Its docstring is its help.
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator

import lldb

COMMANDS = {
    "crash-explain": "Explain this stop or core: failure, pass, function and IR.",
    "crash-catch": "Stop at each compiler failure, and explain it.",
    "verifier-culprit": "Show every function that the IR verifier rejects.",
    "crash-bt": "Show a short backtrace of the failure.",
    "ir-dump": "Print a function, an instruction or the module as IR.",
    "pass-break": "Stop when a pass starts or ends, on any function or on one.",
    "ir-diff": "Show how the current function has changed.",
    "ir-watch": "Stop when an instruction is changed, moved or erased.",
    "ir-users": "List what uses a value.",
    "ir-cfg": "Show or draw the blocks and edges of the current function.",
    "sdnode": "Show the SDNodes that the frames hold, and flag deleted ones.",
    "dag-dump": "Print and check the current SelectionDAG.",
    "mir-dump": "Print the current MachineFunction.",
    "dead-insts": "Show DeadInsts or another worklist, and flag dangling entries.",
    "md-forward-refs": "Show the bitcode reader's unresolved metadata references.",
}
_TAKE_A_VARIABLE = ("ir-dump", "ir-watch", "ir-users", "ir-cfg", "sdnode", "dead-insts")
# A category of our own, and none of the types that LLVM's lldbDataFormatters.py covers.
_CATEGORY = "lldb_helpers"
_SUMMARIZED = (
    "^llvm::(Value|User|Instruction|Function|BasicBlock|Argument|PHINode|CallBase|Constant|"
    "Constant(Int|FP|Expr)|Global(Value|Object|Variable|Alias)|(Unary|Binary)Operator|"
    "UnaryInstruction|(Alloca|Atomic[A-Za-z]+|Branch|Call|CallBr|Cast|[FI]?Cmp|Freeze|"
    "GetElementPtr|Intrinsic|Invoke|LandingPad|Load|Return|Select|ShuffleVector|Store|Switch|"
    "(Extract|Insert)(Element|Value)|Trunc|[SZ]Ext|BitCast|Unreachable)Inst|"
    "(Integer|Function|Struct|Array|Pointer|(Fixed|Scalable)?Vector)?Type|Twine|[A-Za-z]*SDNode)$"
)
_SUMMARIZED_OF_MLIR = "^mlir::(Operation|OpState|[A-Za-z0-9_:]+Op)$"
_SUMMARIZED_OF_CLANG = (
    "^clang::([A-Za-z]*(Decl|Stmt|Expr|Literal|Operator|Type)|DeclContext|ExprWithCleanups)$"
)


@contextlib.contextmanager
def keeping_bytecode() -> Iterator[None]:
    """Cache what a command imports. Otherwise each lldb would spend a while compiling it."""
    from lldb_helpers.base.cache import bytecode_folder

    usual = sys.pycache_prefix, sys.dont_write_bytecode
    if folder := bytecode_folder():
        sys.pycache_prefix, sys.dont_write_bytecode = str(folder), False
    try:
        yield
    finally:
        sys.pycache_prefix, sys.dont_write_bytecode = usual


class _Command:
    name = ""

    def __init__(self, _debugger: lldb.SBDebugger, _internal_dict: object) -> None:
        pass

    def get_short_help(self) -> str:
        return COMMANDS[self.name]

    def get_long_help(self) -> str:
        from lldb_helpers.plugin.invocation import help_text

        return help_text(self.name)

    def __call__(
        self,
        debugger: lldb.SBDebugger,
        line: str,
        context: lldb.SBExecutionContext,
        result: lldb.SBCommandReturnObject,
    ) -> None:
        with keeping_bytecode():
            from lldb_helpers.plugin.invocation import invoke

            invoke(self.name, line, debugger, context, result)


def _summary(value: lldb.SBValue, _internal_dict: object) -> str:
    from lldb_helpers.plugin.summary import summary

    return summary(value)


def run_command(debugger: lldb.SBDebugger, line: str) -> lldb.SBCommandReturnObject:
    """Run one of lldb's own commands in silence, and return its result."""
    result = lldb.SBCommandReturnObject()
    debugger.GetCommandInterpreter().HandleCommand(line, result)
    return result


def register_commands(debugger: lldb.SBDebugger) -> None:
    """Add the commands and the summaries to lldb, in place of any from an earlier import."""
    run_command(debugger, "script import lldb_helpers")  # lldb finds the classes by this name
    for name in COMMANDS:
        class_name = "_" + name.replace("-", "_")
        globals()[class_name] = type(class_name, (_Command,), {"name": name})
        run_command(debugger, f"command script delete {name}")
        add = f"command script add --class {__name__}.{class_name}"
        completed = f"{add} --completion-type variable-path {name}"  # lldb 17 and later
        if name not in _TAKE_A_VARIABLE or not run_command(debugger, completed).Succeeded():
            run_command(debugger, f"{add} {name}")
    formatter = f"--category {_CATEGORY} --python-function {__name__}._summary"
    for types in (_SUMMARIZED, _SUMMARIZED_OF_MLIR, _SUMMARIZED_OF_CLANG):
        run_command(debugger, f"type summary add {formatter} --regex '{types}'")
    run_command(debugger, f"type category enable {_CATEGORY}")
