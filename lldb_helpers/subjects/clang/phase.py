"""Which part of clang's front end a thread is in."""

from __future__ import annotations

import re

from lldb_helpers.base.cxx_names import shorten
from lldb_helpers.llvm.stop import Stop
from lldb_helpers.report.kinds import VERIFIER_KINDS, Kind, Phase
from lldb_helpers.subjects.clang.find import is_in_clang

# For names as `shorten` leaves them. The innermost frame that matches decides.
_PHASES = {
    Phase.CONSTANT_EVALUATION: re.compile(
        r"clang::(interp::|Expr::(Evaluate|tryEvaluate|is\w*ConstantExpr|getIntegerConstantExpr)"
        r"|VarDecl::(evaluate|checkForConstantInit))"
    ),
    Phase.CODEGEN: re.compile(r"clang::CodeGen::|CodeGeneratorImpl::"),
    Phase.SEMA: re.compile(r"clang::(Sema\w*|sema|TemplateDeclInstantiator|TreeTransform<...>)::"),
    Phase.PARSER: re.compile(r"clang::(Parser::|ParseAST$)"),
    Phase.PREPROCESSOR: re.compile(r"clang::(Preprocessor|TokenLexer|MacroArgs)::"),
    Phase.SERIALIZATION: re.compile(r"clang::AST(Decl|Stmt|Record)?(Reader|Writer)::"),
}
# These use the phases above for their own ends, so they count wherever they are on the stack.
_CLIENTS = {
    Phase.ANALYZER: re.compile(r"clang::ento::|AnalysisConsumer::"),
    Phase.CLANG_TIDY: re.compile(r"clang::(tidy::\w+::\w+::|tidy::ClangTidyCheck|ast_matchers::)"),
}
_BACK_END = re.compile(
    r"clang::([eE]mitBackendOutput|BackendConsumer::LinkInModules|[eE]mbedBitcodeInModule)"
)
# For a stack that can't be unwound, or has no names. The innermost entry decides.
_ENTRIES = {
    Phase.CODEGEN: re.compile(r"Generating code for|LLVM IR generation|Mangling declaration"),
    Phase.SEMA: re.compile(r": instantiating "),
    Phase.ANALYZER: re.compile(r"While analyzing stack|: Error evaluating "),
    Phase.CLANG_TIDY: re.compile(r"^ASTMatcher: "),
    Phase.FRONT_END: re.compile(r": (current parser token|parsing |in compound statement|at anno)"),
}
_BACK_END_KINDS = (*VERIFIER_KINDS, Kind.ISEL)


def _phase(stop: Stop) -> Phase | None:
    if not is_in_clang(stop.compiler.stack) or stop.kind in _BACK_END_KINDS or stop.running.name:
        return None
    names = [shorten(frame.symbol) for frame in stop.frames]
    if stop.running.managers or any(map(_BACK_END.match, names)):
        return None
    for phase, pattern in _CLIENTS.items():
        if any(map(pattern.match, names)):
            return phase
    for name in names:
        for phase, pattern in _PHASES.items():
            if pattern.match(name):
                return phase
    entry = stop.stack_entries[-1] if stop.stack_entries else ""
    return next((phase for phase, pattern in _ENTRIES.items() if pattern.search(entry)), None)


def front_end_phase(stop: Stop) -> Phase | None:
    """Return the phase of the selected frame; None outside clang's front end."""
    return stop.once(_phase)
