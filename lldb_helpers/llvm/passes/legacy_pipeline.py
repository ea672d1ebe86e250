"""Finds a pass in the legacy pass manager's pipeline, which every code generator has.

A pass goes by its argument, as `-print-after=` takes it, by its description, or by its class.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lldb_helpers.base.integers import WORD, high_half, low_half
from lldb_helpers.engines.protocol import QUICK_SECONDS
from lldb_helpers.llvm import routines
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.passes.legacy import (
    CALL_GRAPH_KIND,
    GET_PASS_NAME_SLOT,
    PASS_ID,
    PASS_KIND,
    VTABLE_SLOTS,
    is_pass,
)
from lldb_helpers.llvm.passes.objects import printable_name, returned_name, type_name
from lldb_helpers.llvm.passes.sites import PassSite, PipelineSearch, comparable
from lldb_helpers.process.memory import Memory

_PASS_BYTES = 4 * WORD  # a manager is a Pass, and then a PMDataManager with a vtable of its own
_MANAGER_WORDS = 96  # its vectors of passes, and of further managers, are within these
_MAX_PASSES = 4096  # in one manager, and in all of a pipeline's
_ARGUMENT = 2 * WORD  # in a PassInfo, after the description


def _in_small_vectors(memory: Memory, words: Sequence[int]) -> Iterator[int]:
    """Yield the elements of whatever among the words is a SmallVector: {begin, size, capacity}."""
    for begin, counts in zip(words, words[1:]):
        if 0 < low_half(counts) <= high_half(counts) <= _MAX_PASSES:
            yield from memory.words(begin, low_half(counts))


def _passes(compiler: Compiler, held: Sequence[int]) -> list[int]:
    """Return the passes that `held` leads to, through any managers."""
    memory = compiler.memory
    passes: dict[int, None] = {}  # a set that keeps its order
    pending = memory.pointers(held)
    while pending and len(passes) < _MAX_PASSES:
        pointer = pending.pop()
        for address in (pointer, pointer - _PASS_BYTES):
            if address in passes or not is_pass(memory, address):
                continue
            passes[address] = None
            if memory.vtable(address + _PASS_BYTES):
                pending += _in_small_vectors(memory, memory.words(address, _MANAGER_WORDS))
    return list(passes)


def _argument(compiler: Compiler, instance: int) -> str | None:
    memory = compiler.memory
    registry = compiler.call(routines.GET_PASS_REGISTRY, seconds=QUICK_SECONDS).value
    identity = memory.word_or_zero(instance + PASS_ID)
    info = compiler.call(routines.GET_PASS_INFO, registry, identity, seconds=QUICK_SECONDS)
    if not info.returned or not info.value:
        return None
    start, length = (memory.word_or_zero(info.value + _ARGUMENT + at) for at in (0, WORD))
    return printable_name(memory, start, length)


def _description(compiler: Compiler, instance: int) -> str | None:
    return returned_name(compiler, instance, GET_PASS_NAME_SLOT)


def _site(compiler: Compiler, instance: int) -> PassSite | None:
    """Return the pass's `runOn` method, which follows the last of those that Pass declares."""
    memory = compiler.memory
    vtable = memory.word_or_zero(instance)
    methods = memory.words(vtable, VTABLE_SLOTS)
    last_of_pass = compiler.address_of(routines.DUMP_PASS_STRUCTURE)
    if last_of_pass not in methods[:-2]:
        return None  # only a manager overrides it
    first, second = methods[methods.index(last_of_pass) + 1 :][:2]
    is_machine_pass = first == compiler.address_of(routines.RUN_MACHINE_PASS)
    # A CallGraphSCCPass declares its own doInitialization first.
    is_second = is_machine_pass or memory.u32_or_zero(instance + PASS_KIND) == CALL_GRAPH_KIND
    entry = second if is_second else first
    return PassSite(entry, vtable, returns_object=False, body=entry)


def search(compiler: Compiler, held: Sequence[int], name: str, _: int | None) -> PipelineSearch:
    """Return where the pass starts. `held` leads to the pipeline."""
    others: list[str] = []
    passes = compiler.once(_passes, tuple(held))
    namings = (
        (_argument, _description, type_name) if compiler.engine.works_on_copy else (type_name,)
    )
    for naming in namings:
        called = {each: text for each in passes if (text := compiler.once(naming, each))}
        found = [each for each, text in called.items() if comparable(text) == comparable(name)]
        if sites := {site for each in found if (site := _site(compiler, each))}:
            return PipelineSearch(list(sites), [])
        others += called.values()
    return PipelineSearch([], others, is_listed=False)
