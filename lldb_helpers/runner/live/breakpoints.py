"""The tracer's breakpoints in one process.

Each method takes a thread through which to reach the memory, since the main one may have ended.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable
from typing import NamedTuple

from lldb_helpers.runner.live import procfs
from lldb_helpers.runner.live.cpu import HOST
from lldb_helpers.runner.live.sites import CodeFile, CodeFiles, Hook, Role, Site

_TRAP = HOST.trap if HOST else b""
_MAPS_COLUMNS = 6  # range, permissions, offset, device, inode and path


class Code(NamedTuple):
    """One executable mapping of a file."""

    start: int
    end: int
    file: CodeFile
    sites: dict[int, Site]  # by address


def _find_file(thread: int, path: str, inode: int) -> tuple[str, os.stat_result] | None:
    """Return the mapped file's path for us, and its status.

    Some overlay file systems show another inode in `maps`, so a match is only preferred.
    """
    found = None
    for candidate in (path, procfs.seen_by(thread, path)):
        with contextlib.suppress(OSError):
            status = os.stat(candidate)
            found = (candidate, status)
            if status.st_ino == inode:
                break
    return found


def _replace_code(thread: int, sites: list[tuple[int, Site]], with_trap: bool) -> None:
    """Write a trap or the original instruction, wherever the process has the site's code."""
    if not sites:
        return
    # The process may have gone, or have made itself undumpable.
    with contextlib.suppress(OSError), open(procfs.memory_file(thread), "r+b", 0) as memory:
        for address, site in sites:
            original, rest = site.code[: len(_TRAP)], site.code[len(_TRAP) :]
            old, new = (original, _TRAP) if with_trap else (_TRAP, original)
            now = os.pread(memory.fileno(), len(site.code), address)
            if now.startswith(old) and _is_like(now[len(old) :], rest):
                os.pwrite(memory.fileno(), new, address)


def _is_like(in_memory: bytes, in_file: bytes) -> bool:
    """Return whether the code is the file's, up to any trap: the next function may be a site."""
    return in_file.startswith(in_memory.partition(_TRAP)[0])


class Breakpoints:
    """The sites in a process's code, of which those with a wanted role hold a trap."""

    def __init__(self, files: CodeFiles) -> None:
        self._files = files
        self._code: dict[bytes, Code | None] = {}  # by its line of `maps`
        self._sites: dict[int, Site] = {}
        self._unwanted: frozenset[Role] = frozenset((Hook.EXIT, Hook.IMMEDIATE_EXIT))
        self._has_given_up = False

    def for_child(self) -> Breakpoints:
        """Return those of a process that was just forked, with a copy of this one's memory."""
        child = Breakpoints(self._files)
        # What they share is replaced, and never changed.
        child._code, child._sites, child._unwanted = self._code, self._sites, self._unwanted
        child._has_given_up = self._has_given_up
        return child

    @property
    def code(self) -> list[Code]:
        """The process's executable mappings of files."""
        return [code for code in self._code.values() if code]

    def at(self, address: int) -> Site | None:
        """Return the site at an address, whether or not it holds a trap now."""
        return self._sites.get(address)

    def has(self, role: Role) -> bool:
        """Return whether the process has a site with this role."""
        return any(site.stop.role == role for site in self._sites.values())

    def is_wanted(self, site: Site) -> bool:
        """Return whether a thread that reaches the site is to stop."""
        return not self._has_given_up and site.stop.role not in self._unwanted

    def _describe(self, thread: int, line: bytes) -> Code | None:
        columns = line.split(None, _MAPS_COLUMNS - 1)
        if len(columns) < _MAPS_COLUMNS or not columns[-1].startswith(b"/"):
            return None
        addresses, _, offset, _, inode, path = columns
        found = _find_file(thread, os.fsdecode(path), int(inode))
        if not found:
            return None
        file = self._files.get(*found)
        start, end = (int(address, 16) for address in addresses.split(b"-"))
        bias = start - int(offset, 16)
        sites = {site.offset + bias: site for site in file.sites}
        return Code(start, end, file, {at: site for at, site in sites.items() if start <= at < end})

    def refresh(self, thread: int) -> None:
        """Find the code that has been loaded or unloaded since last time, and plant the new."""
        known = self._code
        lines = procfs.code_mappings(thread)
        if not lines:  # we may no longer read them, but the traps are still there
            return
        self._code = {
            line: known[line] if line in known else self._describe(thread, line) for line in lines
        }
        earlier = self._sites
        self._sites = {at: site for code in self.code for at, site in code.sites.items()}
        self.plant(thread, (at for at, site in self._sites.items() if earlier.get(at) is not site))

    def plant(self, thread: int, addresses: Iterable[int] | None = None) -> None:
        """Put a trap at each of these sites that is wanted; by default, at all."""
        chosen = self._chosen(addresses)
        _replace_code(thread, [item for item in chosen if self.is_wanted(item[1])], with_trap=True)

    def lift(self, thread: int, addresses: Iterable[int] | None = None) -> None:
        """Put back the instruction at each of these sites; by default, at all."""
        _replace_code(thread, self._chosen(addresses), with_trap=False)

    def _chosen(self, addresses: Iterable[int] | None) -> list[tuple[int, Site]]:
        if addresses is None:
            return list(self._sites.items())
        return [(at, self._sites[at]) for at in addresses if at in self._sites]

    def want(self, thread: int, *roles: Role) -> None:
        """Begin to stop at the sites with these roles."""
        if self._unwanted.intersection(roles):
            self._unwanted = self._unwanted.difference(roles)
            self.plant(thread, [at for at, site in self._sites.items() if site.stop.role in roles])

    def give_up(self, thread: int) -> None:
        """Take out every trap, and plant no more."""
        self._has_given_up = True
        self.lift(thread)

    def ignore(self, *roles: Role) -> None:
        """Cease to stop at the sites with these roles. A trap is lifted when it is next hit."""
        self._unwanted = self._unwanted.union(roles)
