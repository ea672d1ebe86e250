"""Damage to the bytes of a file, for property tests of the code that reads it."""

import mmap

from hypothesis import settings
from hypothesis import strategies as st

quick = settings(derandomize=True, deadline=None, database=None, max_examples=60)

_EXTREMES = [bytes(8), b"\xff" * 8, b"\xff" * 4, b"\xff\xff\xff\x7f", b"\x80" * 8, b"\xff" * 10]


def truncated(whole):
    """A strategy for the starts of `whole`. Most of a file is padding, which is passed over."""
    return st.sampled_from(_places(whole)).map(lambda size: whole[:size])


def damaged(whole):
    """A strategy for `whole` with a few fields overwritten, and perhaps cut short too."""
    places = st.sampled_from(_places(whole))
    edits = st.tuples(places, st.sampled_from(_EXTREMES) | st.binary(min_size=1, max_size=8))

    def edited(edits, size):
        data = bytearray(whole)
        for at, replacement in edits:
            data[at : at + len(replacement)] = replacement
        return bytes(data[:size])

    return st.builds(edited, st.lists(edits, min_size=1, max_size=6), st.just(len(whole)) | places)


def _places(whole):
    """The offsets in, or just after, each 16 bytes that aren't all the same."""
    blocks = [at for at in range(0, len(whole), 16) if len(set(whole[at : at + 16])) > 1]
    return sorted({at + offset for at in blocks for offset in range(24)})


def mapped(data):
    """`data` as a mapped file, which refuses some offsets that bytes take."""
    if not data:
        return data
    mapping = mmap.mmap(-1, len(data))
    mapping[:] = data
    return mapping
