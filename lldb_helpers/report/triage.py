"""Reports grouped by bug: triage's result."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

from lldb_helpers.report.kinds import Confidence, Kind
from lldb_helpers.report.model import SIGNATURE_VERSION, Function, Report
from lldb_helpers.report.signature.key import signature
from lldb_helpers.report.signature.place import sites_in_backtrace

# The versions whose reports hold all that today's signature is made of.
_COMPARABLE_VERSIONS = (1, SIGNATURE_VERSION)
_MEMORY_ERRORS = (Kind.SEGFAULT, Kind.SIGNAL)


@dataclass
class Group:
    """The reports of one bug. `data` is the best of them as it was read, unknown fields and all."""

    data: dict[str, Any]
    report: Report
    example: str  # the source of `report`
    sources: list[str]
    count: int = 1
    extra: dict[str, Any] = field(default_factory=dict)  # a later release's fields of the group
    likenesses: set[tuple[object, ...]] = field(default_factory=set)  # of all its reports

    @property
    def version(self) -> int | None:
        """The version of the report's signature, or None if the report doesn't say."""
        if self.data.get("signature_version") is None:
            return None
        return self.report.signature_version

    @property
    def key(self) -> tuple[object, ...]:
        """What two groups have in common if they are of one bug."""
        report = self.report
        if report.signature:
            return self.version, report.signature
        # Nothing proves that these are one bug, so they must be alike in all that they say.
        kind = str(report.kind)  # `ordered` sorts by the key's text
        return kind, report.pass_name, report.message, report.signal, report.executable

    @property
    def rank(self) -> tuple[object, ...]:
        """A sort key that is lowest for the report that is the best to start work from."""
        function = self.report.function or Function()
        return (
            self.version != SIGNATURE_VERSION,  # the example's signature is the group's
            not function.name,
            not function.ir_complete,
            function.confidence != Confidence.CERTAIN,
            len(self.report.warnings),
            len(function.ir or ""),
            self.example,
        )

    def absorb(self, other: Group) -> None:
        """Take in another group of the same bug, and keep the better of the two reports."""
        self.count += other.count
        self.sources += other.sources
        self.likenesses |= other.likenesses
        if other.rank < self.rank:
            self.data = other.data
            self.report = other.report
            self.example = other.example
        self.extra = {**other.extra, **self.extra}


@dataclass
class Triage:
    """Many files, sorted into bugs, files that show no failure, and files that can't be read."""

    groups: dict[tuple[object, ...], Group] = field(default_factory=dict)  # by their `key`
    unreadable: list[dict[str, Any]] = field(default_factory=list)  # each has source and reason
    no_failure: list[str] = field(default_factory=list)

    def add(self, group: Group) -> None:
        """Add a group, to the one of the same bug if there is one."""
        if group.report.kind == Kind.NONE:
            self.no_failure += group.sources
        elif group.key in self.groups:
            self.groups[group.key].absorb(group)
        else:
            self.groups[group.key] = group

    def merge(self, other: Triage) -> None:
        """Add all that another triage holds."""
        for group in other.groups.values():
            self.add(group)
        self.unreadable += other.unreadable
        self.no_failure += other.no_failure

    def join_alike(self) -> None:
        """Join each group to one of today's version that it shares a likeness with."""
        by_likeness: dict[tuple[object, ...], Group] = {}
        by_version = sorted(self.ordered, key=lambda group: group.version != SIGNATURE_VERSION)
        for group in by_version:
            if group.version not in _COMPARABLE_VERSIONS:
                continue
            alike = [by_likeness[key] for key in group.likenesses if key in by_likeness]
            home = min(alike, key=lambda other: str(other.key), default=group)
            if home is not group:
                home.absorb(group)
                self.groups = {key: kept for key, kept in self.groups.items() if kept is not group}
            if home.version == SIGNATURE_VERSION:
                by_likeness.update(dict.fromkeys(group.likenesses, home))

    @property
    def ordered(self) -> list[Group]:
        """The groups, the commonest bug first."""
        return sorted(self.groups.values(), key=lambda group: (-group.count, str(group.key)))

    @property
    def warnings(self) -> list[str]:
        """What makes the grouping itself doubtful."""
        versions = {group.version for group in self.groups.values() if group.report.signature}
        if len(versions) <= 1 or versions <= set(_COMPARABLE_VERSIONS):
            return []
        listed = ", ".join(sorted(json.dumps(version) for version in versions))
        return [
            f"the reports have different values of signature_version ({listed}), so one bug may "
            "have a row for each; make them all with one release of lldb-helpers"
        ]


def likenesses_of(report: Report) -> set[tuple[object, ...]]:
    """Return what else, besides its signature, shows another report to be of the same bug."""
    likenesses: set[tuple[object, ...]] = set()
    # The signature as the JSON alone gives it, which an earlier version's report can have too.
    if report.signature and (report.backtrace or report.findings):
        likenesses.add((signature(report, sites_in_backtrace(report.backtrace)),))
    # A stale pointer crashes the same compile here in one run, and there in the next.
    function = report.function
    if report.kind in _MEMORY_ERRORS and report.pass_name and function and function.ir_complete:
        likenesses.add((report.executable, *report.command, report.pass_name, function.ir))
    return likenesses
