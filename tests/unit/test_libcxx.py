"""libc++'s strings, over bytes, and which library a process is taken to have."""

import pytest
from support.memory import Process

from lldb_helpers.base.integers import pack_words
from lldb_helpers.platforms.detect import with_llvms_cxx
from lldb_helpers.platforms.libcxx import AlternateLibcxx, Libcxx
from lldb_helpers.subjects.ir.module_names import module_names


def default_layout(process, text):
    if len(text) < 23:
        return bytes([len(text) << 1]) + text.ljust(23, b"\0")
    return pack_words(64 | 1, len(text), process.store(text))


def alternate_layout(process, text):
    if len(text) < 23:
        return text.ljust(23, b"\0") + bytes([len(text)])
    return pack_words(process.store(text), len(text), 64 | 1 << 63)


LAYOUTS = [(Libcxx(), default_layout), (AlternateLibcxx(), alternate_layout)]


@pytest.mark.parametrize(("cxx", "lay_out"), LAYOUTS)
@pytest.mark.parametrize("text", [b"", b"short", b"x" * 22, b"x" * 23])
def test_a_string(cxx, lay_out, text):
    process = Process()
    address = process.store(lay_out(process, text))
    assert cxx.read_string(process.memory(), address) == text.decode()


@pytest.mark.parametrize("cxx", [Libcxx(), AlternateLibcxx()])
def test_other_members_are_no_string(cxx):
    process = Process()
    pointer = process.store(b"some text") + 16
    for words in [(pointer | 8, pointer, pointer), (65, 70, pointer), (-1 % 2**64,) * 3]:
        address = process.store(pack_words(*words))
        assert cxx.read_string(process.memory(), address) is None
    assert cxx.read_string(process.memory(), 8) is None


@pytest.mark.parametrize(("cxx", "lay_out"), LAYOUTS)
@pytest.mark.parametrize("name", [b"a.bc", b"a name that is too long to be inline", b""])
def test_a_modules_name_is_not_taken_from_the_zeros_before_it(cxx, lay_out, name):
    process = Process()
    strings = b"".join(lay_out(process, text) for text in (name, b"a.c", b"arm64-apple-macosx"))
    module = process.store(bytes(96) + strings + bytes(400))
    expected = (name.decode(), "a.c", False) if name else None
    assert module_names(process.memory(), cxx, module) == expected


@pytest.mark.parametrize(
    ("triple", "parameter", "library"),
    [
        ("x86_64-pc-linux-gnu", "St10error_code", "Libstdcxx"),
        ("x86_64-pc-linux-gnu", "NSt3__110error_codeE", "Libcxx"),
        ("aarch64-unknown-linux", "NSt3__110error_codeE", "Libcxx"),
        ("x86_64-pc-linux-gnu", "NSt3__210error_codeE", "AlternateLibcxx"),
        ("x86_64-apple-macosx", "NSt3__110error_codeE", "Libcxx"),
        ("arm64-apple-macosx", "NSt3__110error_codeE", "AlternateLibcxx"),
        ("arm64-apple-macosx", "St10error_code", "Libstdcxx"),
        ("arm64-apple-macosx", "stripped", "AlternateLibcxx"),
        ("x86_64-pc-linux-gnu", "stripped", "Libstdcxx"),
    ],
)
def test_llvms_symbols_choose_the_library(triple, parameter, library):
    symbols = {f"_ZN4llvm16errorCodeToErrorE{parameter}": [0x1000]}
    platform = with_llvms_cxx(triple, lambda name: symbols.get(name, []))
    assert type(platform.cxx).__name__ == library
