"""Resolves what a user types after a command to a node of clang's AST, and prints it."""

from __future__ import annotations

from collections.abc import Iterator

from lldb_helpers.base.errors import HelperError
from lldb_helpers.llvm.stop import Stop
from lldb_helpers.process.variables import address_of, classes_of, is_address, lookup
from lldb_helpers.report.kinds import Language, Phase
from lldb_helpers.subjects.clang.classes import holds_qual_type, is_of_clang
from lldb_helpers.subjects.clang.codegen import function_being_emitted
from lldb_helpers.subjects.clang.declarations import CLASSES, OWNERS, SCOPES, TEMPLATES, Declaration
from lldb_helpers.subjects.clang.names import plain_name
from lldb_helpers.subjects.clang.nodes import Nodes, find_nodes
from lldb_helpers.subjects.clang.objects import Decl
from lldb_helpers.subjects.clang.phase import front_end_phase
from lldb_helpers.subjects.clang.printing import dump, dump_declaration, dump_type, listing_of
from lldb_helpers.subjects.clang.work import current_work
from lldb_helpers.subjects.ir.lookup import named_value
from lldb_helpers.subjects.protocol import Listing, Wanted

_SEARCH_SECONDS = 20.0


def _require_nodes(stop: Stop) -> Nodes:
    nodes = find_nodes(stop.compiler)
    if not nodes:
        raise HelperError(
            "no AST of clang's can be read in this thread; "
            "stop in the front end of a clang that has symbols"
        )
    return nodes


def print_current_declaration(stop: Stop) -> Listing:
    """Return the AST of the declaration that the selected frame is working on."""
    nodes, work = _require_nodes(stop), current_work(stop)
    if not work or not work.declaration:
        raise HelperError("there is no current declaration; try `ir-dump --ast --module`")
    printed = dump_declaration(nodes, work.declaration, work.is_instantiating)
    return listing_of(nodes, printed, "the declaration", work.node)


def _is_class_of(nodes: Nodes, decl: Decl, name: str) -> bool:
    is_class = nodes.kind_of(decl) in CLASSES
    return is_class and name.startswith(f"{plain_name(nodes, Declaration(decl))}::")


def _owners_in(nodes: Nodes, context: Decl, wanted: str) -> Iterator[Decl]:
    """Yield the declarations in a scope, and in those of its classes that `wanted` names."""
    pending, seen = [context], {context.address}
    while pending:
        for child in nodes.children(pending.pop()):
            kind = nodes.kind_of(child)
            if child.address in seen or nodes.ast.decls.is_implicit(child):
                continue
            seen.add(child.address)
            if kind in OWNERS:
                yield child
            inner = nodes.ast.decls.templated(child) if kind in TEMPLATES else child
            if inner and (kind in SCOPES or _is_class_of(nodes, inner, wanted)):
                pending.append(inner)


def _print_by_name(stop: Stop, name: str) -> Listing:
    """Return every declaration with that qualified name, as overloads and prototypes share one."""
    nodes, work = _require_nodes(stop), current_work(stop)
    if work and work.declaration and plain_name(nodes, work.declaration) == name:
        return print_current_declaration(stop)
    listings = []
    deadline = stop.compiler.engine.deadline(_SEARCH_SECONDS)
    for decl in _owners_in(nodes, nodes.ast.unit, name):
        if deadline.has_passed:
            stop.compiler.warn("the search took too long, so some declarations were not tried")
            break
        if plain_name(nodes, Declaration(decl)) == name:
            listings.append(listing_of(nodes, dump(nodes, decl), name))
    if not listings:
        raise HelperError(f"clang has no declaration {name} yet; give its qualified name")
    text = "".join(listing.text or "" for listing in listings)
    return Listing(text or None, all(listing.is_complete for listing in listings))


def _print_at(nodes: Nodes, address: int, what: str) -> Listing | None:
    if node := nodes.node_at(address):
        return listing_of(nodes, dump(nodes, node), what)
    if nodes.is_qual_type(address):
        return listing_of(nodes, dump_type(nodes, address), what)
    return None


def _print_variable_or_address(stop: Stop, what: str, only_ast: bool) -> Listing | None:
    frames = stop.selected_frames
    is_number = is_address(what)
    classes = [] if is_number else classes_of(lookup(frames, what)[1])
    only_ast = only_ast or is_of_clang(classes)
    nodes = _require_nodes(stop) if only_ast else find_nodes(stop.compiler)
    if not nodes:
        return None
    address = address_of(frames, what)
    if holds_qual_type(classes):
        address = stop.compiler.memory.word_or_zero(address)
    listing = _print_at(nodes, address, what)
    if not listing and only_ast:
        raise HelperError(f"{what} is no Decl, Stmt or type of this AST; check that it is set here")
    return listing


def _is_only_in_ast(stop: Stop, what: str | None) -> bool:
    """Return whether it is `@name`, and CodeGen has made nothing of that name."""
    if not what or not what.startswith("@") or not find_nodes(stop.compiler):
        return False
    try:
        named_value(stop, what)
    except HelperError:
        return True
    return False


def print_ast(stop: Stop, wanted: Wanted) -> Listing | None:
    """Return what `ir-dump` is asked for; None if it is to be sought in another language.

    Names and the module mean the AST's unless CodeGen is at work, or only the AST will do.
    """
    what, whole_unit, language = wanted
    only_ast = language == Language.CLANG_AST
    phase = front_end_phase(stop)
    if not phase and not only_ast:
        return None
    is_in_codegen = phase == Phase.CODEGEN or function_being_emitted(stop) is not None
    if what and not whole_unit and what[0] not in "@%":
        return _print_variable_or_address(stop, what, only_ast or not is_in_codegen)
    if is_in_codegen and not only_ast and not _is_only_in_ast(stop, what):
        return None
    if whole_unit:
        nodes = _require_nodes(stop)
        return listing_of(nodes, dump(nodes, nodes.ast.unit), "the translation unit")
    if not what:
        return print_current_declaration(stop)
    if what.startswith("%"):
        raise HelperError("the AST has no %names; give @NAME, a variable or an address")
    return _print_by_name(stop, what[1:].strip('"'))
