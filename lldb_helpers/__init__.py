"""Explain a crash of an LLVM-based compiler. In lldb: `command script import lldb_helpers`.

The commands, the CLI, the JSON report and the names in `__all__` are the interface. Every
submodule is private.
"""

__version__ = "0.2.0"
__all__ = [
    "Confidence",
    "Finding",
    "Function",
    "HelperError",
    "IRBlock",
    "IRFunction",
    "IRInstruction",
    "IRModule",
    "Inspection",
    "Kind",
    "Report",
    "__version__",
    "explain_command",
    "explain_core",
    "inspect",
    "load_report",
]

# Each name is imported at its first use, since lldb and the CLI load this file at every start.
_MODULE_OF = {
    "Confidence": "report.kinds",
    "Finding": "report.model",
    "Function": "report.model",
    "HelperError": "base.errors",
    "IRBlock": "api.ir",
    "IRFunction": "api.ir",
    "IRInstruction": "api.ir",
    "IRModule": "api.ir",
    "Inspection": "api.inspection",
    "Kind": "report.kinds",
    "Report": "api.reports",
    "explain_command": "api.reports",
    "explain_core": "api.reports",
    "inspect": "api.inspection",
    "load_report": "api.reports",
}

TYPE_CHECKING = False  # type checkers take this as true, and importing `typing` takes time
if TYPE_CHECKING:
    from lldb_helpers.api.inspection import Inspection, inspect
    from lldb_helpers.api.ir import IRBlock, IRFunction, IRInstruction, IRModule
    from lldb_helpers.api.reports import Report, explain_command, explain_core, load_report
    from lldb_helpers.base.errors import HelperError
    from lldb_helpers.report.kinds import Confidence, Kind
    from lldb_helpers.report.model import Finding, Function
else:  # hidden from type checkers, which would otherwise accept any name

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        import importlib

        return getattr(importlib.import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*__all__, *(name for name in globals() if name.startswith("__"))})


def __lldb_init_module(debugger: object, _internal_dict: object) -> None:
    from lldb_helpers.plugin.registry import register_commands

    register_commands(debugger)
