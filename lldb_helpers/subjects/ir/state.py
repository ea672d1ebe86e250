"""One function at one stop, in a form that outlives the process: its text, words and faults."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from lldb_helpers.base.integers import WORD
from lldb_helpers.engines.protocol import STREAM
from lldb_helpers.llvm.adt.ilist import NODE_BYTES, walk
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.subjects.ir import text as ir_text
from lldb_helpers.subjects.ir.changes import words_of
from lldb_helpers.subjects.ir.objects import IR, USE_BYTES, IRObject, ObjectKind
from lldb_helpers.subjects.ir.operands import operands
from lldb_helpers.subjects.ir.printing import module_seconds, print_function
from lldb_helpers.subjects.ir.repair import with_only_functions
from lldb_helpers.subjects.ir.routines import (
    BUILD_UNREACHABLE,
    CREATE_BUILDER,
    POSITION_AT_END,
    VERIFY_FUNCTION,
    VERIFY_MODULE,
)
from lldb_helpers.subjects.ir.values import ContextValues
from lldb_helpers.subjects.ir.verifier import verify_module
from lldb_helpers.subjects.ir.verifier_output import Complaint, parse_complaints, without_numbering

DAMAGED_LIST = "a list of its blocks or instructions is damaged"
WILD_OPERAND = "an operand points to no value"
LOST_OPERAND = "an operand has been erased, or is in no block"

_NO_TERMINATOR = "does not have terminator"  # after which the verifier checks nothing else
_ABOUT_PREDECESSORS = re.compile(r"PHI.*(predecessor|at least one entry)")
_ABOUT_DOMINANCE = re.compile(r"does not dominate|may reference their own value")
_LOCAL_NUMBER = re.compile(r"%\d+")
_CALL = re.compile(r"\b(call|invoke|callbr) ")
_GLOBAL_WORDS = 16  # of a Function, as far as its attributes; a GlobalVariable has fewer
_CALL_WORDS = range(3, 6)  # after the parent, in any release: its attributes and its function type


class Scope(NamedTuple):
    """The IR that a complaint is about."""

    module: int
    function: int | None
    needs_module: bool = False  # only the whole module's verifier makes the complaint


class Fault(NamedTuple):
    """A complaint of the verifier's, or damage that plain reads show."""

    message: str
    # For each instruction that it names, those that are written so: as a rule, one.
    instructions: tuple[frozenset[int], ...] = ()
    details: tuple[str, ...] = ()
    is_verifiers: bool = True

    @property
    def needs_every_edge(self) -> bool:
        """Whether it may hold for all that the verifier says, while a block has no terminator."""
        return any(about.search(self.message) for about in (_ABOUT_PREDECESSORS, _ABOUT_DOMINANCE))

    def is_like(self, other: Fault) -> bool:
        """Return whether both are one complaint, though names and numbers may have changed."""
        if self.message != other.message or len(self.instructions) != len(other.instructions):
            return False
        if self.instructions:
            return all(ours & theirs for ours, theirs in zip(self.instructions, other.instructions))
        return _unnumbered(self.details) == _unnumbered(other.details)


def _unnumbered(details: tuple[str, ...]) -> str:
    return _LOCAL_NUMBER.sub("", without_numbering("\n".join(details)))


class Line(NamedTuple):
    """An instruction as it is printed, and where it is."""

    text: str
    block: int
    label: str  # of the block, for a sentence


@dataclass
class IrState:
    """What a scope was like. All is empty if its function did not exist yet."""

    exists: bool = False
    name: str | None = None
    heading: str = ""  # the line with `define`
    lines: dict[int, Line] = field(default_factory=dict)  # by instruction, in order
    faults: list[Fault] = field(default_factory=list)
    was_verified: bool = False  # the verifier ran to its end, and through every instruction
    lacks_terminator: bool = False
    words: dict[int, int] = field(default_factory=dict)  # by address: all that make up the IR
    owners: dict[int, int] = field(default_factory=dict)  # the object that each word is part of
    flow: set[int] = field(default_factory=set)  # the list of blocks, they, and their terminators

    @property
    def is_accepted(self) -> bool:
        """Whether the verifier accepts it."""
        return self.exists and self.was_verified and not self.faults

    def hides(self, fault: Fault) -> bool:
        """Return whether the function is too far from whole for the verifier to find a fault."""
        lacks_edges = self.lacks_terminator and fault.needs_every_edge
        return self.exists and (lacks_edges or not self.was_verified)


