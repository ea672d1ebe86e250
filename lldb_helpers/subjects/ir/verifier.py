"""Reruns LLVM's verifier, to learn which function each of its complaints is about."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from lldb_helpers.base.ir_names import unescape
from lldb_helpers.engines.protocol import STREAM, Ending, Result
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.subjects.ir.objects import IR, IRObject
from lldb_helpers.subjects.ir.printing import module_seconds, print_value
from lldb_helpers.subjects.ir.repair import (
    function_label,
    with_only_functions,
    without_global_variables,
)
from lldb_helpers.subjects.ir.routines import VERIFY_FUNCTION, VERIFY_MODULE
from lldb_helpers.subjects.ir.verifier_output import Complaint, parse_complaints, without_numbering

_MAX_USERS = 200  # each takes a call to print
_GLOBAL_OPERAND = re.compile(r'[^!\s].* @"?(.*?)"?')


class ModuleVerdict(NamedTuple):
    """The verifier's complaints about a module."""

    by_function: dict[IRObject, list[Complaint]]  # the broken ones in order, declarations last
    module_level: list[Complaint]
    finished: bool  # if not, there may be more

    @property
    def is_broken(self) -> bool:
        """Whether there is any complaint."""
        return bool(self.by_function or self.module_level)


NO_VERDICT = ModuleVerdict({}, [], finished=False)


class _Run(NamedTuple):
    """One run of the verifier, over some of the functions."""

    complaints: list[Complaint]
    problem: str  # empty if it ran to its end
    is_out_of_time: bool = False  # if so, no later call is made either

    @property
    def is_clean(self) -> bool:
        return not self.complaints and not self.problem


_Suspect = tuple[IRObject, list[Complaint]]


class _Pool:
    """Complaints that are yet to be explained. Taking some costs nothing for the others."""

    def __init__(self, complaints: list[Complaint]) -> None:
        self._left = dict(enumerate(complaints))
        self._indices: dict[str, deque[int]] = defaultdict(deque)
        for index, complaint in self._left.items():
            self._indices[complaint.identity].append(index)

    def __bool__(self) -> bool:
        return bool(self._left)

    @property
    def rest(self) -> list[Complaint]:
        return list(self._left.values())

    def take(self, alike: list[Complaint]) -> list[Complaint]:
        """Remove and return the first complaint that is like each of those, where there is one."""
        taken = []
        for complaint in alike:
            if indices := self._indices.get(complaint.identity):
                taken.append(self._left.pop(indices.popleft()))
        return taken


def _without(complaints: list[Complaint], others: list[Complaint]) -> list[Complaint]:
    """Return those of `complaints` that are left when each of `others` has taken its like."""
    if not others:
        return complaints
    pool = _Pool(complaints)
    pool.take(others)
    return pool.rest


