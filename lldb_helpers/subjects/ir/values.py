"""Recognises Values that no list holds: constants, arguments and unlinked instructions."""

from __future__ import annotations

from lldb_helpers.base.errors import HelperError
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.subjects.ir.current_function import modules
from lldb_helpers.subjects.ir.find import require_ir
from lldb_helpers.subjects.ir.objects import IR

# Between a block's ID and the instructions': metadata, inline assembly, and MemorySSA's three.
_IDS_AFTER_BLOCK = 5
_SUBCLASS_ID_MASK = 0xFF


def subclass_id(ir: IR, value: int) -> int:
    """Return Value::SubclassID, which tells a value's class and an instruction's opcode."""
    return ir.memory.word_or_zero(value + ir.layout.header) & _SUBCLASS_ID_MASK


class ContextValues:
    """Recognises the values of one module's context, whether or not they are in a list."""

    def __init__(self, ir: IR, module: int) -> None:
        self._ir = ir
        self.module = module
        self._context = ir.module_context(module)
        functions = ir.functions(module).positions
        blocks = (block for function in functions for block in ir.blocks(function).positions)
        self._block_id = subclass_id(ir, next(blocks, 0))

    def is_value(self, address: int) -> bool:
        """Return whether it looks like one. So do most freed ones: malloc spares that part."""
        return self._ir.context_of(address) == self._context

    def was_instruction(self, address: int) -> bool:
        """Return whether it is an instruction, or was one until it was freed."""
        last_other_id = self._block_id + _IDS_AFTER_BLOCK
        return self.is_value(address) and subclass_id(self._ir, address) > last_other_id

    def needs_no_parent(self, address: int) -> bool:
        """Return whether it is a value that no function's lists hold, such as a constant."""
        is_block = subclass_id(self._ir, address) == self._block_id
        return self.is_value(address) and not is_block and not self.was_instruction(address)


def context_values(compiler: Compiler, hint: int = 0) -> ContextValues:
    """Return the values of the module that `hint` is part of, or else of the thread's."""
    ir = require_ir(compiler, hint)
    hinted = ir.identify(hint)
    module = hinted.module if hinted else next(modules(compiler, ir), None)
    if module is None:
        raise HelperError("this thread holds no module; select one that is running a pass")
    return ContextValues(ir, module)


def _all_modules(compiler: Compiler) -> list[int]:
    return list(modules(compiler, require_ir(compiler)))


def _values_of(compiler: Compiler, context: int) -> ContextValues | None:
    ir = require_ir(compiler)
    # The first is nearly always the one. Finding the rest reads every frame, so it is done once.
    first = next(modules(compiler, ir), None)
    if first and ir.module_context(first) == context:
        return ContextValues(ir, first)
    for module in compiler.once(_all_modules):
        if ir.module_context(module) == context:
            return ContextValues(ir, module)
    return None


def values_of(compiler: Compiler, context: int) -> ContextValues | None:
    """Return the values of an LLVMContext, if it is that of one of the thread's modules."""
    return compiler.once(_values_of, context) if compiler.memory.is_pointer(context) else None


def values_with(compiler: Compiler, address: int) -> ContextValues | None:
    """Return the values of the context that the Value at `address` belongs to, if it is one."""
    return values_of(compiler, require_ir(compiler, address).context_of(address))
