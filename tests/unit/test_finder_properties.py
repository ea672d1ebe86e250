"""Properties of the finders: by symbol table, by separate debug file, and by string."""

import itertools
import struct
from types import SimpleNamespace

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import macho
from support.damage import damaged, mapped, quick, truncated

from lldb_helpers.corefile.core import CoreFile
from lldb_helpers.corefile.elf.image import parse_elf
from lldb_helpers.corefile.elf.matching import examine
from lldb_helpers.corefile.elf.sections import static_resolvers
from lldb_helpers.corefile.elf.symbol_tables import SymbolTables
from lldb_helpers.corefile.macho.image import LC_FUNCTION_STARTS, parse_macho
from lldb_helpers.corefile.modules import LoadedModule, Match
from lldb_helpers.engines.finders import find_routine
from lldb_helpers.engines.routines import Routine
from lldb_helpers.stripped.call_graph import CallGraph
from lldb_helpers.stripped.clue import Clue
from lldb_helpers.stripped.elf import StrippedElf
from lldb_helpers.stripped.macho import StrippedMachO

PROGBITS, SYMTAB, STRTAB, DYNSYM, GNU_HASH = 1, 2, 3, 11, 0x6FFFFFF6
OBJECT, FUNCTION, INDIRECT = 1, 2, 10
MACHINES = {"x86_64": (62, macho.X86_64), "aarch64": (183, macho.ARM64)}


def elf(sections, build_id=b"this", machine=62):
    """`sections` are (name, kind, address, contents). Each links to the one before it."""
    note = struct.pack("<III4s4s", 4, 4, 3, b"GNU", build_id)
    names = b"".join(name + b"\0" for name, *_ in sections)
    body = struct.pack("<IIQ16xQ16x", 4, 4, 120, len(note)) + note
    table, name_offset = b"", 0
    for index, (name, kind, address, contents) in enumerate([*sections, (b"", STRTAB, 0, names)]):
        flags = 4 if name == b".text" else 0
        fields = (name_offset, kind, flags, address, 64 + len(body), len(contents))
        table += struct.pack("<IIQQQQI20x", *fields, max(0, index - 1))
        body += contents
        name_offset += len(name) + 1
    count = len(sections) + 1
    fields = (b"\x7fELF\2\1\1", 3, machine, 64, 64 + len(body), 1, count, count - 1)
    return struct.pack("<16sHH12xQQ8xH2xHH", *fields) + body + table


# Symbol tables.


def gnu_hash(name):
    value = 5381
    for byte in name.encode():
        value = (value * 33 + byte) % 2**32
    return value


def symbol_table(symbols, form):
    """The sections for symbols that are (name, kind, address). An address of 0 is an import's."""
    buckets, chains = [0] * 3, []
    symbols = sorted(symbols, key=lambda symbol: gnu_hash(symbol[0]) % 3)
    strings, rows = b"\0", bytes(24)
    for index, (name, kind, address) in enumerate(symbols, start=1):
        rows += struct.pack("<IBxHQ8x", len(strings), 0x10 | kind, bool(address), address)
        strings += name.encode() + b"\0"
        if not buckets[gnu_hash(name) % 3]:
            buckets[gnu_hash(name) % 3] = index
        elif chains:
            chains[-1] -= 1
        chains.append(gnu_hash(name) | 1)
    kind = SYMTAB if form == "full" else DYNSYM
    sections = [(b".strings", STRTAB, 0, strings), (b".symbols", kind, 0, rows)]
    index = struct.pack(f"<4I8x{3 + len(chains)}I", 3, 1, 1, 0, *buckets, *chains)
    return [*sections, (b".gnu.hash", GNU_HASH, 0, index)] if form == "hashed" else sections


FORMS = ["full", "exported", "hashed"]
names = st.text("abc", min_size=1, max_size=3)  # so that many share a start
symbols = st.lists(
    st.tuples(names, st.sampled_from([FUNCTION, OBJECT, INDIRECT]), st.integers(0, 5)), max_size=12
)
SOME = [("a", FUNCTION, 1), ("ab", FUNCTION, 2), ("b", INDIRECT, 3), ("cab", FUNCTION, 4)]


def tables_of(data, path="/nowhere/program"):
    return SymbolTables(parse_elf(mapped(data)), str(path))


