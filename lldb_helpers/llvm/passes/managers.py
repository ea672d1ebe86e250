"""The pass managers in whose pipelines a pass can be found before it runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, Optional

from lldb_helpers.engines.routines import Routine
from lldb_helpers.llvm import routines
from lldb_helpers.llvm.compiler import Compiler
from lldb_helpers.llvm.passes import legacy_pipeline, new_pipeline
from lldb_helpers.llvm.passes.sites import PipelineSearch

# It takes words that lead to the pipeline, the pass's name, and the PassBuilder if that is known.
Search = Callable[[Compiler, Sequence[int], str, Optional[int]], PipelineSearch]


class Manager(NamedTuple):
    """One kind of pass manager."""

    name: str
    starts: Sequence[Routine]  # the methods that run a whole pipeline on their argument
    returns_object: bool  # whether those do
    nests: bool  # whether those are called for the pipelines within a pipeline too
    search: Search
    is_usually_nested: bool = False  # if so, stop only at the first call after a PassBuilder's


MANAGERS = (
    Manager(
        "new pass manager",
        (routines.RUN_MODULE_PIPELINE,),
        returns_object=True,
        nests=True,
        search=new_pipeline.search,
    ),
    Manager(  # as a JIT runs it, on each function that it has made
        "new pass manager",
        (routines.RUN_FUNCTION_PIPELINE,),
        returns_object=True,
        nests=True,
        search=new_pipeline.search,
        is_usually_nested=True,
    ),
    Manager(
        "legacy pass manager",
        (routines.RUN_LEGACY_PIPELINE, routines.RUN_LEGACY_FUNCTION_PIPELINE),
        returns_object=False,
        nests=False,
        search=legacy_pipeline.search,
    ),
)
