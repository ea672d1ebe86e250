"""Mach-O cores, read from bytes. The integration tests have those of real LLVM."""

import contextlib
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import macho
from support.macho import DYLIB, DYLINKER, EXECUTE, READ_EXECUTE, READ_WRITE, binary, uuid

from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.integers import pack_words
from lldb_helpers.corefile.binaries import examine
from lldb_helpers.corefile.formats import parse_core
from lldb_helpers.corefile.integrity import assess
from lldb_helpers.corefile.modules import Match
from lldb_helpers.corefile.search import Places, find_binaries

PROGRAM, LIBRARY, STACK, DYLD = 0x1_0000_0000, 0x1_1000_0000, 0x1_6000_0000, 0x1_8000_1000
COMMAND = [b"opt", b"-passes=executable_path=x", b"", b"caf\xe9.ll"]
TOP = macho.first_stack(STACK + 4096, b"/b/bin/opt", COMMAND, [b"A=1=2", b"EMPTY="])
THREAD = macho.arm64_thread(sp=STACK, fp=STACK, far=0x30, esr=0x92000006)
OPT = binary(EXECUTE, uuid(1), macho.named(0x8000001C, b"@loader_path/../lib"))
LIB = binary(DYLIB, uuid(2), macho.named(0xD, b"@rpath/libLLVM.dylib"))


def kernel_core(dylds_own_address=DYLD, program=OPT):
    """dyld is in the shared cache, and not at the start of its range."""
    data = macho.segment(b"__DATA", 4096, 4096, sections=[(b"__all_image_info", 4096, 64, 0)])
    dyld = binary(DYLINKER, data, macho.named(0xF, b"/usr/lib/dyld"))
    infos = DYLD + 4096
    lists = struct.pack("<IIQ16xQ", 17, 2, infos + 40, dylds_own_address)
    lists += pack_words(LIBRARY, infos + 88, 0, PROGRAM, infos + 109, 0)
    lists += b"/real/libLLVM.dylib\0\0/real/opt\0"
    memory = {
        PROGRAM: (READ_EXECUTE, program),
        LIBRARY: (READ_EXECUTE, LIB),
        LIBRARY + 0x10000: (1, binary(DYLIB)),  # a linker's input
        STACK: (READ_WRITE, TOP),
        DYLD - 4096: (READ_EXECUTE, bytes(4096) + dyld),
        infos: (READ_WRITE, lists),
    }
    return macho.core(memory, THREAD)


def dirty_core():
    images = [
        (b"/b/bin/opt", 1, {b"__TEXT": PROGRAM, b"__LINKEDIT": PROGRAM + 4096}),
        (b"/usr/lib/system/libsystem_c.dylib", 3, {b"__TEXT": DYLD, b"__DATA": DYLD + 0x9000}),
        (b"/usr/lib/libc++.1.dylib", 4, {b"__TEXT": DYLD + 0x2340, b"__DATA": DYLD + 0x9100}),
    ]
    memory = {STACK - 0x30: (READ_WRITE, b"\1" * 0x30 + TOP), LIBRARY: (READ_WRITE, bytes(4096))}
    return macho.core(memory, THREAD, images=images)


def paths(core):
    return [image.module.path for image in core.images]


@pytest.mark.parametrize("data", [kernel_core(), dirty_core()])
def test_the_command_and_the_environment(data):
    core = parse_core(data, "core")
    assert core.command == ["opt", "-passes=executable_path=x", "", "caf\udce9.ll"]
    assert core.environment == {"A": "1=2", "EMPTY": ""}
    assert (core.is_truncated, core.damage) == (False, None)
    assert {"far": 0x30, "esr": 0x92000006, "x19": 19}.items() <= core.threads[0].items()


def test_images_come_from_dylds_list():
    core = parse_core(kernel_core(), "core")
    assert paths(core) == ["/real/opt", "/real/libLLVM.dylib", "/usr/lib/dyld"]
    assert [image.module.is_system for image in core.images] == [False, False, True]
    assert (core.executable, core.is_partial) == ("/real/opt", False)


def test_or_else_from_their_headers():
    core = parse_core(kernel_core(dylds_own_address=0), "core")
    assert paths(core) == ["/b/bin/opt", "/b/lib/libLLVM.dylib", "/usr/lib/dyld"]


