"""A number that no value of the function has."""

import pytest
from support.builds import VICTIM, compiler
from support.crashes import make_core
from support.session import Lldb


@pytest.mark.extra
def test_a_number_of_any_size_gets_the_usual_line(tmp_path):
    opt = compiler("opt", ours=True)
    core = make_core([opt, "-passes=segv-function", "-disable-output", VICTIM], tmp_path)
    with Lldb() as lldb:
        lldb.load_core(core, opt)
        for number in (99, 10**20):
            assert f"has no %{number}; `ir-dump` shows" in lldb.type(f"ir-dump %{number}")
