"""Finishes a report's next steps, for wherever its reader is.

Diagnosis says what to do in a few plain forms, as though the failing command could simply be
typed again:

    (lldb) COMMAND
    lldb-helpers bisect|blame|run [OPTIONS] -- FAILING COMMAND
    lldb-helpers bisect --test TEST -- COMMAND THAT BUILDS THE FAILING PROGRAM
    lldb -o 'COMMAND --watch' -o run -- FAILING COMMAND

Whether it can is known only out here, once the drivers have ended and removed their files. Where
it can't, the step gives way to the next best: bisect to a bundle, and that to a prompt.
"""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from lldb_helpers.base.shell import CLI_NAME, in_folder, our_command, shell_command, shell_word
from lldb_helpers.report.kinds import Kind
from lldb_helpers.report.wire import Answer
from lldb_helpers.runner.advice.core_folder import known_folder, usable_folder
from lldb_helpers.runner.advice.lines import (
    free_bundle_name,
    lldb_option,
    lldb_with_plugin,
    rerun_line,
    watch_line,
)
from lldb_helpers.runner.advice.reruns import Reruns, find_reruns

if TYPE_CHECKING:
    from lldb_helpers.runner.cores import CoreOptions

_PROMPT = "(lldb) "
_FIRST_LOOK = "crash-bt"  # at a prompt, where there is nothing better to do
_NO_ENGINE = "none"
_PIPE_IS_GONE = "its input came from a pipe or a terminal; to go further, give it as a file"


def _can_print(answer: Answer) -> bool:
    """Return whether the process's IR can be printed, as far as making the report has shown."""
    function = answer.report.function
    return answer.engine != _NO_ENGINE and not (function and function.ir is None)


class _Advisor:
    """Finishes the steps for a reader at a shell, who can only run the command again."""

    def __init__(
        self,
        answer: Answer,
        reruns: Reruns,
        lldb: str | None = None,
        *,
        timeout: float | None = None,
        promised_bundles: set[str] | None = None,
    ) -> None:
        self._timeout = timeout  # that `run` was given
        # The failures of one build share this, so that each is offered a folder of its own.
        self._promised_bundles = set() if promised_bundles is None else promised_bundles
        self._report = answer.report
        self._can_print = _can_print(answer)
        self._reruns = reruns
        self._lldb = lldb

    def finish(self) -> None:
        """Replace the report's steps."""
        lines = [self._line(step) for step in self._report.next_steps]
        self._report.next_steps = list(dict.fromkeys(filter(None, lines)))

    def _line(self, step: str) -> str | None:
        """Return the line for a step in one of the plain forms, or None if none would run."""
        if step.startswith(_PROMPT):
            return self._typed(step.removeprefix(_PROMPT))
        our_part, _, _failing_command = step.partition(" -- ")
        if " --test " in our_part:  # it builds the program that failed
            line = shell_word(our_command()) + step.removeprefix(CLI_NAME)
            return in_folder(line, self._report.cwd)
        program, *words = shlex.split(our_part)
        if program == "lldb":
            return self._watch(words[words.index("-o") + 1])
        subcommand, *options = words
        if subcommand == "bisect":
            return self._bisect()
        if subcommand == "blame":
            return self._blame()
        if "--bundle" in options:
            return self._bundle()
        return self._run(options) or self._prompt(_FIRST_LOOK)

    def _typed(self, command: str) -> str | None:
        """Return the line for a step that was meant to be typed in lldb."""
        if command.endswith(" --watch"):
            return self._watch(command)
        if command.split()[0] == "run":  # the watch's line does that
            return None
        return self._prompt(command)

    def _timeout_option(self) -> list[str]:
        if self._report.kind == Kind.HANG and self._timeout:
            return ["--timeout", f"{self._timeout:g}"]
        return []

    def _run(self, options: Sequence[str]) -> str | None:
        would_never_end = self._report.kind == Kind.HANG and not self._timeout
        if not self._reruns.best or would_never_end:
            return None
        words = ["run", *options, *self._timeout_option(), *lldb_option(self._lldb)]
        return rerun_line(words, self._reruns.best)

    def _bisect(self) -> str | None:
        if not self._reruns.compile:
            return self._bundle()
        return rerun_line(["bisect", *self._timeout_option()], self._reruns.compile)

    def _blame(self) -> str | None:
        from lldb_helpers.runner.blame.addresses import can_fix_addresses

        rerun = self._reruns.best
        if not rerun or not can_fix_addresses():
            return None
        return rerun_line(["blame", *lldb_option(self._lldb)], rerun)

    def _watch(self, command: str) -> str | None:
        if not self._reruns.process:
            return self._prompt(_FIRST_LOOK)
        return watch_line(command, self._reruns.process, self._lldb)

    def _bundle_name(self, folder: str | None = None) -> str:
        """Return the name for a line that runs in `folder`, or else anywhere."""
        here = folder or os.getcwd()
        name = free_bundle_name(here, self._promised_bundles)
        return name if folder else os.path.join(here, name)

    def _bundle(self) -> str | None:
        rerun = self._reruns.best
        if rerun and (line := self._run(["--bundle", self._bundle_name(rerun.folder)])):
            return line
        if self._can_print:
            return self._bundle_from_memory()
        return self._prompt(_FIRST_LOOK)  # a bundle from memory would have no module

    def _bundle_from_memory(self) -> str | None:
        """Return the line that makes a bundle without running the command."""
        return None

    def _prompt(self, command: str) -> str | None:
        """Return the line that leads to an lldb prompt at the failure, to type `command` at."""
        return self._run(["--debug"])