def test_a_note_gives_only_the_starts_of_segments():
    core = parse_core(dirty_core(), "core")
    assert (core.is_partial, core.has_only_stacks) == (True, False)
    libc = [(each.start - DYLD, each.end - DYLD) for each in core.images[1].segments]
    assert libc == [(0, 0x2340), (0x9000, 0x9100)]
    assert core.read_pages(STACK - 4096, 4096) == bytes(4096 - 0x30) + b"\1" * 0x30


def test_the_x86_64_kernel_wraps_each_state():
    def state(flavor, data):
        return struct.pack("<II", flavor, len(data) // 4) + data

    general, trap = state(4, pack_words(*range(21))), state(6, struct.pack("<HHIQ", 14, 0, 6, 0x30))
    floats = state(5, bytes(524))
    for states in (general + trap, state(7, general) + state(8, floats) + state(9, trap)):
        core = parse_core(macho.core({}, macho.command(4, states), cpu=macho.X86_64), "core")
        expected = {"rsp": 7, "rip": 16, "trapno": 14, "err": 6, "faultvaddr": 0x30}
        assert expected.items() <= core.threads[0].items()
        assert core.triple == "x86_64-apple-macosx"


INTEL = binary(EXECUTE, uuid(9), cpu=macho.X86_64)


@pytest.mark.parametrize(
    ("ran", "contents", "match", "difference"),
    [
        (OPT, OPT, Match.SAME, ""),
        (OPT, macho.universal(INTEL, binary(EXECUTE, uuid(8)), OPT), Match.SAME, ""),
        (OPT, binary(EXECUTE, uuid(8)), Match.DIFFERENT, "its UUID differs"),
        (OPT, macho.universal(INTEL), Match.DIFFERENT, "another architecture"),
        (OPT, OPT[:4000], Match.DIFFERENT, "cut short"),
        (OPT, b"\x7fELF", Match.MISSING, ""),
        (binary(EXECUTE), binary(EXECUTE), Match.SAME_LAYOUT, ""),
        (binary(EXECUTE), binary(EXECUTE, code=b"edoc"), Match.DIFFERENT, "its contents differ"),
    ],
    ids=range(8),
)
def test_a_file_is_checked(ran, contents, match, difference, tmp_path):
    core = parse_core(kernel_core(program=ran), "core")
    (tmp_path / "opt").write_bytes(contents)
    found = examine(core, core.images[0].module, str(tmp_path / "opt"))
    assert found.match == match
    assert difference in found.difference


def test_the_systems_libraries_are_never_missed(tmp_path):
    (tmp_path / "opt").write_bytes(OPT)
    core = parse_core(dirty_core(), "core")
    binaries = find_binaries(core, Places(str(tmp_path), sysroot=str(tmp_path)))
    assert [(each.file, each.match) for each in binaries] == [(str(tmp_path / "opt"), Match.SAME)]
    assert assess(core, str(tmp_path), binaries) == ([], False)


def test_what_is_no_core_or_is_damaged():
    for data, cause in (OPT, "is a program"), (macho.universal(OPT), "is a program"):
        with pytest.raises(HelperError, match=cause):
            parse_core(data, "x")
    with pytest.raises(HelperError, match="truncated inside its header"):
        parse_core(kernel_core()[:20], "x")
    assert parse_core(macho.core({}), "x").damage == "its headers lead to no thread"
    endless = macho.core({}, struct.pack("<II", 4, 1 << 30))
    assert "runs past the end" in parse_core(endless, "x").damage
    vast = macho.core({}, THREAD, macho.segment(b"", STACK, 1 << 60))
    assert "claim far more memory" in parse_core(vast, "x").damage
    cut = parse_core(kernel_core()[:300], "x")
    assert (cut.is_truncated, cut.thread_ids, cut.damage) == (True, [], None)


@pytest.mark.parametrize("whole", [kernel_core(), dirty_core()], ids=["kernel", "dirty"])
@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.randoms(use_true_random=True))
def test_any_damage_is_read_without_a_crash(whole, chance):
    data = bytearray(whole)
    used = [at for at, byte in enumerate(whole) if byte]
    for at in chance.choices(used, k=6):
        data[at : at + 4] = chance.choice([b"\xff" * 4, bytes(4), chance.randbytes(4)])
    with contextlib.suppress(HelperError):
        core = parse_core(bytes(data[: chance.choice([len(data), *chance.choices(used)])]), "x")
        assert len(find_binaries(core, Places("/"))) <= len(core.images)
