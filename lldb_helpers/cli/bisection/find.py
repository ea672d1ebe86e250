"""From a command to the pass that makes it fail."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Callable

from lldb_helpers.cli.bisection import inputs
from lldb_helpers.cli.bisection.compiler import LLVM_LIMIT, SIL_LIMIT, recognise
from lldb_helpers.cli.bisection.culprit import Culprit
from lldb_helpers.cli.bisection.llvm_blame import blame_llvm_pass
from lldb_helpers.cli.bisection.search import choose_failure
from lldb_helpers.cli.bisection.sil_blame import blame_sil_pass
from lldb_helpers.cli.bisection.trials import Trials


def find_culprit(
    command: Sequence[str],
    *,
    test: str | None = None,
    timeout: float | None = None,
    stdin: Path | None = None,
    progress: Callable[[str], None] = lambda line: None,
) -> Culprit:
    """Raises NoResult where there is no answer. Without `stdin`, the command may get our own."""
    with tempfile.TemporaryDirectory(prefix="lldb-helpers-bisect-") as folder:
        scratch = Path(folder)
        compiler = inputs.save_substitutions(recognise(command, scratch), scratch)
        stdin = stdin or inputs.save_stdin(compiler, scratch)
        trials = Trials(compiler, scratch, stdin, test, timeout, progress)
        if compiler.family == "swift":
            trials.option = SIL_LIMIT
            culprit = blame_sil_pass(trials, choose_failure(trials))
            if culprit:
                return culprit
            progress("no SIL pass is to blame; on to LLVM's")
            trials.option, trials.verifier_flags = LLVM_LIMIT, ()
        return blame_llvm_pass(trials, choose_failure(trials))
