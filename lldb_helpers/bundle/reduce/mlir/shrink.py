"""Applies edits to a module for as long as one keeps the failure."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lldb_helpers.bundle.reduce.mlir.edits import Module
from lldb_helpers.bundle.reduce.mlir.judge import Judge
from lldb_helpers.platforms.signals import MEMORY_FAULTS
from lldb_helpers.report.text.words import short_at_name
from lldb_helpers.toolchain.mlir_command import GENERIC_FORM

_LOCATIONS = "--mlir-print-debuginfo"
_GENERIC_FORMS = ((GENERIC_FORM,), (GENERIC_FORM, _LOCATIONS))


class Shrinker:
    """The search for a smaller module."""

    def __init__(self, text: str, judge: Judge, progress: Callable[[str], None]) -> None:
        self._module = Module(text)
        self._judge = judge
        self._progress = progress
        self._form: Sequence[str] | None = None  # None while the tool can't print the module
        self._must_be_valid = True
        self._refused: set[int] = set()

    @property
    def best(self) -> str:
        """The smallest module that fails alike."""
        return self._module.text

    def shrink(self, blamed: str | None) -> None:
        """Make `best` as small as the edits can, in the custom form if that fails too."""
        self._must_be_valid = self._judge.printed(self.best, []) is not None
        self._form = next(filter(self._adopt_form, _GENERIC_FORMS), None)
        while True:
            before = self.best
            self._drop_operations()
            if self._form:
                self._simplify_operations()
            if self.best == before:
                break
            self._progress(f"{len(self._module.operations):,} operations are left")
        if self._judge.site and self._judge.failure.signal in MEMORY_FAULTS:
            self._drop_bystanders(blamed)
        self._adopt_form([])

    def _drop_bystanders(self, blamed: str | None) -> None:
        """Drop the functions that decide only where a wild pointer faults, by shaping the heap."""
        self._judge.site = None
        self._refused.clear()
        for position in reversed(range(len(self._module.operations))):
            operation = self._module.operations[position]
            is_bystander = operation.is_function and operation.symbol != blamed
            if is_bystander and self._accept(self._module.without([operation])):
                name = short_at_name(operation.symbol)
                self._progress(f"without {name}, it faults elsewhere in the pass")

    def _adopt_form(self, form: Sequence[str]) -> bool:
        text = self._judge.printed(self.best, form)
        if text is None or not self._judge.fails_alike(text):
            return False
        self._module = Module(text)
        return True

    def _accept(self, text: str | None) -> bool:
        """Return whether an edit keeps the failure, and if so make it the best."""
        if text is None or hash(text) in self._refused:
            return False
        self._refused.add(hash(text))
        if not self._judge.fails_alike(text):
            return False
        if self._must_be_valid:  # or else the failure might now be the input's own
            printed = self._judge.printed(text, self._form or [])
            if printed is None:
                return False
            if self._form:  # that indents it anew, and drops the aliases that are unused
                text = printed
                if not self._judge.fails_alike(text):
                    return False
        self._module = Module(text)
        return True

    def _drop_operations(self) -> None:
        """Try without ever shorter runs of operations: the outer first, and users first."""
        depth = 0
        while any(len(each.ancestors) == depth for each in self._module.operations):
            size = len(self._module.removable_at(depth))
            while size:
                end = len(self._module.removable_at(depth))
                while end > 0:
                    run = self._module.removable_at(depth)[max(end - size, 0) : end]
                    if run:
                        self._accept(self._module.without(run))
                    end -= size
                size = (size + 1) // 2 if size > 1 else 0
            depth += 1

    def _simplify_operations(self) -> None:
        """Try the edits of each operation. Functions come first: a result keeps much alive."""
        positions = range(len(self._module.operations))[::-1]
        functions = [each for each in positions if self._module.operations[each].is_function]
        changes = [self._simplify(position) for position in functions]
        if not any(changes):
            for position in positions:
                self._simplify(position)

    def _simplify(self, position: int) -> bool:
        module = self._module
        return any(map(self._accept, module.simplifications(module.operations[position])))
