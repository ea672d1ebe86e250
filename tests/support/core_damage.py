"""Seeded damage to a core's headers, notes, stack or heap, in any format."""

import struct

from lldb_helpers.corefile.elf.image import parse_elf

PLACES = ("headers", "notes", "stack", "heap")
WORD = 8
_ALL_BITS = (1 << 64) - 1
_PT_NOTE = 4
_LC_SEGMENT_64, _LC_NOTE = 0x19, 0x31
_MINIDUMP_MEMORY_STREAMS = (5, 9)
_INNERMOST_BYTES = 4 << 10
_STACK_BYTES = 64 << 10
_OBJECT_WORDS = 16
_NAME_MARGIN = 32  # a name's length is kept just before it


def _elf_parts(data):
    segments = parse_elf(data).segments
    (table,) = struct.unpack_from("<Q", data, 32)
    headers = [range(64), range(table, table + 56), range(table, table + 56 * len(segments))]
    notes = []
    for kind, _, start, _, _, size, *_ in segments:
        end = start + size
        while kind == _PT_NOTE and start < end:
            name, contents = (-(-each // 4) * 4 for each in struct.unpack_from("<II", data, start))
            notes.append(range(start, start + 12 + name + contents))
            start += 12 + name + contents
    return headers, notes


def _macho_parts(data):
    (count,) = struct.unpack_from("<I", data, 16)
    headers, notes, start = [range(32)], [], 32
    for _ in range(count):
        kind, size = struct.unpack_from("<II", data, start)
        (headers if kind == _LC_SEGMENT_64 else notes).append(range(start, start + size))
        if kind == _LC_NOTE:
            offset, length = struct.unpack_from("<QQ", data, start + 24)
            notes.append(range(offset, offset + length))
        start += size
    return headers, notes


def _minidump_parts(data):
    count, directory = struct.unpack_from("<II", data, 8)
    headers, notes = [range(32), range(directory, directory + 12 * count)], []
    for kind, size, start in struct.iter_unpack("<III", data[directory : directory + 12 * count]):
        (headers if kind in _MINIDUMP_MEMORY_STREAMS else notes).append(range(start, start + size))
    return headers, notes


def _parts(data):
    """The offsets of a core's headers, and of its notes: what it says of threads and files."""
    readers = {b"\x7fELF": _elf_parts, b"\xcf\xfa\xed\xfe": _macho_parts, b"MDMP": _minidump_parts}
    return [list(filter(None, parts)) for parts in readers[data[:4]](data)]


def in_file(data, place, rng):
    """Changes to the headers or the notes, as offsets and new bytes."""
    headers, notes = _parts(data)
    for _ in range(rng.choice([1, 2, 4, 12])):
        offset = rng.choice(rng.choice(headers if place == "headers" else notes))
        flipped = bytes([data[offset] ^ 1 << rng.randrange(8)])
        size = rng.choice([4, WORD])
        field = rng.choice([bytes(size), b"\xff" * size, rng.randbytes(size)])
        yield rng.choice([(offset, flipped), (offset - offset % 4, field)])


class Memory:
    """The words of a core that a report is likely to rest on."""

    def __init__(self, core, stack_pointers, names):
        self.core, self.names = core, [name.encode() for name in names]
        self.innermost = self._slots(stack_pointers, _INNERMOST_BYTES)
        self.stack = self._slots(stack_pointers, _STACK_BYTES)

    def _slots(self, stack_pointers, size):
        starts = [each - each % WORD for each in stack_pointers]
        return [at for start in starts for at in range(start, start + size, WORD) if self.word(at)]

    def word(self, address):
        return next(iter(self.core.read_words(address, 1)), None)

    def offset(self, address):
        """Where the core's file has the word at that address."""
        memory = self.core.range_at(address)
        return memory.offset + address - memory.address

    def _pointers(self, addresses):
        words = filter(None, map(self.word, addresses))
        return [word for word in words if word % WORD == 0 and self.word(word) is not None]

    def _in_stack(self, rng):
        return rng.choice(rng.choice([self.innermost, self.stack]))

    def _in_heap(self, rng):
        """A word of an object that is a few pointers away from the stack."""
        stack = range(min(self.stack), max(self.stack))
        address = rng.choice(self.stack)
        held = rng.choice([self.innermost, self.stack])
        fields = rng.sample(held, min(len(held), 4 * _OBJECT_WORDS))
        for _ in range(rng.randint(1, 5)):
            objects = [each for each in self._pointers(fields) if each not in stack]
            if not objects:
                break
            address = rng.choice(objects)
            fields = range(address, address + WORD * _OBJECT_WORDS, WORD)
        return address + WORD * rng.randrange(-4, _OBJECT_WORDS)

    def _is_in_a_name(self, address):
        """A function with a changed name would rightly be called by that."""
        around = range(address - 2 * _NAME_MARGIN, address + 2 * _NAME_MARGIN, WORD)
        text = b"".join(self.core.read(each, WORD) for each in around)
        return any(name in text for name in self.names)

    def changes(self, place, rng):
        """Changes to the stack or the heap, as addresses and new bytes."""
        choose = self._in_stack if place == "stack" else self._in_heap
        for _ in range(rng.choice([8, 32, 128])):
            address = choose(rng)
            old = self.word(address)
            if old is None or self._is_in_a_name(address):
                continue
            flipped = old ^ 1 << rng.randrange(64)
            another = self.word(choose(rng)) or 0
            new = rng.choice([0, _ALL_BITS, rng.getrandbits(64), flipped, address, another])
            yield address, new.to_bytes(WORD, "little")
