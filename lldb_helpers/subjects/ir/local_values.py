"""A function's arguments, blocks and instructions, by their names or their text."""

from __future__ import annotations

from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.integers import WORD
from lldb_helpers.base.ir_names import unescape
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.subjects.ir.names import entry_name, name_entries
from lldb_helpers.subjects.ir.objects import IR, IRObject, ObjectKind
from lldb_helpers.subjects.ir.printing import print_function
from lldb_helpers.subjects.ir.repair import function_label
from lldb_helpers.subjects.ir.text import instruction_texts

_FUNCTION_WORDS = 16  # a Function points to its array of Arguments within these
_ARGUMENT_PARENT = 3 * WORD  # after the Value, and before the argument's number
_ARGUMENT_NUMBER = 4 * WORD
_ARGUMENT_BYTES = 5 * WORD
_MAX_ARGUMENTS = 1 << 16
_MAX_SHOWN = 3  # of the instructions that a text fits


def _is_argument(ir: IR, address: int, function: int, number: int) -> bool:
    return (
        ir.memory.word_or_zero(address + _ARGUMENT_PARENT) == function
        and ir.memory.u32_or_zero(address + _ARGUMENT_NUMBER) == number
        and ir.context_of(address) == ir.context_of(function)
    )


def arguments(ir: IR, function: int) -> list[int]:
    """Return the function's Arguments, in order."""
    for first in ir.memory.pointers(ir.memory.words(function, _FUNCTION_WORDS)):
        found = []
        for number in range(_MAX_ARGUMENTS):
            if not _is_argument(ir, first + number * _ARGUMENT_BYTES, function, number):
                break
            found.append(first + number * _ARGUMENT_BYTES)
        if found:
            return found
    return []


def _texts(compiler: Compiler, ir: IR, function: IRObject) -> dict[int, str]:
    texts = instruction_texts(print_function(compiler, ir, function).text or "")
    body = ir.body(function.address)
    return dict(zip(body, texts)) if len(texts) == len(body) else {}


def texts_by_instruction(compiler: Compiler, ir: IR, function: IRObject) -> dict[int, str]:
    """Return each instruction as the function's listing has it; none if that can't be printed."""
    return compiler.once(_texts, ir, function)


def _required_texts(compiler: Compiler, ir: IR, function: IRObject) -> dict[int, str]:
    texts = texts_by_instruction(compiler, ir, function)
    if not texts:
        cause = "; ".join(compiler.warnings) or "it has no instruction"
        raise HelperError(f"{function_label(ir, function)} could not be searched: {cause}")
    return texts


def _names(ir: IR, function: int) -> dict[int, str | None]:
    members = {*arguments(ir, function), *ir.blocks(function).positions, *ir.body(function)}
    entries = name_entries(ir.memory, function, members)
    return {value: entry_name(ir.memory, entries[value]) for value in members & entries.keys()}


def _numbered(compiler: Compiler, ir: IR, function: IRObject, number: int) -> int | None:
    """Return the unnamed value with that number. LLVM counts them in the order printed."""
    texts = _required_texts(compiler, ir, function)
    values = arguments(ir, function.address)
    for block in ir.blocks(function.address).positions:
        results = (each for each in ir.instructions(block).positions if texts[each][0] == "%")
        values += [block, *results]
    named = _names(ir, function.address)
    unnamed = [value for value in values if value not in named]
    return unnamed[number] if number < len(unnamed) else None


def local_named(compiler: Compiler, ir: IR, function: IRObject, name: str) -> IRObject | None:
    """Return the value that is `%name` in the function."""
    by_name = {text: value for value, text in _names(ir, function.address).items()}
    value = by_name.get(name) or by_name.get(unescape(name.strip('"')))
    if name.isdecimal():
        value = _numbered(compiler, ir, function, int(name)) or value
    if not value:
        return None
    argument = IRObject(ObjectKind.OTHER_VALUE, value, function.module, function.address)
    return ir.identify(value) or argument


def _plain(text: str) -> str:
    """Return the text without what a command line loses of it."""
    return " ".join(text.replace('"', "").split())


def instruction_with(compiler: Compiler, ir: IR, function: IRObject, part: str) -> int:
    """Return the function's one instruction that has `part` in its text, or is exactly that."""
    texts = {each: _plain(text) for each, text in _required_texts(compiler, ir, function).items()}
    wanted = _plain(part)
    fitting = [each for each, text in texts.items() if text == wanted]
    fitting = fitting or [each for each, text in texts.items() if wanted in text]
    where = function_label(ir, function)
    if not fitting:
        raise HelperError(f"no instruction of {where} has `{part}`; `ir-dump` shows them")
    if len(fitting) > 1:
        shown = "; ".join(f"{each:#x} is `{texts[each]}`" for each in fitting[:_MAX_SHOWN])
        raise HelperError(
            f"{len(fitting)} instructions of {where} have that text; "
            f"give more of it, or an address: {shown}"
        )
    return fitting[0]
