"""Mach-O files and cores made of bytes, for unit tests."""

import os
import struct

from lldb_helpers.base.integers import pack_words

ARM64, X86_64 = 0x100000C, 0x1000007
EXECUTE, CORE, DYLIB, DYLINKER = 2, 4, 6, 7
READ_WRITE, READ_EXECUTE = 3, 5


def command(kind, body):
    body += bytes(-len(body) % 8)
    return struct.pack("<II", kind, 8 + len(body)) + body


def segment(name, address, size, offset=0, file_size=0, access=READ_EXECUTE, sections=()):
    """`sections` are (name, address, size, offset)."""
    rows = [struct.pack("<16s16xQQI28x", *section) for section in sections]
    fields = (name, address, size, offset, file_size, access, access, len(rows), 0)
    return command(0x19, struct.pack("<16s4Q4I", *fields) + b"".join(rows))


def uuid(number):
    return command(0x1B, bytes([number]) * 16)


def named(kind, path):
    return command(kind, struct.pack("<I12x", 24) + path + b"\0")


def header(kind, *commands, cpu=ARM64):
    body = b"".join(commands)
    every_model = 3 if cpu == X86_64 else 0
    return (
        struct.pack("<8I", 0xFEEDFACF, cpu, every_model, kind, len(commands), len(body), 0, 0)
        + body
    )


def binary(kind, *commands, cpu=ARM64, code=b"code"):
    """A file of one page, which ends in `code`."""
    start = 4096 - len(code)
    text = segment(b"__TEXT", 0, 4096, 0, 4096, sections=[(b"__text", start, len(code), start)])
    return header(kind, text, *commands, cpu=cpu).ljust(start, b"\0") + code


def universal(*slices):
    table = [struct.pack(">5I", 0, 0, 4096 * (1 + at), 4096, 12) for at in range(len(slices))]
    start = struct.pack(">II", 0xCAFEBABE, len(slices)) + b"".join(table)
    return start.ljust(4096, b"\0") + b"".join(slices)


def arm64_thread(sp, fp, pc=0, far=0, esr=0):
    general = struct.pack("<II", 6, 68) + pack_words(*range(29), fp, 0, sp, pc, 0)
    return command(4, general + struct.pack("<IIQII", 7, 4, far, esr, 0))


def first_stack(top, program, arguments, variables):
    """The last page of the stack that ends at `top`. Its first word ends the chain of frames."""
    texts = [b"executable_path=" + program, *arguments, *variables]
    strings = b"".join(text + b"\0" for text in texts)
    strings += bytes(-len(strings) % 8)
    path, *pointers = (
        top - len(strings) + sum(len(t) + 1 for t in texts[:n]) for n in range(len(texts))
    )
    argv, envp = pointers[: len(arguments)], pointers[len(arguments) :]
    return (pack_words(len(argv), *argv, 0, *envp, 0, path, 0) + strings).rjust(4096, b"\0")


def images_note(offset, images):
    """`images` are (path, UUID's number, {segment: address})."""
    entries, rest = b"", b""
    rest_offset = offset + 24 + 48 * len(images)
    for path, number, segments in images:
        table = b"".join(struct.pack("<16sQ8x", *each) for each in segments.items())
        start = rest_offset + len(rest)
        fields = (start + len(table), bytes([number]) * 16, segments[b"__TEXT"], start)
        entries += struct.pack("<Q16sQQI4x", *fields, len(segments))
        rest += table + path + b"\0"
    return struct.pack("<IIQI4x", 1, len(images), offset + 24, 48) + entries + rest


def core(memory, *threads, images=None, cpu=ARM64):
    """`memory` is {address: (access, bytes)}."""
    commands, data = [], b""
    if images:
        data = images_note(4096, images)
        commands.append(command(0x31, struct.pack("<16sQQ", b"all image infos", 4096, len(data))))
    for address, (access, contents) in memory.items():
        size = len(contents)
        commands.append(segment(b"", address, size, 4096 + len(data), size, access))
        data += contents
    return header(CORE, *commands, *threads, cpu=cpu).ljust(4096, b"\0") + data


def uleb(number):
    low, rest = number & 0x7F, number >> 7
    return bytes([low | 0x80]) + uleb(rest) if rest else bytes([low])


def with_linkedit(kind, table, *commands):
    """A library with a command of that kind, whose table is all that follows the first page."""
    return binary(DYLIB, command(kind, struct.pack("<II", 4096, len(table))), *commands) + table


def export_trie(exports, at=0):
    """`exports` is {name: (flags, offset)}. A child's place always takes three bytes."""
    record = b"".join(map(uleb, exports.get(b"", ())))
    children = {}
    for first in sorted({name[:1] for name in exports if name}):
        names = [name for name in exports if name.startswith(first)]
        label = os.path.commonprefix(names)  # noqa: RUF071
        children[label] = {name[len(label) :]: exports[name] for name in names}
    node = uleb(len(record)) + record + bytes([len(children)])
    end = at + len(node) + sum(len(label) + 4 for label in children)
    below = b""
    for label, rest in children.items():
        place = end + len(below)
        node += label + bytes([0, place & 0x7F | 0x80, place >> 7 & 0x7F | 0x80, place >> 14])
        below += export_trie(rest, place)
    return node + below


def section(name, address, size, offset, kind, first_import=0):
    """A segment with one section of that kind."""
    row = struct.pack("<16s16xQQI12xII8x", name, address, size, offset, kind, first_import)
    fields = (b"__DATA", address, size, 0, 0, READ_WRITE, READ_WRITE, 1, 0)
    return command(0x19, struct.pack("<16s4Q4I", *fields) + row)
