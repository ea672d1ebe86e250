"""Asks clang what a node is: its class and its range. This is also what validates a Stmt."""

from __future__ import annotations

import re
from typing import NamedTuple

from lldb_helpers.base.integers import WORD, low_half
from lldb_helpers.engines.protocol import QUICK_SECONDS
from lldb_helpers.engines.routines import Routine
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.passes.objects import virtual_method
from lldb_helpers.subjects.clang import routines
from lldb_helpers.subjects.clang.find import AST, find_ast
from lldb_helpers.subjects.clang.locations import Locations, Range
from lldb_helpers.subjects.clang.objects import Decl, type_of

_DECL_RANGE_SLOT = 2  # getSourceRange follows the two destructors
_EXPR_TYPE = WORD
_CLASS_NAME = re.compile(r"[A-Z]\w+", re.ASCII)
_MAX_CLASS_NAME = 80
_NO_EXPR = re.compile(r"\w+(Stmt|Directive|Construct)|OMPCanonicalLoop")
_NO_RANGE = Range(0, 0)


class Stmt(NamedTuple):
    """A statement or an expression that has a place in the source."""

    address: int
    class_name: str
    range: Range
    location: int  # where clang would put a caret


class Nodes:
    """The nodes of one AST, and the means to ask about them."""

    def __init__(self, compiler: Compiler, ast: AST) -> None:
        self.compiler = compiler
        self.ast = ast
        self.locations = Locations(compiler, ast)
        self._kind_names: dict[int, str] = {}
        self._ranges: dict[int, Range] = {}
        self._children: dict[int, list[Decl]] = {}
        self._stmts: dict[int, Stmt | None] = {}

    def _ask(self, routine: Routine, node: int) -> int:
        answer = self.compiler.call(routine, node, seconds=QUICK_SECONDS)
        return answer.value if answer.returned else 0

    def _class_name(self, routine: Routine, node: int) -> str:
        name = self.compiler.memory.c_string(self._ask(routine, node), _MAX_CLASS_NAME) or ""
        return name if _CLASS_NAME.fullmatch(name) else ""

    def kind_of(self, decl: Decl) -> str:
        """Return a declaration's class without "Decl", such as CXXMethod; empty if unknown."""
        if decl.kind not in self._kind_names:
            self._kind_names[decl.kind] = self._class_name(routines.DECL_KIND_NAME, decl.address)
        return self._kind_names[decl.kind]

    def range_of(self, decl: Decl) -> Range:
        """Return a declaration's range, which ends early while its body is being parsed."""
        if decl.address not in self._ranges:
            method = virtual_method(self.compiler, decl.address, _DECL_RANGE_SLOT)
            answer = self.compiler.engine.call(method, decl.address, seconds=QUICK_SECONDS)
            found = self.locations.range_in_file(answer.value) if answer.returned else _NO_RANGE
            self._ranges[decl.address] = found
        return self._ranges[decl.address]

    def children(self, context: Decl) -> list[Decl]:
        """Return what is written directly in a declaration that is a DeclContext."""
        if context.address not in self._children:
            as_context = self._ask(routines.AS_DECL_CONTEXT, context.address)
            self._children[context.address] = list(self.ast.decls.children(as_context))
        return self._children[context.address]

    def has_type(self, address: int) -> bool:
        """Return whether the node has a type where an Expr has."""
        memory = self.compiler.memory
        return bool(type_of(memory, memory.word_or_zero(address + _EXPR_TYPE)))

    def _read_stmt(self, address: int) -> Stmt | None:
        memory, arena = self.compiler.memory, self.ast.arena
        first = memory.word_or_zero(address)  # a Stmt's bits, where other nodes have a pointer
        if address not in arena or not first or first in arena or memory.in_module(first):
            return None
        class_name = self._class_name(routines.STMT_CLASS_NAME, address)
        is_expr = not _NO_EXPR.fullmatch(class_name)
        if not class_name or (is_expr and not self.has_type(address)):
            return None
        found = self.locations.range_in_file(self._ask(routines.STMT_RANGE, address))
        if not all(map(self.locations.text, found)):
            return None
        caret = self._ask(routines.EXPR_LOCATION, address) if is_expr else 0
        caret = self.locations.in_file(low_half(caret))
        return Stmt(address, class_name, found, caret if found.has(caret) else found.begin)

    def stmt_at(self, address: int) -> Stmt | None:
        """Return the Stmt at `address`, if clang gives it a class and a place."""
        if address not in self._stmts:
            self._stmts[address] = self._read_stmt(address)
        return self._stmts[address]

    def node_at(self, address: int) -> Decl | Stmt | None:
        """Return the Decl or the Stmt at an address that the user gives."""
        return self.ast.decl_at(address) or self.stmt_at(address)

    def is_qual_type(self, value: int) -> bool:
        """Return whether a word is one of this AST's QualTypes, as a Type's address is too."""
        return value in self.ast.arena and type_of(self.compiler.memory, value) is not None

    def guessed_expr(self, address: int) -> Stmt | None:
        """Return the Expr that any pointer may be to. No other Stmt has enough to tell it by."""
        if address % WORD or address not in self.ast.arena or not self.has_type(address):
            return None
        # A wrong guess may write anywhere, which only a copy can bear.
        found = self.stmt_at(address) if self.compiler.engine.works_on_copy else None
        return found if found and not _NO_EXPR.fullmatch(found.class_name) else None


def _new_nodes(compiler: Compiler) -> Nodes | None:
    ast = find_ast(compiler)
    return Nodes(compiler, ast) if ast and compiler.can_call(routines.DECL_KIND_NAME) else None


def find_nodes(compiler: Compiler) -> Nodes | None:
    """Return the thread's AST, if it has one and clang's functions can be called."""
    return compiler.once(_new_nodes)
