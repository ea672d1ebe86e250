"""Finds the declaration, as its author thinks of it, that a Decl or a location belongs to."""

from __future__ import annotations

import re
from typing import NamedTuple

from lldb_helpers.subjects.clang.locations import is_in_macro
from lldb_helpers.subjects.clang.nodes import Nodes
from lldb_helpers.subjects.clang.objects import Decl

# By the names that `Nodes.kind_of` gives.
SCOPES = frozenset({"TranslationUnit", "Namespace", "LinkageSpec", "Export"})
CLASSES = frozenset(
    {"Record", "CXXRecord", "ClassTemplateSpecialization", "ClassTemplatePartialSpecialization"}
    | {"Enum", "ObjCInterface", "ObjCImplementation", "ObjCCategory", "ObjCCategoryImpl"}
    | {"ObjCProtocol"}
)
FUNCTIONS = frozenset(
    {"Function", "CXXMethod", "CXXConstructor", "CXXDestructor", "CXXConversion"}
    | {"CXXDeductionGuide", "ObjCMethod"}
)
TEMPLATES = frozenset({"FunctionTemplate", "ClassTemplate", "VarTemplate", "TypeAliasTemplate"})
VARIABLES = frozenset(
    {"Var", "VarTemplateSpecialization", "VarTemplatePartialSpecialization", "Decomposition"}
)
_OTHERS = frozenset(
    {"Typedef", "TypeAlias", "Concept", "StaticAssert", "OMPDeclareReduction", "OMPDeclareMapper"}
)
OWNERS = CLASSES | FUNCTIONS | TEMPLATES | VARIABLES | _OTHERS

_MAX_NESTING = 64
_MAX_FROM_MACROS = 200  # each costs a few calls to place
_MAX_UNFINISHED_BYTES = 1 << 20
_NESTING = {b"{": 1, b"}": -1}
_PUNCTUATION = re.compile(
    rb"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|[{};]""", re.DOTALL
)


class Declaration(NamedTuple):
    """A function, class, variable or the like that has a qualified name, or a part of one."""

    owner: Decl
    locals: tuple[Decl, ...] = ()  # lambdas, local classes and their methods, outermost first

    @property
    def innermost(self) -> Decl:
        """The Decl that stands for it."""
        return self.locals[-1] if self.locals else self.owner


def is_lambda(nodes: Nodes, decl: Decl) -> bool:
    """Return whether the declaration is the class of a lambda."""
    decls = nodes.ast.decls
    is_made_up = decls.is_implicit(decl) and not decls.declaration_name(decl)
    return is_made_up and nodes.kind_of(decl) == "CXXRecord"


def _is_unfinished_at(nodes: Nodes, decl: Decl, location: int) -> bool:
    """Return whether the source goes on to `location` from where the range ends, with no end."""
    begin, end = nodes.range_of(decl)
    end = max(begin, end)
    if not 0 < location - end < _MAX_UNFINISHED_BYTES:
        return False
    source = nodes.locations.source_between(end, location)
    if not source or source.startswith(b"}"):
        return False
    ends_at_brace = nodes.kind_of(decl) in {*FUNCTIONS, *SCOPES, "FunctionTemplate"}
    depth = 0
    for token in _PUNCTUATION.findall(source):
        depth += _NESTING.get(token, 0)
        if depth <= 0 and (token == b";" or (token == b"}" and ends_at_brace)):
            return False
    return True


def _near(children: list[Decl], location: int) -> list[Decl]:
    """Return the children that could have the location, going by where their names are."""
    in_files = [at for at, child in enumerate(children) if not is_in_macro(child.location)]

    def distance(at: int) -> int:
        return abs(children[at].location - location)

    before = min(
        (i for i in in_files if children[i].location <= location), key=distance, default=-1
    )
    after = min((i for i in in_files if children[i].location > location), key=distance, default=-1)
    between = children[before + 1 : after if after > before else None]
    from_macros = [child for child in between if is_in_macro(child.location)][-_MAX_FROM_MACROS:]
    return [children[at] for at in (before, after) if at >= 0] + from_macros[::-1]


def _child_around(nodes: Nodes, context: Decl, location: int) -> Decl | None:
    decls = nodes.ast.decls
    written = [each for each in nodes.children(context) if not decls.is_implicit(each)]
    near = _near([each for each in written if each.location], location)
    if whole := next((each for each in near if nodes.range_of(each).has(location)), None):
        return whole
    earlier = [each for each in near if 0 < nodes.range_of(each).begin <= location]
    last = max(earlier, key=lambda each: nodes.range_of(each).begin, default=None)
    return last if last and _is_unfinished_at(nodes, last, location) else None


