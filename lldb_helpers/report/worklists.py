"""The Report's records of worklists and forward references."""

from __future__ import annotations

from dataclasses import dataclass, field

LIVE, NULL, UNLINKED, DANGLING = "live", "null", "unlinked", "dangling"


@dataclass
class WorklistEntry:
    address: str = ""
    state: str = ""
    text: str | None = None  # of a live entry
    index: int = 0
    popped: bool = False  # the entry being processed
    name: str | None = None
    block: str | None = None
    evidence: str | None = None  # why it is flagged
    erased_text: str | None = None  # this and the next: where a watch saw it erased
    erased_in: str | None = None

    @property
    def is_flagged(self) -> bool:
        return self.state in (UNLINKED, DANGLING)


@dataclass
class Worklist:
    name: str = ""
    entries: list[WorklistEntry] = field(default_factory=list)
    address: str | None = None
    frame: int | None = None
    guessed: bool = False  # found by its layout, without debug info
    holds_handles: bool = False
    notes: list[str] = field(default_factory=list)


@dataclass
class ForwardRef:
    id: int = 0
    function: str | None = None
    origin: str | None = None
    module: str | None = None
    created_in: list[str] = field(default_factory=list)  # by a watch: the frames, innermost first
