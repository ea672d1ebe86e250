"""A call that another path jumps into, whose arguments can't be told from the code before it."""

import pytest
from support.faults import c_program
from support.session import Lldb

pytestmark = pytest.mark.extra

PROGRAM = r"""
__asm__(".text; .type fails, @function; fails: ud2; .size fails, .-fails;"
        ".globl main; .type main, @function; main: .cfi_startproc;"
        "whole: mov $1, %edi; tail: mov $2, %esi; call fails;" JUMP ";"
        ".cfi_endproc; .size main, .-main");
"""
ASK = (
    "script from lldb_helpers.process.snapshot import Snapshot; "
    "from lldb_helpers.process.disassembly import has_own_call; "
    "s = Snapshot(lldb.process); has_own_call(s, s.stack(lldb.thread).frames[0])"
)


@pytest.mark.parametrize(
    ("jump", "is_own"),
    [
        ("jmp whole", True),
        ("jmp tail", False),
        (".fill 200; jmp tail", False),
        (".fill 200; jne tail", False),
    ],
)
def test_a_jump_of_any_size_is_seen(jump, is_own, tmp_path):
    with Lldb(cwd=tmp_path) as lldb:
        lldb.launch(c_program(tmp_path, PROGRAM, f'-DJUMP="{jump}"'))
        assert lldb.ok(ASK).strip() == str(is_own)
