"""Rebinds the imports in a copy of a macOS process, and gives it thread-local variables."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.integers import PAGE, WORD, pack_words
from lldb_helpers.corefile.macho import image as macho
from lldb_helpers.corefile.macho.constants import UNKNOWN_POINTER, LinkedFile
from lldb_helpers.corefile.macho.imports import import_tables, thread_locals
from lldb_helpers.corefile.macho.loaded import is_system_path
from lldb_helpers.engines.confined.replica import Replica
from lldb_helpers.engines.confined.runtime import Runtime
from lldb_helpers.engines.emulator.child.listing import read_listing
from lldb_helpers.engines.emulator.macos.routines import ALLOCATORS, STAND_IN_FOR
from lldb_helpers.engines.emulator.macos.runes import default_rune_locale
from lldb_helpers.process.memory import Unreadable
from lldb_helpers.process.snapshot import Snapshot
from lldb_helpers.process.stack import Stack

# An import with no stand-in leads to a range of its own from here on, where nothing is mapped.
_UNBOUND = UNKNOWN_POINTER + (1 << 30)
_UNBOUND_BYTES = 1 << 16
_STACK_GUARD = 0x6775_6172_6400
_MAX_THREAD_LOCAL_BYTES = 64 << 20


def _is_own(snapshot: Snapshot, address: int) -> bool:
    """Return whether the address is in the program, or in a library that isn't the system's."""
    segment = snapshot.memory.segment(address)
    return segment is not None and not is_system_path(segment.path or "")


def _own_images(snapshot: Snapshot) -> Iterator[LinkedFile]:
    for path, address, uuid in snapshot.symbols.modules():
        if _is_own(snapshot, address):
            slices = macho.open_slices(path)
            if file := next((each for each in slices if each.uuid == uuid), None):
                yield LinkedFile(file, address)


class LibSystem(Runtime):
    """macOS's libraries, none of whose code runs in the copy."""

    def __init__(self, snapshot: Snapshot, stack: Stack, own_heap: bool) -> None:
        if not own_heap:
            raise HelperError("macOS's own allocator can't run in the emulator")
        super().__init__(snapshot, stack, own_heap)
        self._images = list(_own_images(snapshot))
        self._unbound: list[str] = []

    def use_portable_routines(self, replica: Replica) -> bool:
        """Do nothing: the stand-ins suit any CPU."""
        return True

    def prepare(self, replica: Replica) -> None:
        """Give the copy its stand-ins, and keep the system's own code out of it."""
        guest = read_listing(f"macos_{self._snapshot.platform.arch.name}")
        # It has its pages to itself, since a store to a page of code is slow.
        code = replica.store(guest.code.ljust(PAGE, b"\0"))
        labels = {label: code + offset for label, offset in guest.labels.items()}
        stand_ins = {**replica.stand_ins, **labels}
        targets = {symbol: stand_ins[stand_in] for symbol, stand_in in STAND_IN_FOR.items()}
        targets["__stack_chk_guard"] = replica.store(pack_words(_STACK_GUARD))
        targets["_DefaultRuneLocale"] = replica.store(default_rune_locale())
        self._unbound = []
        for image in self._images:
            self._rebind(replica, image, targets)
            self._give_thread_locals(replica, image, labels["thread_local_address"])
        self._replace_own_allocators(replica)
        replica.why_withheld = self._why_withheld

    def _exported(self, name: str) -> int | None:
        """Return where one of the process's own images defines the name."""
        for image in self._images:
            offset = image.exports.offset_of(os.fsencode(f"_{name}"))
            if offset is not None:
                return image.address + offset
        return None

    def _rebind(self, replica: Replica, image: LinkedFile, targets: dict[str, int]) -> None:
        """Redirect each pointer that leads to the system, or to dyld for want of a first call."""
        binder = range(0)
        for section in image.file.sections:
            if section.name == "__stub_helper":
                start = section.address + image.slide
                binder = range(start, start + section.size)
        for table in import_tables(image.file):
            start = table.address + image.slide
            for index, name in enumerate(table.names):
                slot = start + index * WORD
                old = self._snapshot.memory.word_or_zero(slot)
                if not name or not old or (_is_own(self._snapshot, old) and old not in binder):
                    continue
                own = self._exported(name) if old in binder else None
                new = own or targets.get(name) or self._unbound_address(name)
                replica.write(slot, pack_words(new))

    def _unbound_address(self, name: str) -> int:
        self._unbound.append(name)
        return _UNBOUND + (len(self._unbound) - 1) * _UNBOUND_BYTES

    def _give_thread_locals(self, replica: Replica, image: LinkedFile, thunk: int) -> None:
        """Give the variables the values that they have in a new thread."""
        variables = thread_locals(image.file)
        if not variables or not 0 < variables.block_size <= _MAX_THREAD_LOCAL_BYTES:
            return
        with contextlib.suppress(Unreadable):  # a use of one then needs the system's thunk
            start, size = variables.initial.start + image.slide, len(variables.initial)
            initial = self._snapshot.memory.read(start, size)
            block = replica.store(initial.ljust(variables.block_size, b"\0"))
            for descriptor, offset in variables.offsets.items():
                replica.write(descriptor + image.slide, pack_words(thunk, block + offset))

    def _replace_own_allocators(self, replica: Replica) -> None:
        """Redirect an allocator that the compiler brings along, as rustc does."""
        for stand_in, names in ALLOCATORS.items():
            for name in names:
                for symbol in self._snapshot.symbols.definitions(name):
                    if _is_own(self._snapshot, symbol.address):
                        self._redirect(replica, symbol, replica.stand_ins[stand_in])

    def _why_withheld(self, address: int) -> str | None:
        """Return the problem of a call that comes to `address`, if that is the system's."""
        index = (address - _UNBOUND) // _UNBOUND_BYTES
        segment = self._snapshot.memory.segment(address)
        if 0 <= index < len(self._unbound):
            name = self._unbound[index]
            needed = f"macOS's {self._snapshot.symbols.demangle(name) or name}"
        elif 0 <= address - UNKNOWN_POINTER < _UNBOUND_BYTES:
            needed = "one of macOS's libraries"
        elif segment and segment.executable and not _is_own(self._snapshot, address):
            needed = f"the code of {segment.path}"
        else:
            return None
        return f"it needs {needed}, for which the emulator has no stand-in"
