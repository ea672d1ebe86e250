"""Properties of the Mach-O parsers: what was written comes back, and damage does no harm."""

import contextlib
import itertools
import os
import struct

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import macho
from support.damage import damaged, mapped, quick, truncated
from support.macho import DYLIB, DYLINKER, EXECUTE, READ_EXECUTE, READ_WRITE, binary, uuid

from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.integers import ADDRESS_SPACE, PAGE, pack_words, unpack_words
from lldb_helpers.corefile.binaries import examine
from lldb_helpers.corefile.formats import parse_core
from lldb_helpers.corefile.integrity import assess
from lldb_helpers.corefile.macho import image
from lldb_helpers.corefile.macho.constants import UNKNOWN_POINTER, ConstantPages, LinkedFile
from lldb_helpers.corefile.macho.exports import Exports
from lldb_helpers.corefile.macho.imports import import_tables, thread_locals
from lldb_helpers.corefile.macho.thread_states import registers_in
from lldb_helpers.corefile.modules import Match
from lldb_helpers.corefile.search import Places, find_binaries
from lldb_helpers.stripped.macho import StrippedMachO

PROGRAM, STACK, DYLD = 0x1_0000_0000, 0x1_6000_0000, 0x1_8000_0000
THREAD = macho.arm64_thread(sp=STACK, fp=STACK)

words = st.integers(0, ADDRESS_SPACE - 1)
texts = st.binary(max_size=12).map(lambda text: text.replace(b"\0", b""))
paths = texts.map(lambda name: b"/" + name)
names = st.text("abc", min_size=1, max_size=5).map(str.encode)  # so that many share a start


def opened(data):
    return image.parse_macho(mapped(data))


# Cores.


@quick
@given(
    st.dictionaries(
        st.integers(1, 20).map(lambda page: page * PAGE),
        st.tuples(st.integers(0, 7), st.binary(min_size=1, max_size=40)),
    ),
    st.integers(0, 200),
)
def test_memory_comes_back_as_far_as_the_core_goes(memory, lost):
    whole = macho.core(memory, THREAD)
    left = max(0, len(whole) - PAGE - lost)
    core = parse_core(whole[: PAGE + left], "core")
    assert core.is_truncated == (len(core.data) < len(whole))
    for address, (access, contents) in memory.items():
        assert core.read(address, PAGE) == contents[:left]
        assert core.mapping_at(address).access == access
        assert core.mapping_at(address + len(contents)) is None
        left = max(0, left - len(contents))


