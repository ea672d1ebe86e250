"""The `signal` module without its enums, whose import takes an eighth as long as a small compile.

Only what `run` needs for a healthy compile uses this.
"""

__all__ = ["signal"]

TYPE_CHECKING = False  # type checkers take this as true
if TYPE_CHECKING:
    import signal
else:
    import _signal as signal