class _AfterPromptAdvisor(_Advisor):
    """For a reader at a shell who has just left the prompt of `run --debug`."""

    def _prompt(self, command: str) -> str | None:
        return None


class _PromptAdvisor(_Advisor):
    """For a reader who is in lldb."""

    def _typed(self, command: str) -> str | None:
        return self._prompt(command)

    def _bundle_from_memory(self) -> str | None:
        return self._prompt(f"crash-explain --bundle {shlex.quote(self._bundle_name())}")

    def _prompt(self, command: str) -> str | None:
        return _PROMPT + command


class _CoreAdvisor(_Advisor):
    """For a reader at a shell who has a core."""

    def __init__(self, answer: Answer, reruns: Reruns, core: str, options: CoreOptions) -> None:
        super().__init__(answer, reruns, options.lldb)
        self._core = os.path.abspath(core)
        self._options = options

    def _core_line(self, *words: str) -> str:
        options = lldb_option(self._lldb)
        for option, path in ("--exe", self._options.exe), ("--sysroot", self._options.sysroot):
            if path:
                options += [option, os.path.abspath(path)]
        if self._options.force:
            options.append("--force")
        return shell_command([our_command(), "core", *words, *options, self._core])

    def _bundle_from_memory(self) -> str | None:
        return self._core_line("--bundle", self._bundle_name())

    def _prompt(self, command: str) -> str | None:
        return self._core_line("--debug")


class _AttachAdvisor(_Advisor):
    """For a reader at a shell whose process is still running."""

    def __init__(self, answer: Answer, reruns: Reruns, pid: int, lldb: str | None) -> None:
        super().__init__(answer, reruns, lldb)
        self._pid = str(pid)

    def _bundle_from_memory(self) -> str | None:
        words = ["attach", "--bundle", self._bundle_name(), *lldb_option(self._lldb), self._pid]
        return shell_command([our_command(), *words])

    def _prompt(self, command: str) -> str | None:
        return shell_command([*lldb_with_plugin(self._lldb), "-p", self._pid, "-o", command])


def advise_after_run(
    answers: Sequence[Answer],
    timeout: float | None = None,
    lldb: str | None = None,
    crash_script: str | None = None,
    *,
    had_prompt: bool = False,
) -> None:
    """Finish the steps for the failures of a command, or of clang's script, that `run` ran."""
    advisor = _AfterPromptAdvisor if had_prompt else _Advisor
    promised_bundles: set[str] = set()
    for answer in answers:
        report = answer.report
        reruns = find_reruns(answer, report.cwd, may_ask=True)
        if crash_script:
            reruns = reruns.through_script(crash_script)
        if reruns.lost_its_pipe and report.next_steps:
            report.warnings.append(_PIPE_IS_GONE)
        advisor(answer, reruns, lldb, timeout=timeout, promised_bundles=promised_bundles).finish()


def _reruns_of_core(answer: Answer, core: str | None) -> Reruns:
    """Set the report's `cwd` if it can be known, and return the ways to have the failure again."""
    answer.report.cwd = known_folder(answer, core)
    return find_reruns(answer, usable_folder(answer, core))


def advise_on_core(answer: Answer, core: str, options: CoreOptions) -> None:
    """Finish the steps for a core that was read with `options`."""
    reruns = _reruns_of_core(answer, core)
    if options.sysroot or options.force:  # this machine's files are not those that failed
        reruns = Reruns()
    _CoreAdvisor(answer, reruns, core, options).finish()


def advise_attached(answer: Answer, pid: int, lldb: str | None = None) -> None:
    """Finish the steps for a process that was left running."""
    _AttachAdvisor(answer, find_reruns(answer, answer.report.cwd), pid, lldb).finish()


def advise_at_prompt(answer: Answer, is_core: bool, core: str | None) -> None:
    """Finish the steps for a reader in lldb. `core` is the path of its core, if lldb tells."""
    reruns = _reruns_of_core(answer, core) if is_core else find_reruns(answer, answer.report.cwd)
    _PromptAdvisor(answer, reruns).finish()