class _Rerun:
    """The search of one module."""

    def __init__(self, compiler: Compiler, ir: IR, module: int) -> None:
        self._compiler = compiler
        self._ir = ir
        self._module = module
        self._functions = ir.functions_in(module)
        self._seconds = module_seconds(ir, module)
        self._module_level: list[Complaint] = []  # what it says of a module with no functions
        self._finished = True
        self._parse = cache(parse_complaints)  # each run with one broken function says the same

    def _verify_module(self) -> Result:
        return self._compiler.call(VERIFY_MODULE, self._module, STREAM, seconds=self._seconds)

    def _verify_only(self, functions: list[IRObject]) -> _Run:
        with with_only_functions(self._compiler, self._ir, self._module, functions):
            result = self._verify_module()
        complaints = _without(self._parse(result.text), self._module_level)
        return _Run(complaints, result.problem, result.ending is Ending.NO_TIME_LEFT)

    def _gave_up(self, where: str, problem: str) -> None:
        self._finished = False
        self._compiler.warn(f"the verifier could not get through {where}: {problem}")

    def _first_suspect(self, start: int, end: int, run: _Run) -> tuple[int, _Run]:
        """Return the index and the run of the first function in a range whose `run` isn't clean."""
        is_its_own_run = True
        while end - start > 1:
            middle = (start + end) // 2
            first_half = self._verify_only(self._functions[start:middle])
            is_its_own_run = not first_half.is_clean
            if is_its_own_run:
                end, run = middle, first_half
            else:
                start = middle
        return start, run if is_its_own_run else self._verify_only(self._functions[start:end])

    def _by_ranges(self, whole: _Run) -> Iterator[_Suspect]:
        """Yield the functions behind a run's complaints, by verifying ranges of them.

        After each broken one the ranges start at one function and double. So a few broken ones take
        a few runs each, and many take one each. verifyFunction would take a run for every function,
        and would number the whole module in each.
        """
        unexplained = _Pool(whole.complaints)
        count = len(self._functions)
        start, size, run = 0, count, whole
        while start < count and (unexplained or whole.problem):
            end = min(start + size, count)
            if start:
                run = self._verify_only(self._functions[start:end])
            if run.is_clean:
                start, size = end, 2 * size
                continue
            index, own = self._first_suspect(start, end, run)
            if own.is_out_of_time:
                self._gave_up("the rest of the module", own.problem)
                return
            if own.problem:
                self._gave_up(function_label(self._ir, self._functions[index]), own.problem)
            unexplained.take(own.complaints)
            yield self._functions[index], own.complaints
            start, size = index + 1, 1

    def _one_by_one(self, whole: Result) -> Iterator[_Suspect]:
        """Yield each function's complaints, until those of the whole module are explained."""
        unexplained = _Pool(self._parse(whole.text))
        for function in self._functions:
            if not unexplained and whole.returned:
                return
            result = self._compiler.call(VERIFY_FUNCTION, function.address, STREAM)
            if not result.returned:
                self._gave_up(function_label(self._ir, function), result.problem)
                return
            complaints = self._parse(result.text)
            unexplained.take(complaints)
            yield function, complaints

    def _callers_by_text(self, declaration: IRObject) -> dict[str, deque[IRObject]]:
        """Return the functions that use a declaration, by the text of the instruction."""
        callers: dict[str, deque[IRObject]] = defaultdict(deque)
        for user in self._ir.users(declaration.address)[:_MAX_USERS]:
            text = print_value(self._compiler, user.address, self._module).text
            first_line = without_numbering(text.strip().partition("\n")[0])
            callers[first_line].append(self._ir.function_of(user) or declaration)
        return callers

    def _blamed(
        self, function: IRObject, complaints: list[Complaint]
    ) -> Iterator[tuple[IRObject, Complaint]]:
        """Yield each complaint with the function to blame.

        A misuse of an intrinsic is noticed at its declaration, once for each instruction.
        """
        has_instructions = any(complaint.instructions for complaint in complaints)
        is_misused = has_instructions and not self._ir.has_body(function.address)
        callers = self._callers_by_text(function) if is_misused else {}
        for complaint in complaints:
            used = complaint.instructions
            alike = callers.get(without_numbering(used[0])) if callers and used else None
            yield alike.popleft() if alike else function, complaint

    def _named_in(self, complaint: Complaint) -> IRObject | None:
        """Return the one function in a complaint that takes two, as a shared DISubprogram does."""
        operands = map(_GLOBAL_OPERAND.fullmatch, complaint.details)
        names = [unescape(operand[1]) for operand in operands if operand]
        return self._ir.function_named(self._module, names[0]) if len(names) == 1 else None

    def _attribute(self, whole: Result, suspects: list[_Suspect]) -> ModuleVerdict:
        """Return the whole module's complaints, shared out among the functions."""
        pool = _Pool(self._parse(whole.text))
        by_function: dict[IRObject, list[Complaint]] = defaultdict(list)
        for function, complaints in suspects:
            # A part of a module can draw complaints that the whole doesn't, with other numbers.
            in_whole = pool.take(complaints)
            own = in_whole if whole.returned else complaints
            for blamed, complaint in self._blamed(function, own):
                by_function[blamed].append(complaint)
        for complaint in _without(pool.rest, self._module_level):
            if named := self._named_in(complaint):
                by_function[named] += pool.take([complaint])

        broken = [function for function in self._functions if function in by_function]
        broken.sort(key=lambda function: not self._ir.has_body(function.address))
        in_order = {function: by_function[function] for function in broken}
        # What no function explains is the module's, unless the search was cut short.
        module_level = pool.rest if self._finished else self._module_level
        return ModuleVerdict(in_order, module_level, self._finished)

    def verdict(self) -> ModuleVerdict:
        whole = self._verify_module()
        complaints = self._parse(whole.text)
        if not complaints and whole.returned:
            return ModuleVerdict({}, [], finished=True)
        can_repeat = whole.ending not in (Ending.NOT_FOUND, Ending.DEADLINE)
        if not self._compiler.engine.works_on_copy or not can_repeat:
            return self._attribute(whole, list(self._one_by_one(whole)))
        self._module_level, problem, _ = self._verify_only([])
        if problem:
            self._gave_up("the module's globals and metadata", problem)
            return NO_VERDICT
        in_functions = _Run(_without(complaints, self._module_level), whole.problem)
        # Otherwise every one of the runs would check and number them all again.
        with without_global_variables(self._compiler, self._ir, self._module):
            suspects = list(self._by_ranges(in_functions))
        return self._attribute(whole, suspects)


def verify_module(compiler: Compiler, ir: IR, module: int) -> ModuleVerdict:
    """Return what the verifier says of the module now. If it can't finish, a warning says why."""
    if not compiler.engine.can_call:
        return NO_VERDICT
    if not compiler.first_found(VERIFY_MODULE, VERIFY_FUNCTION):
        compiler.warn(f"the verifier can't be rerun: {compiler.why_not_found}")
        return NO_VERDICT
    return _Rerun(compiler, ir, module).verdict()
