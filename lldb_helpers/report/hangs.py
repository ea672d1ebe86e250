"""What a report says of a compiler that took too long."""

from __future__ import annotations

from lldb_helpers.report.kinds import Progress
from lldb_helpers.report.model import Report


def blocking_call(report: Report) -> str | None:
    """Return the call that the compiler was blocked in, if it did no work."""
    return report.profile.waiting_in if report.profile else None


def is_slow_or_blocked(report: Report) -> bool:
    """Return whether the compiler was only slow, or was waiting. No function is then to blame."""
    return report.progress == Progress.ADVANCING or bool(blocking_call(report))
