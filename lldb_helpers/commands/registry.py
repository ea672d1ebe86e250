"""Adds the commands to lldb. This runs at every start of lldb, so it imports almost nothing.

A command is a module with `add_arguments(parser)` and `run(invocation, args)`. Its docstring is
its help.
"""

from __future__ import annotations

import lldb

COMMANDS = {
    "crash-explain": "Explain this stop or core: failure, pass, function and IR.",
    "crash-catch": "Stop at each compiler failure, and explain it.",
    "verifier-culprit": "Show every function that the IR verifier rejects.",
    "crash-bt": "Show a short backtrace of the failure.",
    "ir-dump": "Print a function, an instruction or the module as IR.",
}
_TAKE_A_VARIABLE = ("ir-dump",)


class _Command:
    name = ""

    def __init__(self, _debugger: lldb.SBDebugger, _internal_dict: object) -> None:
        pass

    def get_short_help(self) -> str:
        return COMMANDS[self.name]

    def get_long_help(self) -> str:
        from lldb_helpers.commands.invocation import help_text

        return help_text(self.name)

    def __call__(
        self,
        debugger: lldb.SBDebugger,
        line: str,
        context: lldb.SBExecutionContext,
        result: lldb.SBCommandReturnObject,
    ) -> None:
        from lldb_helpers.commands.invocation import invoke

        invoke(self.name, line, debugger, context, result)


def run_command(debugger: lldb.SBDebugger, line: str) -> lldb.SBCommandReturnObject:
    """Runs one of lldb's own commands, silently."""
    result = lldb.SBCommandReturnObject()
    debugger.GetCommandInterpreter().HandleCommand(line, result)
    return result


def register_commands(debugger: lldb.SBDebugger) -> None:
    run_command(debugger, "script import lldb_helpers")  # lldb finds the classes by this name
    for name in COMMANDS:
        class_name = "_" + name.replace("-", "_")
        globals()[class_name] = type(class_name, (_Command,), {"name": name})
        run_command(debugger, f"command script delete {name}")
        add = f"command script add --class {__name__}.{class_name}"
        completed = f"{add} --completion-type variable-path {name}"  # lldb 17 and later
        if name not in _TAKE_A_VARIABLE or not run_command(debugger, completed).Succeeded():
            run_command(debugger, f"{add} {name}")