def _unwrapped(nodes: Nodes, decl: Decl | None) -> Decl | None:
    """Return what a friend's or a template's declaration declares; any other as it is."""
    if decl and nodes.kind_of(decl) == "Friend":
        decl = nodes.ast.decls.befriended(decl)
    if decl and nodes.kind_of(decl) in TEMPLATES:
        decl = nodes.ast.decls.templated(decl)
    return decl


def _function_around(nodes: Nodes, local_class: Decl, location: int) -> Decl | None:
    """Return the method of a local class, or the call operator of a lambda, with the location."""
    if not is_lambda(nodes, local_class):
        member = _unwrapped(nodes, _child_around(nodes, local_class, location))
    else:
        first = _unwrapped(nodes, next(iter(nodes.children(local_class)), None))
        member = first if first and nodes.range_of(first).has(location) else None
    return member if member and nodes.kind_of(member) in FUNCTIONS else None


def _locals_around(nodes: Nodes, context: Decl, location: int) -> tuple[Decl, ...]:
    """Return the lambdas, local classes and methods that have the location, outermost first."""
    found: list[Decl] = []
    for _ in range(_MAX_NESTING):
        is_function = nodes.kind_of(context) in FUNCTIONS
        earlier = [
            each
            for each in nodes.children(context)
            if nodes.kind_of(each) == "CXXRecord"
            and (is_function or is_lambda(nodes, each))
            and nodes.locations.in_file(each.location) <= location
        ]
        method = _function_around(nodes, earlier[-1], location) if earlier else None
        if not method:
            break
        found += [earlier[-1], method]
        context = method
    return tuple(found)


def declaration_at(nodes: Nodes, location: int) -> Declaration | None:
    """Return the declaration in whose text the location is. Of a template, it is the pattern."""
    location = nodes.locations.in_file(location)
    if not location:
        return None
    context, owner = nodes.ast.unit, None
    for _ in range(_MAX_NESTING):
        # A file may be included in the midst of a namespace, a class or a function.
        places = nodes.locations.with_includes(location)
        around = (_child_around(nodes, context, place) for place in places)
        child = _unwrapped(nodes, next(filter(None, around), None))
        if child and nodes.kind_of(child) in OWNERS:
            owner = child
        if not child or nodes.kind_of(child) not in SCOPES | CLASSES:
            break
        context = child
    if not owner:
        return None
    # A lambda in an initializer is in the scope around its owner.
    scope = owner if nodes.kind_of(owner) in FUNCTIONS else context
    return Declaration(owner, _locals_around(nodes, scope, location))


def is_same_owner(nodes: Nodes, first: Declaration, second: Declaration) -> bool:
    """Return whether they are one piece of source, as a template and its instantiations are."""
    in_file = nodes.locations.in_file
    return in_file(first.owner.location) == in_file(second.owner.location)


def is_built_in(nodes: Nodes, decl: Decl) -> bool:
    """Return whether it is, or is a part of, a function that clang declared at its first use."""
    is_implicit = nodes.ast.decls.is_implicit
    return any(is_implicit(each) and nodes.kind_of(each) == "Function" for each in decl.path)


def declaration_of(nodes: Nodes, decl: Decl) -> Declaration | None:
    """Return the declaration that a Decl is, or is a part of; None for a built-in or a scope."""
    rest = [each for each in decl.path if nodes.kind_of(each) not in SCOPES]
    owner = None
    while rest and (not owner or nodes.kind_of(owner) in CLASSES):
        if nodes.kind_of(rest[0]) not in OWNERS or is_lambda(nodes, rest[0]):
            break
        owner = rest.pop(0)
    found = Declaration(owner) if owner and owner.location else None
    # A parameter, or a lambda in an initializer, has only the scope around its owner as its parent.
    if rest and (not owner or nodes.kind_of(owner) in CLASSES):
        written_in = declaration_at(nodes, rest[0].location)
        if written_in and not (found and is_same_owner(nodes, found, written_in)):
            found = written_in
    local = tuple(each for each in rest if nodes.kind_of(each) in CLASSES | FUNCTIONS)
    return found and found._replace(locals=local)
