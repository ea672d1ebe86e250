"""The names of a linker's modules, whether they are IR already or still bitcode."""

from __future__ import annotations

from lldb_helpers.base.integers import WORD
from lldb_helpers.llvm.twine import read_string_ref
from lldb_helpers.process.memory import Memory
from lldb_helpers.report.model import LtoModule
from lldb_helpers.subjects.ir.module_names import ModuleNames

_BITCODE_MAGIC = b"BC\xc0\xde"


def record_of(names: ModuleNames) -> LtoModule:
    """Return a Module's record. Its source file is given only if that tells more."""
    is_telling = names.source not in ("", names.identifier)
    return LtoModule(names.identifier, names.source if is_telling else None)


def bitcode_name(memory: Memory, address: int) -> str | None:
    """Return the identifier of the BitcodeModule at `address`, if it is one.

    It starts with two StringRefs: its bytes, which follow the file's magic, and that name.
    """
    start, size = memory.word_or_zero(address), memory.word_or_zero(address + WORD)
    magic = len(_BITCODE_MAGIC)
    if not size or memory.read_some(start - magic, magic) != _BITCODE_MAGIC:
        return None
    name = read_string_ref(memory, address + 2 * WORD)
    return name if name and "\0" not in name else None
