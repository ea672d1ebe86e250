"""Runs the scripts that might reproduce a failure, until one does."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from lldb_helpers.base.encoding import encode
from lldb_helpers.bundle.folder import BITCODE, MODULE, SCRIPT, Manifest, Origin, Shows
from lldb_helpers.bundle.module_state import ModuleState
from lldb_helpers.bundle.recipes import Recipe, Recipes
from lldb_helpers.bundle.script import script_text
from lldb_helpers.report.kinds import Kind
from lldb_helpers.toolchain.compilers import Tool
from lldb_helpers.toolchain.run import Compiled, TimeLimit, run_compile
from lldb_helpers.toolchain.same_failure import fails_alike

# Later recipes are ever wilder guesses, so the search for one module ends at either bound.
_MAX_RECIPES = 24
_SEARCH_SECONDS = 300.0
HANG_SECONDS = 5.0  # that a hang must outlast where there was no --timeout, as with a core


@dataclass(frozen=True)
class Attempt:
    """A script for a module, and how it did."""

    module: ModuleState
    is_valid: bool  # whether the module passes the verifier
    recipe: Recipe
    program: str
    module_file: str
    reproduces: bool | None = None  # None if there was no tool to try it with
    outcome: str | None = None  # of its run

    @property
    def script(self) -> str:
        """The text of repro.sh."""
        return script_text(self.recipe, self.program, self.module_file)

    @property
    def rank(self) -> tuple[bool, bool, bool]:
        """A key that is greater for the attempt that makes the better bundle."""
        return bool(self.reproduces), self.is_valid, self.module.origin == Origin.PASS_ENTRY

    def describe(self, manifest: Manifest) -> None:
        """Fill in the manifest of a bundle that is made of it."""
        manifest.shows = Shows.PASS if self.is_valid else Shows.SYMPTOM
        manifest.origin = self.module.origin
        manifest.guilty_pass = self.module.guilty_pass
        manifest.tool = self.recipe.tool
        manifest.arguments = list(self.recipe.arguments)
        manifest.program = self.program
        manifest.module = self.module_file
        manifest.outcome = self.outcome


def best_of(attempts: Iterable[Attempt]) -> Attempt | None:
    """Return the first attempt that shows the whole failure, or else the one that comes nearest."""
    tried = []
    for attempt in attempts:
        if attempt.reproduces and attempt.is_valid:
            return attempt
        tried.append(attempt)
    return max(tried, key=lambda attempt: attempt.rank, default=None)


def write_texts(folder: Path, texts: dict[str, str]) -> None:
    """Write each text under its path, in a scratch folder."""
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(encode(text))


def try_bundle(folder: Path, texts: dict[str, str], seconds: float) -> Compiled:
    """Write a bundle's texts into a scratch folder, and return how its script ends there."""
    write_texts(folder, texts)
    return run_compile(["/bin/sh", SCRIPT], folder / "log", TimeLimit(seconds), cwd=folder)


@dataclass
class RecipeRunner:
    """Tries recipes in a scratch folder."""

    recipes: Recipes
    scratch: Path
    seconds: float  # for one run; a hang is one that outlasts it

    def save(self, module: ModuleState) -> None:
        """Make this the module that scripts are run on."""
        write_texts(self.scratch, {MODULE: module.text, BITCODE: module.bitcode or ""})

    def run(self, attempt: Attempt) -> tuple[Attempt, Path]:
        """Return the attempt with how its script did on the saved module, and the script's log."""
        ran = try_bundle(self.scratch, {SCRIPT: attempt.script}, self.seconds)
        is_alike = fails_alike(self.recipes.report, ran.status, ran.stderr)
        return replace(attempt, reproduces=is_alike, outcome=ran.outcome), ran.log

    def best_attempt(self, module: ModuleState) -> Attempt:
        """Return the first attempt on a module that reproduces the failure, or else the first."""
        self.save(module)
        is_valid = self._is_valid(module)
        give_up_at = time.monotonic() + _SEARCH_SECONDS
        # The text parser refuses some broken IR that the bitcode reader lets through.
        files = [MODULE, BITCODE] if module.bitcode else [MODULE]
        attempts = []
        for file in files:
            tried = set()
            for recipe in itertools.islice(self.recipes.for_module(module, is_valid), _MAX_RECIPES):
                if recipe in tried or time.monotonic() >= give_up_at:
                    continue
                tried.add(recipe)
                attempt = self._try(module, is_valid, recipe, file)
                if attempt.reproduces:
                    return attempt
                attempts.append(attempt)
        return attempts[0]

    def _is_valid(self, module: ModuleState) -> bool:
        """Return whether the module is valid, which it is taken to be if opt can't say."""
        if module.origin == Origin.MEMORY and self.recipes.report.kind == Kind.VERIFIER:
            return False
        opt = self.recipes.toolbox.find(Tool.OPT)
        if not opt:
            return True
        command = [opt, "-passes=verify", "-disable-output", MODULE]
        ran = run_compile(command, self.scratch / "log", TimeLimit(self.seconds), cwd=self.scratch)
        return ran.status in (0, None)

    def _try(self, module: ModuleState, is_valid: bool, recipe: Recipe, file: str) -> Attempt:
        toolbox = self.recipes.toolbox
        program = toolbox.find(recipe.tool)
        if not program:
            return Attempt(module, is_valid, recipe, toolbox.usual_name(recipe.tool), file)
        return self.run(Attempt(module, is_valid, recipe, program, file))[0]