def _lines(ir: IR, function: int, text: str) -> dict[int, Line]:
    labelled = []
    label = "the entry block"
    for line in text.split("\n"):
        if start := ir_text.LABEL_LINE.match(line):
            label = f"%{start[1]}"
        elif ir_text.INSTRUCTION_LINE.match(line):
            labelled.append((line.strip(), label))
    blocks = ir.blocks(function).positions
    body = [(at, block) for block in blocks for at in ir.instructions(block).positions]
    if len(labelled) != len(body):  # the printer failed
        labelled = [("", "a block")] * len(body)
    return {at: Line(line, block, label) for (at, block), (line, label) in zip(body, labelled)}


def _words_of_global(ir: IR, value: int) -> Iterator[int]:
    """Yield the words of a function or a variable, but for those that its neighbours change."""
    node = ir.layout.function.node
    changed_by_others = (ir.layout.use_list, node, node + WORD)
    for offset in range(0, _GLOBAL_WORDS * WORD, WORD):
        if offset not in changed_by_others:
            yield value + offset


def _words_of_body(ir: IR, function: int, lines: dict[int, Line]) -> Iterator[tuple[int, int]]:
    """Yield each word of the blocks and instructions, and of what they call, with its owner."""
    layout = ir.layout
    for block in ir.blocks(function).positions:
        links = (layout.block.node, layout.instruction.list)
        next_links = (link + WORD for link in links)
        for offset in (layout.block.parent, layout.use_list, *links, *next_links):
            yield block + offset, block
    for instruction, line in lines.items():
        for word in words_of(ir, instruction):
            yield word.address, instruction
        yield instruction + layout.instruction.node + WORD, instruction
        if _CALL.search(line.text):
            for index in _CALL_WORDS:
                yield instruction + layout.instruction.parent + index * WORD, instruction
            callee = ir.first_of_kind(operands(ir, instruction)[-1:], ObjectKind.FUNCTION)
            for address in _words_of_global(ir, callee.address) if callee else []:
                yield address, instruction


def _words_of_module(ir: IR, module: int) -> Iterator[tuple[int, int]]:
    """Yield each word of the functions' headings, the variables and the aliases, with its owner."""
    functions = ir.functions(module).sentinel
    for sentinel in (ir.variables_sentinel(module), functions, functions + NODE_BYTES):
        yield sentinel, module
        for node in walk(ir.memory, sentinel).nodes:
            value = node - ir.layout.function.node
            if sentinel == functions:
                yield from ((address, value) for address in _words_of_global(ir, value))
            else:
                initializer, parent = value - USE_BYTES, value + ir.layout.function.parent
                own = (initializer, value + ir.layout.header, parent - WORD, parent)
                yield from ((address, value) for address in own)


def _operand_faults(ir: IR, function: IRObject, lines: dict[int, Line]) -> Iterator[Fault]:
    values = ContextValues(ir, function.module)
    for user in lines:
        for operand in operands(ir, user):
            if not operand or operand in lines:
                continue
            if not values.is_value(operand):
                yield Fault(WILD_OPERAND, (frozenset([user]),), is_verifiers=False)
            elif values.was_instruction(operand) and not ir.identify(operand):
                named = (frozenset([user]), frozenset([operand]))
                yield Fault(LOST_OPERAND, named, is_verifiers=False)


def _has_damaged_list(ir: IR, function: int) -> bool:
    blocks = ir.blocks(function)
    return bool(blocks.damage or any(ir.instructions(block).damage for block in blocks.positions))


