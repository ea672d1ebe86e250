"""Finds a pass in the new pass manager's pipeline, by its name in `-passes=` or by its class.

No table maps a name to code. So LLVM's own parser builds the pass, in the engine's copy, and its
PassModel gives the class. That works for a plugin's passes too, and needs no symbol of the pass.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from lldb_helpers.base.cxx_names import shorten
from lldb_helpers.base.encoding import encode
from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.integers import PAGE, WORD, unpack_words
from lldb_helpers.engines.protocol import QUICK_SECONDS
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.passes.names import bare
from lldb_helpers.llvm.passes.new_manager import RUN_SLOT, all_pass_names
from lldb_helpers.llvm.passes.objects import name_from, type_name_of_vtable
from lldb_helpers.llvm.passes.sites import PassSite, PipelineSearch, comparable
from lldb_helpers.llvm.routines import PARSE_PIPELINE, PLUGIN_INFO

# Gives up to so many words from an address.
ReadWords = Callable[[int, int], Sequence[int]]

# By the number of a PassModel's methods. LLVM 12 added isRequired, and 14 printPipeline.
_NAME_SLOTS = {4: 3, 5: 3, 6: 4}
_MODEL_CLASS = re.compile(r"llvm::detail::PassModel<[^,]+, ([^<,]+)")
_HOLDS_PASSES = re.compile(
    r"\w*(PassManager|To\w+PassAdaptor|RepeatedPass)|ModuleInlinerWrapperPass|CoroConditionalWrapper"
)
_LOOP_PREPARATION = {"LoopSimplifyPass", "LCSSAPass"}  # every loop adaptor holds these
_HOLDER_WORDS = 40  # the inliner's wrapper has its three managers within these
_MAX_PASSES = 4096  # in one manager, and in all of a pipeline's
_BUILDER_BYTES = 16 << 10  # more than sizeof(PassBuilder)
_REGISTER_CALLBACKS = 3 * WORD  # in a PassPluginLibraryInfo
_MODEL_RUN_BYTES = 256  # it calls the pass's own `run` within these


class _Model(NamedTuple):
    """One instantiation of PassModel."""

    vtable: int
    class_name: str


def _class_of(compiler: Compiler, vtable: int) -> str | None:
    """Return the pass's class, if this is the vtable of a PassModel."""
    memory = compiler.memory
    words = memory.words(vtable, max(_NAME_SLOTS) + 1) if memory.in_module(vtable) else ()
    methods = list(itertools.takewhile(memory.is_code, words))
    if len(methods) not in _NAME_SLOTS:
        return None
    method = methods[_NAME_SLOTS[len(methods)]]
    if not compiler.engine.works_on_copy:
        symbol = compiler.symbols.locate(method).symbol
        spelled = _MODEL_CLASS.match(symbol or type_name_of_vtable(compiler, vtable) or "")
        return bare(spelled[1]) if spelled else None
    text = name_from(compiler, method)  # a model's ignores `this`
    return text and bare(text)


