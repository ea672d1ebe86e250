"""Keeps a crash that we bring about ourselves quick, and leaves no file of it behind."""

from __future__ import annotations

import resource

from lldb_helpers.base.encoding import decode, encode
from lldb_helpers.base.network import offline
from lldb_helpers.runner.live.launch import callers_environment


def forbid_cores() -> None:
    """Keep this process and its later children from dumping a core, which triage would count."""
    _, hard_limit = resource.getrlimit(resource.RLIMIT_CORE)
    resource.setrlimit(resource.RLIMIT_CORE, (0, hard_limit))


def quiet_environment(scratch: str) -> dict[bytes, bytes]:
    """Return our caller's variables, changed so that a crash is quick and leaves no file."""
    variables = offline(
        {decode(name): decode(text) for name, text in callers_environment().items()}
    )
    variables.update(TMPDIR=scratch, LLVM_DISABLE_SYMBOLIZATION="1", RUSTC_ICE="0")
    return {encode(name): encode(text) for name, text in variables.items()}