def state(flavor, data):
    return struct.pack("<II", flavor, len(data) // 4) + data


@st.composite
def threads(draw):
    """A processor, a thread's command with its states in any order, and its registers."""
    cpu = draw(st.sampled_from([macho.ARM64, macho.X86_64]))
    address, code = draw(words), draw(st.integers(0, 0xFFFF))
    if cpu == macho.ARM64:
        general = [*(f"x{number}" for number in range(29)), "fp", "lr", "sp", "pc"]
        trap, flavor = {"far": address, "esr": code}, 6
        states = [state(7, struct.pack("<QII", address, code, 0))]
    else:
        general = ["rax", "rbx", "rcx", "rdx", "rdi", "rsi", "rbp", "rsp"]
        general += [*(f"r{number}" for number in range(8, 16)), "rip"]
        trap, flavor = {"trapno": 14, "err": code, "faultvaddr": address}, 4
        states = [state(6, struct.pack("<HHIQ", 14, 3, code, address))]
    registers = {name: address ^ number for number, name in enumerate(general)}
    states.append(state(flavor, pack_words(*registers.values(), 0)))
    if cpu == macho.X86_64 and draw(st.booleans()):
        states = [state(9, states[0]), state(7, states[1])]
    states.append(state(17, bytes(4 * draw(st.integers(0, 9)))))  # one that we don't read
    return cpu, macho.command(4, b"".join(draw(st.permutations(states)))), {**registers, **trap}


@quick
@given(threads(), st.integers(0, 400))
def test_a_threads_states_come_back_whole_or_not_at_all(thread, size):
    cpu, command, registers = thread
    assert parse_core(macho.core({}, command, command, cpu=cpu), "").threads == [registers] * 2
    assert registers_in(command[:size], cpu).items() <= registers.items()


@quick
@given(threads(), st.data())
def test_damaged_states_give_only_registers(thread, data):
    cpu, command, registers = thread
    assert registers_in(data.draw(damaged(command)), cpu).keys() <= registers.keys()


@quick
@given(
    st.lists(texts, min_size=1, max_size=4),
    st.dictionaries(names, texts, max_size=3),
    st.integers(1, 60),
)
@example([b"opt"], {b"HOME": b"/Users/me"}, 12)
def test_the_command_comes_back_whole_or_not_at_all(command, environment, lost):
    variables = [name + b"=" + value for name, value in environment.items()]
    top = macho.first_stack(STACK + PAGE, b"/opt", command, variables)
    whole = macho.core({STACK: (READ_WRITE, top)}, THREAD)
    expected = (
        list(map(os.fsdecode, command)),
        {name.decode(): os.fsdecode(value) for name, value in environment.items()},
    )
    core, cut = parse_core(whole, ""), parse_core(whole[:-lost], "")
    assert (core.executable, core.command, core.environment) == ("/opt", *expected)
    assert (cut.command, cut.environment) in (expected, ([], {}))


def address_of(number):
    return PROGRAM + number * 4 * PAGE


def memory_of(files):
    """A first stack, and the header of each image. Each knows its own path but the program."""
    memory = {STACK: (READ_WRITE, macho.first_stack(STACK + PAGE, files[0], [b"opt"], [b"A=1"]))}
    for number, path in enumerate(files):
        kind = DYLIB if number else EXECUTE
        header = binary(kind, uuid(number + 1), macho.named(image.LC_ID_DYLIB, path))
        memory[address_of(number)] = (READ_EXECUTE, header)
    return memory


def core_with_note(files):
    images = [(path, at + 1, {b"__TEXT": address_of(at)}) for at, path in enumerate(files)]
    return macho.core({STACK: memory_of(files)[STACK]}, THREAD, images=images)


def core_with_dylds_list(files):
    data = macho.segment(b"__DATA", PAGE, PAGE, sections=[(b"__all_image_info", PAGE, 64, 0)])
    array = DYLD + PAGE + 40
    lists, strings = struct.pack("<IIQ16xQ", 17, len(files), array, DYLD), b""
    for number, path in enumerate(files):
        lists += pack_words(address_of(number), array + 24 * len(files) + len(strings), 0)
        strings += path + b"\0"
    dyld = {
        DYLD: (READ_EXECUTE, binary(DYLINKER, data)),
        DYLD + PAGE: (READ_WRITE, lists + strings),
    }
    return macho.core({**memory_of([b"/stale"] * len(files)), **dyld}, THREAD)


def core_with_headers(files):
    return macho.core(memory_of(files), THREAD)


WRITERS = [core_with_note, core_with_dylds_list, core_with_headers]
CORES = [write([b"/b/opt", b"/b/libLLVM.dylib"]) for write in WRITERS]


def images_in(data):
    return [
        (os.fsencode(each.module.path), each.module.address, each.module.is_program, each.uuid)
        for each in parse_core(data, "core").images
        if each.module.address != DYLD
    ]


@pytest.mark.parametrize("write", WRITERS)
@quick
@given(st.lists(paths.map(os.path.normpath), min_size=1, max_size=5))
def test_images_come_back(write, files):
    assert images_in(write(files)) == [
        (path, address_of(at), at == 0, bytes([at + 1]) * 16) for at, path in enumerate(files)
    ]


@quick
@given(truncated(CORES[0]))
def test_a_truncated_note_makes_up_no_image(data):
    with contextlib.suppress(HelperError):
        found = images_in(data)
        assert found == images_in(CORES[0])[: len(found)]


# Its stack's mapping runs past the last address.
AT_THE_TOP = macho.core(
    {ADDRESS_SPACE - 8: (READ_WRITE, bytes(16) + b"executable_path=/opt\0")},
    macho.arm64_thread(sp=0, fp=ADDRESS_SPACE - 8),
)


@quick
@given(st.one_of(*map(damaged, CORES)))
@example(AT_THE_TOP)
def test_a_damaged_core_is_read_or_refused(data):
    with contextlib.suppress(HelperError):
        core = parse_core(mapped(data), "core")
        binaries = find_binaries(core, Places("/"))
        assert len(binaries) <= len(core.images) <= len(data) // 48
        assert assess(core, "core", binaries).in_doubt == bool(binaries)
        for memory in core.ranges:
            assert len(core.read_pages(memory.address, PAGE)) <= PAGE


# Programs and libraries.


@quick
@given(st.lists(st.tuples(names, words, words), max_size=5), st.lists(paths, max_size=3), st.data())
def test_load_commands_come_back_from_any_slice(segments, run_paths, data):
    commands = [macho.segment(*each, sections=[(*each, 7)]) for each in segments]
    commands += [macho.named(image.LC_RPATH, path) for path in run_paths]
    whole = binary(DYLIB, *commands, uuid(3))
    file = image.slices(macho.universal(binary(EXECUTE), whole))[1]
    expected = [(name.decode(), address, size) for name, address, size in segments]
    assert [each[:3] for each in file.segments[1:]] == expected
    assert [each[:3] for each in file.sections[1:]] == expected
    assert file.strings(image.LC_RPATH) == list(map(os.fsdecode, run_paths))
    assert (file.uuid, file.read(PAGE - 4, 4)) == (bytes([3]) * 16, b"code")
    for cut in image.slices(data.draw(truncated(whole))):
        assert cut.segments == file.segments[: len(cut.segments)]
        assert cut.has_all_commands == (cut.size >= file.header_size)


@quick
@given(damaged(macho.universal(binary(EXECUTE, uuid(8)), binary(EXECUTE))))
def test_a_damaged_program_is_never_proved_to_be_another(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "damaged-program"
    path.write_bytes(data)
    core = parse_core(core_with_headers([b"/opt"]), "core")
    assert examine(core, core.images[0].module, str(path)).match != Match.SAME


def exports_in(trie):
    return Exports(opened(macho.with_linkedit(image.LC_DYLD_EXPORTS_TRIE, trie)))


PLAIN, WEAK, REEXPORT = 0, 4, 8
kinds = st.sampled_from([PLAIN, WEAK, REEXPORT])
exports = st.dictionaries(names, st.tuples(kinds, st.integers(0, 1 << 48)))


@quick
@given(exports, st.lists(names), st.integers(0, 100))
@example({b"a": (PLAIN, 1 << 20)}, [], 10)
def test_an_export_comes_back_right_or_not_at_all(defined, others, size):
    trie = macho.export_trie(defined)
    whole, cut = exports_in(trie), exports_in(trie[:size])
    for name in (*defined, *others):
        flags, offset = defined.get(name, (REEXPORT, 0))
        assert whole.offset_of(name) == (None if flags == REEXPORT else offset)
        assert cut.offset_of(name) in (whole.offset_of(name), None)


@quick
@given(damaged(macho.export_trie(dict.fromkeys([b"a", b"ab", b"cc"], (PLAIN, 1 << 62)))))
@example(b"\0\1a\0\0")  # an edge back to the root
@example(b"\0\1a\0\5\x0b\0" + b"\xff" * 9 + b"\x7f\0")  # an offset of 70 bits
def test_a_damaged_trie_gives_an_offset_or_nothing(trie):
    for name in (b"a", b"ab", b"cc", b"a" * 100):
        assert 0 <= (exports_in(trie).offset_of(name) or 0) < ADDRESS_SPACE


LOCAL = 0x8000_0000  # in the indirect symbol table


def importing(symbols, tables, variables=(0, 8)):
    """A library whose sections of pointers have those indexes into `symbols`."""
    indirect = list(itertools.chain(*tables))
    descriptors = b"".join(pack_words(0, 0, offset) for offset in variables)
    strings, rows = b" \0", b""
    for name in symbols:
        rows += struct.pack("<I12x", len(strings))
        strings += b"_" + name + b"\0"
    parts = [descriptors, struct.pack(f"<{len(indirect)}I", *indirect), rows, strings]
    _, at_indirect, at_rows, at_strings, _ = itertools.accumulate(map(len, parts), initial=PAGE)
    commands = [
        macho.command(2, struct.pack("<4I", at_rows, len(symbols), at_strings, len(strings))),
        macho.command(0xB, struct.pack("<48xII", at_indirect, len(indirect))),
        macho.section(b"__thread_vars", 0x9000, len(descriptors), PAGE, 0x13),
        macho.section(b"__thread_data", 0xA000, 8, PAGE, 0x11),
        macho.section(b"__thread_bss", 0xA010, 16, 0, 0x12),
    ]
    firsts = itertools.accumulate(map(len, tables), initial=0)
    for number, (table, first) in enumerate(zip(tables, firsts), start=1):
        commands.append(macho.section(b"__got", number * PAGE, 8 * len(table), 0, 6, first))
    return binary(DYLIB, *commands) + b"".join(parts)


@quick
@given(st.lists(texts, min_size=1, max_size=6), st.integers(1, 60), st.data())
def test_an_import_comes_back_right_or_not_at_all(symbols, lost, data):
    indexes = st.sampled_from([*range(len(symbols)), LOCAL])
    tables = data.draw(st.lists(st.lists(indexes, max_size=5), max_size=3))
    whole = importing(symbols, tables)
    expected = [
        (number * PAGE, [None if at == LOCAL else os.fsdecode(symbols[at]) for at in table])
        for number, table in enumerate(tables, start=1)
    ]
    assert import_tables(image.slices(macho.universal(whole))[0]) == expected
    for table, (_, right) in zip(import_tables(opened(whole[:-lost])), expected):
        assert all(name in (right[at], None) for at, name in enumerate(table.names))


@quick
@given(st.lists(st.integers(0, 31), max_size=5))
def test_thread_locals_come_back(offsets):
    by_descriptor = {0x9000 + 24 * index: offset for index, offset in enumerate(offsets)}
    found = thread_locals(opened(importing([], [], offsets)))
    assert found == (range(0xA000, 0xA008), 32, by_descriptor)


@quick
@given(damaged(importing([b"malloc", b"free"], [[0, 1], [LOCAL, 1]])))
@example(importing([], [], variables=[ADDRESS_SPACE - 1]))
def test_damaged_imports_stay_within_their_file_and_their_block(data):
    if file := opened(data):
        assert all(len(table.names) <= len(data) // 4 for table in import_tables(file))
        if variables := thread_locals(file):
            assert variables.initial.stop - variables.initial.start <= variables.block_size
            assert all(offset <= variables.block_size for offset in variables.offsets.values())


def listing_functions(distances):
    table = b"".join(map(macho.uleb, distances)) + bytes(3)
    text = macho.segment(b"__MORE", 0, PAGE, sections=[(b"__text", 0, PAGE - 4, 0)])
    return macho.with_linkedit(image.LC_FUNCTION_STARTS, table, text)


def functions_in(data):
    file = StrippedMachO("file", opened(data))
    return {address: file.function_at(address) for address in range(0, PAGE - 4, 37)}


@quick
@given(st.lists(st.integers(1, 400), max_size=10), st.integers(0, 12))
def test_function_starts_come_back(distances, size):
    whole = listing_functions(distances)
    starts = list(itertools.accumulate(distances))
    functions = list(map(range, starts, [*starts[1:], PAGE - 4]))
    for address, function in functions_in(whole).items():
        assert function == next((each for each in functions if address in each), None)
    assert {each.start for each in functions_in(whole[: PAGE + size]).values() if each} <= {*starts}


@quick
@given(damaged(listing_functions([1000, 20, 300, 1, 200])))
def test_a_damaged_list_of_functions_gives_only_ones_that_hold_the_address(data):
    if opened(data):
        for address, function in functions_in(data).items():
            assert function is None or (address in function and len(function) <= len(data))


def with_fixups(pointers):
    """A library whose second page has those pointers: each an offset in it, or an import."""
    symbols = [each for each in pointers if isinstance(each, bytes)]
    imports, strings, page = b"", b"", b""
    for name in symbols:
        imports += struct.pack("<I", len(strings) << 9)
        strings += name + b"\0"
    for index, each in enumerate(pointers, start=1):
        fixup = 1 << 63 | symbols.index(each) if each in symbols else each
        page += pack_words(fixup | (2 << 51 if index < len(pointers) else 0))
    starts = struct.pack("<3I4xHH12xHH", 2, 0, 12, PAGE, 6, 1, 0)
    at_imports = 28 + len(starts)
    header = struct.pack("<7I", 0, 28, at_imports, at_imports + len(imports), len(symbols), 1, 0)
    fixups, trie = header + starts + imports + strings, macho.export_trie({b"a": (PLAIN, 0x123)})
    constants = (b"__DATA_CONST", PAGE, PAGE, PAGE, PAGE, READ_WRITE, READ_WRITE, 0, 0x10)
    commands = [
        macho.command(image.LC_SEGMENT_64, struct.pack("<16s4Q4I", *constants)),
        macho.command(image.LC_DYLD_EXPORTS_TRIE, struct.pack("<II", 2 * PAGE, len(trie))),
        macho.command(
            image.LC_DYLD_CHAINED_FIXUPS, struct.pack("<II", 2 * PAGE + len(trie), len(fixups))
        ),
    ]
    return binary(DYLIB, *commands) + page.ljust(PAGE, b"\0") + trie + fixups


def constants_in(file):
    return ConstantPages([LinkedFile(file, PROGRAM)]).read_pages(PROGRAM + PAGE, PAGE)


@quick
@given(st.lists(st.integers(0, 1 << 30) | names, min_size=1, max_size=8), st.integers(1, 80))
def test_a_page_of_constants_is_rebuilt_right_or_not_at_all(pointers, lost):
    whole = with_fixups(pointers)
    offsets = [0x123 if each == b"a" else each for each in pointers]
    expected = [PROGRAM + each if isinstance(each, int) else UNKNOWN_POINTER for each in offsets]
    page = constants_in(opened(whole))
    assert list(filter(None, unpack_words(page))) == expected
    assert constants_in(opened(whole[:-lost])) in (page, None)


@quick
@given(damaged(with_fixups([8, b"a", b"malloc", 16])))
def test_damaged_fixups_give_a_whole_page_or_none(data):
    if file := opened(data):
        page = constants_in(file)
        assert page is None or len(page) == PAGE