def _pointed_to(
    words: Sequence[int], read: ReadWords, is_model: Callable[[int], object]
) -> Iterator[int]:
    """Yield the PassModels among the words, and in whatever among them is a std::vector."""
    yield from filter(is_model, words)
    for begin, end, capacity in zip(words, words[1:], words[2:]):
        if 0 < end - begin <= _MAX_PASSES * WORD and (begin | end) % WORD == 0 and end <= capacity:
            elements = read(begin, (end - begin) // WORD)
            yield from itertools.takewhile(is_model, elements)


def _models(
    compiler: Compiler, words: Sequence[int], read: ReadWords, seen: set[int]
) -> set[_Model]:
    """Return the passes that `words` lead to through any managers, apart from those `seen`."""

    def model_at(address: int) -> _Model | None:
        start = read(address, 1) if address % WORD == 0 else ()
        class_name = compiler.once(_class_of, start[0]) if start else None
        return _Model(start[0], class_name) if class_name else None

    models = set()
    pending = [words]
    while pending and len(seen) < _MAX_PASSES:
        for address in _pointed_to(pending.pop(), read, model_at):
            model = model_at(address)
            if not model or address in seen:
                continue
            seen.add(address)
            if _HOLDS_PASSES.fullmatch(model.class_name):
                pending.append(read(address, _HOLDER_WORDS))
            else:
                models.add(model)
    return models


def _in_pipeline(compiler: Compiler, held: Sequence[int]) -> set[_Model]:
    return _models(compiler, held, compiler.memory.words, seen=set())


def _stand_in_builder(compiler: Compiler) -> int:
    """Return a PassBuilder in the copy that knows LLVM's passes and the plugins', and no target.

    All zeros make a valid one, with empty lists of callbacks.
    """
    engine = compiler.engine
    builder = engine.store(bytes(_BUILDER_BYTES))
    if compiler.platform.arch.result_is_first_argument:
        for plugin in compiler.symbols.definitions(PLUGIN_INFO):
            info = engine.store(bytes(_REGISTER_CALLBACKS + WORD))
            if engine.call(plugin.address, info, seconds=QUICK_SECONDS).returned:
                [register] = unpack_words(engine.read(info + _REGISTER_CALLBACKS, WORD))
                engine.call(register, builder, seconds=QUICK_SECONDS)
    return builder


def _parsed_so_far(_: Compiler) -> set[int]:
    """Return the set, kept by `once`, of the PassModels that were built in the compiler's copy."""
    return set()


def _parsed_by(compiler: Compiler, builder: int, name: str) -> set[_Model]:
    """Return the passes that `builder` makes of `name`, in the copy."""
    engine, text = compiler.engine, encode(name)
    manager = engine.store(bytes(_HOLDER_WORDS * WORD))
    has_hidden_argument = compiler.platform.arch.result_is_first_argument
    error = [engine.store(bytes(WORD))] if has_hidden_argument else []
    arguments = (*error, builder, manager, engine.store(text), len(text))
    # Where we can't give it a place for its Error, it faults, but only when its work is done.
    compiler.call(PARSE_PIPELINE, *arguments, seconds=QUICK_SECONDS)

    def read(address: int, count: int) -> Sequence[int]:
        is_new = address >= PAGE and not compiler.memory.region(address)  # not the process's own
        try:
            return unpack_words(engine.read(address, count * WORD)) if is_new else ()
        except HelperError:
            return ()

    # An adaptor's size isn't known, so what is read of it may run into an earlier name's passes.
    models = _models(compiler, read(manager, _HOLDER_WORDS), read, compiler.once(_parsed_so_far))
    if len(models) > 1:
        models = {model for model in models if model.class_name not in _LOOP_PREPARATION}
    return models if len(models) == 1 else set()  # `default<O2>` is no pass


def _parsed(compiler: Compiler, builder: int | None, name: str) -> set[_Model]:
    if not compiler.has(PARSE_PIPELINE) or not compiler.engine.works_on_copy:
        return set()
    by_own_builder = _parsed_by(compiler, builder, name) if builder else set()
    return by_own_builder or _parsed_by(compiler, compiler.once(_stand_in_builder), name)


def _site(compiler: Compiler, model: _Model) -> PassSite:
    memory, symbols = compiler.memory, compiler.symbols
    entry = memory.word_or_zero(model.vtable + RUN_SLOT * WORD)
    code = memory.read_some(entry, _MODEL_RUN_BYTES)
    callees = (
        symbols.behind_stub(branch.target)
        for branch in compiler.platform.arch.direct_branches(code, entry)
        if symbols.locate(branch.address).start == entry
    )
    own_method = f"{model.class_name.rpartition('::')[2]}::run"
    bodies = (at for at in callees if shorten(symbols.locate(at).symbol or "").endswith(own_method))
    return PassSite(entry, model.vtable, returns_object=True, body=next(bodies, entry))


def search(
    compiler: Compiler, held: Sequence[int], name: str, builder: int | None
) -> PipelineSearch:
    """Return where the pass starts. `held` leads to the pipeline; `builder` may have built that."""
    parsed = _parsed(compiler, builder, name)
    in_pipeline = compiler.once(_in_pipeline, tuple(held))
    # A class has a PassModel for each kind of unit, and each library may have its own copy.
    classes = {model.class_name for model in parsed} or {
        model.class_name
        for model in in_pipeline
        if comparable(model.class_name) == comparable(name)
    }
    found = {model for model in in_pipeline if model.class_name in classes}
    if found:
        return PipelineSearch([_site(compiler, model) for model in found], [])
    others = [] if parsed else [*all_pass_names(compiler), *(m.class_name for m in in_pipeline)]
    # A pass may build a pipeline of its own as it runs.
    return PipelineSearch([_site(compiler, model) for model in parsed], others, is_listed=False)