def found_in(tables, wanted, prefixes=()):
    functions = tables.functions(wanted, prefixes)
    return {(name, FUNCTION, at) for name, addresses in functions.items() for at in addresses}


def functions_among(symbols, is_wanted):
    return {each for each in symbols if is_wanted(each[0]) and each[1] == FUNCTION and each[2]}


@pytest.mark.parametrize("form", FORMS)
@quick
@given(symbols, st.lists(names), names)
def test_a_table_gives_just_the_functions_that_it_defines(form, symbols, wanted, prefix):
    tables = tables_of(elf(symbol_table(symbols, form)))
    named = functions_among(symbols, wanted.__contains__)
    assert found_in(tables, wanted) == named
    if named or form != "hashed":
        starting = functions_among(symbols, lambda name: name.startswith(prefix))
        assert found_in(tables, wanted, [prefix]) == named | starting
    assert tables.resolvers() == sorted({at for _, kind, at in symbols if kind == INDIRECT and at})


@quick
@given(st.one_of(*(damaged(elf(symbol_table(SOME, form))) for form in FORMS)))
def test_a_damaged_table_gives_only_names_that_were_asked_for(data):
    if image := parse_elf(mapped(data)):
        tables = tables_of(data)
        assert all(name == "a" or name[:1] == "c" for name in tables.functions(["a"], ["c"]))
        counts = (tables.search_length, len(tables.resolvers()), len(static_resolvers(image)))
        assert max(counts) <= len(data)


@quick
@given(st.lists(names, min_size=1), st.dictionaries(names, st.lists(st.integers(1, 9))))
def test_a_routines_first_defined_symbol_comes_before_its_clue(manglings, defined):
    image = SimpleNamespace(definitions=lambda name: defined.get(name, []), searched=lambda _: [99])
    by_symbol = next(filter(None, map(defined.get, manglings)), [])
    assert find_routine(Routine("f", manglings), image) == by_symbol
    assert find_routine(Routine("f", manglings, Clue(b"text")), image) == (by_symbol or [99])


# Separate debug files.

EXPORTED = ("main", FUNCTION, 9)
STRIPPED = elf([*symbol_table([EXPORTED], "hashed"), (b".gnu_debuglink", PROGBITS, 0, b"debug\0")])
DEBUG = elf(symbol_table(SOME, "full"))


