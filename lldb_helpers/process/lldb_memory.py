"""Makes a Memory of what lldb has: a live process, or a core and its binaries."""

from __future__ import annotations

import bisect
import os
from collections.abc import Iterable, Iterator

from lldb_helpers.base.integers import ADDRESS_SPACE, PAGE
from lldb_helpers.corefile.core import CoreFile
from lldb_helpers.corefile.omitted import OmittedFiles, unlisted_mappings, was_never_written
from lldb_helpers.platforms.detect import platform_of
from lldb_helpers.process.lldb_module import lldb
from lldb_helpers.process.memory import Memory, Region, region_containing
from lldb_helpers.process.proc_memory import ProcMemory


def check_interrupt(debugger: lldb.SBDebugger) -> None:
    """Raise KeyboardInterrupt after a Ctrl-C, in the lldbs that report it."""
    if hasattr(debugger, "InterruptRequested") and debugger.InterruptRequested():
        raise KeyboardInterrupt


def read_process(process: lldb.SBProcess, address: int, size: int) -> bytes:
    """Return up to `size` bytes straight from lldb, with no cache."""
    if size <= 0 or not 0 < address < ADDRESS_SPACE:
        return b""
    return bytes(process.ReadMemory(address, size, lldb.SBError()) or b"")


def mapped_regions(process: lldb.SBProcess) -> Iterator[Region]:
    """Yield the readable mappings that lldb lists."""
    listed = process.GetMemoryRegions()
    info = lldb.SBMemoryRegionInfo()
    for index in range(listed.GetSize()):
        if listed.GetMemoryRegionAtIndex(index, info) and info.IsReadable():
            start, end = info.GetRegionBase(), info.GetRegionEnd()
            yield Region(start, end, info.IsExecutable(), info.IsWritable())


def _segments_of(target: lldb.SBTarget, module: lldb.SBModule) -> Iterator[Region]:
    """Yield the module's loaded segments, widened to whole pages."""
    path = module.GetFileSpec().fullpath
    for index in range(module.GetNumSections()):
        section = module.GetSectionAtIndex(index)
        if (section.GetName() or "").startswith("."):
            break  # ELF: the segments come first, then sections that aren't loaded
        start, access = section.GetLoadAddress(target), section.GetPermissions()
        if start == lldb.LLDB_INVALID_ADDRESS or not access:
            continue
        end = start + section.GetByteSize()
        slack = start % PAGE
        yield Region(
            start - slack,
            end + -end % PAGE,
            executable=bool(access & lldb.ePermissionsExecutable),
            writable=bool(access & lldb.ePermissionsWritable),
            path=path,
            offset=section.GetFileOffset() - slack,
        )


def module_segments(
    target: lldb.SBTarget, modules: Iterable[lldb.SBModule], is_core: bool
) -> list[Region]:
    """Return the loaded segments of some of the target's modules, in order."""
    by_module = [sorted(_segments_of(target, module)) for module in modules]
    by_module = sorted(segments for segments in by_module if segments)
    clipped = []
    for index, segments in enumerate(by_module):
        # A library that was rebuilt larger would reach into its neighbour, and stand in for it.
        has_neighbour = is_core and index + 1 < len(by_module)
        limit = by_module[index + 1][0].start if has_neighbour else ADDRESS_SPACE
        clipped += [s._replace(end=min(s.end, limit)) for s in segments if s.start < limit]
    return sorted(clipped)


def from_binary(segment: Region | None, start: int, size: int) -> bytes | None:
    """Return the code or constants that a core left out. A writable page would be out of date."""
    if not segment or not segment.path or segment.writable or start + size > segment.end:
        return None
    try:
        with open(segment.path, "rb", buffering=0) as file:
            data = os.pread(file.fileno(), size, segment.offset + start - segment.start)
    except OSError:
        return None
    # As in the kernel's mapping, the end of the file's last page is zeros.
    return data.ljust(size, b"\0") if len(data) > size - PAGE else None


def memory_of(
    process: lldb.SBProcess, core: CoreFile | None = None, core_path: str | None = None
) -> Memory:
    """Return the process's memory at this stop. Give `core` and its file if it is one."""
    target = process.GetTarget()
    debugger = target.GetDebugger()
    segments = module_segments(target, target.module_iter(), core is not None)
    regions = sorted(mapped_regions(process))
    for file in unlisted_mappings(core) if core else []:
        if not any(region_containing(known, file.start) for known in (segments, regions)):
            bisect.insort(regions, Region(file.start, file.end, executable=False, writable=False))
    omitted = OmittedFiles(core, core_path) if core and core_path else None

    direct = ProcMemory(process.GetProcessID())

    def read_live(start: int, size: int) -> bytes:
        region = region_containing(regions, start)
        # Only lldb can hide its breakpoints, which are in code.
        if region and not region.executable and (data := direct.read(start, size)):
            return data
        return read_process(process, start, size)

    def fetch(start: int, size: int) -> bytes | None:
        check_interrupt(debugger)  # every long walk comes through here
        # Some lldbs give zeros for what a core lacks, so we read the core ourselves.
        data = core.read_pages(start, size) if core else read_live(start, size)
        if len(data) == size:
            return data
        if segment := region_containing(segments, start):
            if core and segment.writable and was_never_written(core, start):
                segment = segment._replace(writable=False)
            return from_binary(segment, start, size)
        region = region_containing(regions, start)
        if omitted and region and not region.writable:
            return omitted.read_pages(start, size)
        return None

    arch = platform_of(target.GetTriple() or "").arch
    return Memory(regions, segments, fetch, arch.address_mask)
