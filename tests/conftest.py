"""What every test can count on, however pytest was started."""

import os
import signal
from collections import Counter

from tabulate import tabulate

from lldb_helpers.base.cache import cache_folder

# The CLI is started a thousand times. As for a user, its modules are compiled only once.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ["PYTHONPYCACHEPREFIX"] = str(cache_folder() / "test-bytecode")

# A shell's background job ignores these, as would every process that a test starts and interrupts.
for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        is_interrupt = number == signal.SIGINT
        signal.signal(number, signal.default_int_handler if is_interrupt else signal.SIG_DFL)


def pytest_terminal_summary(terminalreporter):
    """Shows what came of the damaged cores, by the place of the damage."""
    counts = Counter(
        tuple(value)
        for report in terminalreporter.getreports("passed")
        for name, value in report.user_properties
        if name == "damage"
    )
    if counts:
        places, outcomes = (sorted(set(each)) for each in zip(*counts))
        rows = [[outcome, *(counts[place, outcome] for place in places)] for outcome in outcomes]
        terminalreporter.write_line(tabulate(rows, headers=["Damage", *places]))