def installed(folder, files):
    """Put the program and `files` in a folder that holds nothing else, and return its tables."""
    for old in [path for path in folder.rglob("*") if path.is_file()]:
        old.unlink()
    for name, data in {"program": STRIPPED, **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return tables_of(STRIPPED, folder / "program")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("debug-files")


@quick
@given(symbols, st.permutations(["debug", ".debug/debug", ".build-id/74/686973.debug"]))
def test_only_the_debug_file_of_this_build_is_used(folder, symbols, places):
    wanted = ["main", "a", *(name for name, *_ in symbols)]
    wrong = {places[0]: elf(symbol_table(SOME, "full"), b"that"), places[1]: STRIPPED}
    assert found_in(installed(folder, wrong), wanted) == {EXPORTED}
    tables = installed(folder, {**wrong, places[2]: elf(symbol_table(symbols, "full"))})
    assert found_in(tables, wanted) == {EXPORTED} | functions_among(symbols, bool)


@quick
@given(damaged(DEBUG) | truncated(DEBUG))
def test_a_damaged_debug_file_costs_no_exported_symbol(folder, data):
    assert EXPORTED in found_in(installed(folder, {"debug": data}), ["main", "a"], ["c"])


def test_a_segment_of_any_size_is_compared_only_as_far_as_its_file_goes(tmp_path):
    data = bytearray(elf([]))
    struct.pack_into("<IIQ16xQ", data, 64, 1, 4, 0, 1 << 62)
    (tmp_path / "opt").write_bytes(data)
    found = examine(CoreFile(b""), LoadedModule("opt", 0), str(tmp_path / "opt"))
    assert found.match == Match.UNCHECKED


# Strings.

STRINGS, TEXT, FUNCTION_BYTES = 0x800, 0x1000, 32
LITERALS = [b"one", b"ones", b"two"]


def start_of(function):
    return TEXT + function * FUNCTION_BYTES


def code_of(processor, at, literal, callee):
    """A function that takes a literal's address, and calls one function."""
    string, target = STRINGS + 8 * literal, start_of(callee)
    if processor == "x86_64":
        code = struct.pack("<3sici", b"\x48\x8d\x35", string - at - 7, b"\xe8", target - at - 12)
    else:
        adrp_of_previous_page = 0xF0FF_FFE1
        add, call = 0x9100_0021 | string << 10, 0x9400_0000 | (target - at - 8) // 4 % (1 << 26)
        code = struct.pack("<III", adrp_of_previous_page, add, call)
    return code.ljust(FUNCTION_BYTES, b"\xcc")


def program(form, processor, functions):
    """A stripped file. `functions` are (the literal that it uses, the function that it calls)."""
    starts = [start_of(number) for number in range(len(functions))]
    code = b"".join(code_of(processor, at, *each) for at, each in zip(starts, functions))
    strings = b"".join(text.ljust(8, b"\0") for text in LITERALS)
    machine, cpu = MACHINES[processor]
    if form == "mach-o":
        table = macho.uleb(TEXT) + macho.uleb(FUNCTION_BYTES) * (len(starts) - 1)
        sections = [(b"__text", TEXT, len(code), TEXT), (b"__cstring", STRINGS, 24, STRINGS)]
        header = macho.header(
            macho.EXECUTE,
            macho.segment(b"__TEXT", 0, 2 * TEXT, sections=sections),
            macho.command(LC_FUNCTION_STARTS, struct.pack("<II", TEXT + len(code), len(table))),
            cpu=cpu,
        )
        return (header.ljust(STRINGS, b"\0") + strings).ljust(TEXT, b"\0") + code + table
    if form == ".eh_frame_hdr":
        table = struct.pack("<4B4xI", 1, 0x1B, 3, 0x3B, len(starts))
        table += b"".join(struct.pack("<i4x", start) for start in starts)
    else:
        table = b"".join(struct.pack("<IIi", 8, 1, at - 12 * n - 8) for n, at in enumerate(starts))
    sections = [(b".rodata", STRINGS, strings), (b".text", TEXT, code), (form.encode(), 0, table)]
    return elf([(name, PROGBITS, *rest) for name, *rest in sections], machine=machine)


def opened(data):
    if image := parse_macho(mapped(data)):
        return StrippedMachO("file", image)
    image = parse_elf(mapped(data))
    return image and StrippedElf("file", image)


KINDS = list(itertools.product(["mach-o", ".eh_frame_hdr", ".eh_frame"], MACHINES))
graphs = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 7)), min_size=1, max_size=8)
distances = st.lists(st.integers(0, 2), min_size=1, max_size=2).map(tuple)


@quick
@given(st.sampled_from(KINDS), graphs, st.builds(Clue, st.sampled_from(LITERALS), *[distances] * 2))
def test_a_clue_leads_to_just_the_functions_at_its_distances(kind, functions, clue):
    calls = [(at, to) for at, (_, to) in enumerate(functions) if at != to < len(functions)]
    expected = set()
    for up, down in itertools.product(clue.callers_up, clue.callees_down):
        level = {at for at, (text, _) in enumerate(functions) if LITERALS[text] == clue.text}
        for _ in range(up):
            level = {caller for caller, callee in calls if callee in level}
        for _ in range(down):
            level = {callee for caller, callee in calls if caller in level}
        expected |= level
    found = CallGraph(opened(program(*kind, functions))).candidates(clue)
    assert sorted(function.start for function in found) == sorted(map(start_of, expected))


PROGRAMS = [program(*kind, [(0, 1), (1, 0), (2, 1)]) for kind in KINDS]
RODATA = struct.pack("<QQ", STRINGS, 140)  # its address, and its offset


@quick
@given(st.one_of(*map(damaged, PROGRAMS)))
@example(PROGRAMS[-1].replace(RODATA, RODATA[:8] + b"\xff" * 8))
def test_a_clue_in_a_damaged_file_leads_only_to_its_code(data):
    if file := opened(data):
        assert not file.holds_llvm
        for function in CallGraph(file).candidates(Clue(b"one", (0, 1), (0, 1))):
            assert 0 < len(function) <= len(data)
            assert any(0 <= function.start - span.address < span.size for span in file.code)
