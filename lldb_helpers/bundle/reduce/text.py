"""The result of `reduce` as a person reads it."""

from __future__ import annotations

from lldb_helpers.base.terminal import one_line
from lldb_helpers.bundle.folder import SCRIPT
from lldb_helpers.bundle.reduce.reduction import Reduction, source_size
from lldb_helpers.bundle.reduce.saved_text import script_line
from lldb_helpers.report.text.words import counted, short_at_name

_MAX_NAMES = 8  # a longer list tells no more than the count does
_MAX_SOURCE_LINES = 30  # a screenful


def reduction_text(reduction: Reduction) -> str:
    """Return the sizes, what is left and the next step, with no final newline."""
    sizes = f"{_size(reduction, reduction.reduced)} (from {_size(reduction, reduction.original)})"
    lines = [f"{reduction.text_file}: {sizes}"]
    lines += [f"  {line}" for line in _what_is_left(reduction)]
    script = reduction.text_file.with_name(SCRIPT).absolute()
    arguments = [str(reduction.failing_file.absolute())] if reduction.failing_file else []
    lines.append(f"Next: {script_line(script, arguments)}")
    return "\n".join(map(one_line, lines))


def _what_is_left(reduction: Reduction) -> list[str]:
    """Return the names of a module's functions, or the lines of a source if they are few."""
    if not reduction.functions_of:
        lines = (reduction.listing or reduction.reduced).splitlines()
        return lines if len(lines) <= _MAX_SOURCE_LINES else []
    kept = list(reduction.functions_of(reduction.reduced))
    lines = []
    for name in kept[:_MAX_NAMES]:
        remark = " (the failure needs it too)" if name in reduction.also_needed else ""
        lines.append(f"{short_at_name(name)}{remark}")
    if len(kept) > _MAX_NAMES:
        lines.append(f"and {len(kept) - _MAX_NAMES} more")
    return lines


def _size(reduction: Reduction, module: str) -> str:
    if not reduction.functions_of:
        return source_size(module)
    lines = counted(len(module.splitlines()), "line", commas=True)
    return f"{lines}, {counted(len(reduction.functions_of(module)), 'function', commas=True)}"