def _verify(
    compiler: Compiler, ir: IR, scope: Scope, function: IRObject | None
) -> tuple[list[Complaint], bool]:
    """Return the verifier's complaints about the scope, and whether it ran to its end."""
    if not function or scope.needs_module:
        verdict = verify_module(compiler, ir, scope.module)
        own = verdict.by_function.get(function, []) if function else verdict.module_level
        return own, verdict.finished
    seconds = module_seconds(ir, scope.module)
    if compiler.has(VERIFY_FUNCTION):
        result = compiler.call(VERIFY_FUNCTION, function.address, STREAM, seconds=seconds)
    else:
        with with_only_functions(compiler, ir, scope.module, [function]):
            result = compiler.call(VERIFY_MODULE, scope.module, STREAM, seconds=seconds)
    return parse_complaints(result.text), result.returned


def _verify_as_if_finished(
    compiler: Compiler, ir: IR, scope: Scope, function: IRObject, state: IrState
) -> tuple[list[Complaint], bool]:
    """Return what `_verify` does once the copy's open blocks end in `unreachable`."""
    builder = compiler.call(CREATE_BUILDER, ir.module_context(scope.module))
    last_lines = {line.block: line.text for line in state.lines.values()}
    if not builder.returned or not all(last_lines.values()):
        return [], False
    for block in ir.blocks(function.address).positions:
        if not ir_text.TERMINATOR.match(last_lines.get(block, "")):
            compiler.call(POSITION_AT_END, builder.value, block)
            compiler.call(BUILD_UNREACHABLE, builder.value)
    complaints, finished = _verify(compiler, ir, scope, function)
    real = [each for each in complaints if not _ABOUT_PREDECESSORS.search(each.message)]
    return real, finished and not _lacks_terminator(complaints)


def _lacks_terminator(complaints: list[Complaint]) -> bool:
    return any(_NO_TERMINATOR in complaint.message for complaint in complaints)


def _faults_of(complaints: list[Complaint], lines: dict[int, Line]) -> Iterator[Fault]:
    addresses = list(lines)
    index = ir_text.LineIndex("\n".join(line.text for line in lines.values()))
    for complaint in complaints:
        named = (
            frozenset(addresses[number - 1] for number in index.lines_with(instruction))
            for instruction in complaint.instructions
        )
        yield Fault(complaint.message, tuple(filter(None, named)), tuple(complaint.details))


def _add_function(state: IrState, compiler: Compiler, ir: IR, function: IRObject) -> None:
    address = function.address
    text = ir_text.without_leading_comments(print_function(compiler, ir, function).text or "")
    state.name = ir.name(function)
    state.heading = text.partition("\n")[0].removesuffix(" {")
    state.lines = _lines(ir, address, text)
    state.owners.update(_words_of_body(ir, address, state.lines))
    state.owners.update(dict.fromkeys(_words_of_global(ir, address), address))
    sentinel = ir.blocks(address).sentinel
    state.owners.update(dict.fromkeys((sentinel, sentinel + WORD), sentinel))
    last_in_block = {line.block: instruction for instruction, line in state.lines.items()}
    state.flow = {sentinel, *ir.blocks(address).positions, *last_in_block.values()}


def read_state(compiler: Compiler, ir: IR, scope: Scope) -> IrState:
    """Return the scope as it is now, which may be in the middle of a rewrite."""
    kind = ObjectKind.FUNCTION if scope.function else ObjectKind.MODULE
    found = ir.first_of_kind([scope.function or scope.module], kind)
    if not found:
        return IrState()
    state = IrState(exists=True)
    function = found if scope.function else None
    with compiler.warnings_apart():
        if function:
            _add_function(state, compiler, ir, function)
        if not function or scope.needs_module:
            state.owners.update(_words_of_module(ir, scope.module))
        state.words = {address: ir.memory.word_or_zero(address) for address in state.owners}
        if function and _has_damaged_list(ir, function.address):  # the verifier would never end
            state.faults = [Fault(DAMAGED_LIST, is_verifiers=False)]
            return state
        complaints, state.was_verified = _verify(compiler, ir, scope, function)
        state.lacks_terminator = _lacks_terminator(complaints)
        if function and state.lacks_terminator:
            more, state.was_verified = _verify_as_if_finished(compiler, ir, scope, function, state)
            complaints = complaints + more
    state.faults = list(_faults_of(complaints, state.lines))
    if function and not state.is_accepted:
        state.faults += _operand_faults(ir, function, state.lines)
    return state
