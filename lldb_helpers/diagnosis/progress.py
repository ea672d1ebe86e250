"""Tells from several samples whether a compiler is stuck, or only slow.

No sample can prove that a loop never ends. A compiler counts as stuck when it reaches no new work
for far longer than IR of that size takes, and as advancing when it keeps reaching new work.
"""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from lldb_helpers.diagnosis.sample import MAX_COUNTED, Sample, Work
from lldb_helpers.llvm.stop import Outline
from lldb_helpers.report.kinds import Progress
from lldb_helpers.report.profile import Place, Profile
from lldb_helpers.report.text.words import counted
from lldb_helpers.subjects.evidence import Basis, Evidence
from lldb_helpers.subjects.protocol import Contribution

# In instructions for each second. LLVM takes tens of thousands through all of -O2, but LSR, at its
# worst, gets through only some hundreds.
_STUCK_RATE = 250
_SURELY_STUCK_RATE = 100
_MIN_STUCK_SECONDS = 0.6  # of CPU time, however small the function
_CLEAR_ADVANCES = 3  # a loop has a few rare parts, and samples come upon those late
_STRAY_ADVANCES = 1  # so a loop may still seem to advance this often in the last samples
_MOST = 2 / 3


class Verdict(NamedTuple):
    """What the samples show."""

    progress: Progress | None  # None if they don't tell
    evidence: str
    samples: Sequence[Sample] = ()  # those that it rests on
    is_sure: bool = False  # that it is stuck
    profile: Profile | None = None  # of all the samples


ONE_SAMPLE = Verdict(None, "one sample can't tell a loop from slow work")


class _Moves(NamedTuple):
    advances: int  # to a pass, a function or a declaration that no earlier sample was in
    returns: int  # to nothing new


def _moves(samples: Sequence[Sample], first: int = 1) -> _Moves:
    """Count the changes of work, from sample `first` on."""
    advances = returns = 0
    seen: set[tuple[int, object]] = set()
    for index, sample in enumerate(samples):
        parts = {(position, part) for position, part in enumerate(sample.work) if part}
        if index >= max(first, 1) and sample.work != samples[index - 1].work:
            if parts <= seen:
                returns += 1
            else:
                advances += 1
        seen |= parts
    return _Moves(advances, returns)


def _seconds(samples: Sequence[Sample]) -> float:
    return sum(sample.cpu_seconds for sample in samples)


def _instructions(samples: Sequence[Sample]) -> int | None:
    """Return the size of all the IR that the samples were in, if that is known."""
    sizes = {s.work.function: s.instructions for s in samples if s.instructions is not None}
    return sum(sizes.values()) if sizes else None


def _is_slower_than(rate: int, samples: Sequence[Sample]) -> bool:
    size, seconds = _instructions(samples), _seconds(samples)
    if size is None or size >= MAX_COUNTED or seconds < _MIN_STUCK_SECONDS:
        return False
    return size <= seconds * rate


def _last_run(samples: Sequence[Sample]) -> Sequence[Sample]:
    """Return the samples since the work last changed."""
    start = len(samples) - 1
    while start and samples[start - 1].work == samples[-1].work:
        start -= 1
    return samples[start:]


def _span(samples: Sequence[Sample]) -> str:
    return f"{counted(len(samples), 'sample')} over {_seconds(samples):.1f} s of CPU time"


def _size(samples: Sequence[Sample]) -> str:
    size = _instructions(samples)
    if size is None:
        return "IR of unknown size"
    count = counted(min(size, MAX_COUNTED), "instruction", commas=True)
    return f"over {count}" if size >= MAX_COUNTED else count


def _advancing(samples: Sequence[Sample]) -> Verdict:
    advances = counted(_moves(samples).advances, "time")
    evidence = f"in {_span(samples)}, it moved on to new work {advances}"
    return Verdict(Progress.ADVANCING, evidence, samples)


def _stuck(samples: Sequence[Sample], how: str) -> Verdict:
    evidence = f"{_span(samples)} {how}, on the same {_size(samples)}"
    return Verdict(Progress.STUCK, evidence, samples, _is_slower_than(_SURELY_STUCK_RATE, samples))


def _in_one_pass(samples: Sequence[Sample], rate: int) -> Verdict | None:
    """Return that it is stuck, if it has spent most of the time on its present, small work."""
    run = _last_run(samples)
    is_most = _seconds(run) > _seconds(samples) * _MOST
    if is_most and _is_slower_than(rate, run):
        return _stuck(run, "were all in one pass")
    return None


def _clear_verdict(samples: Sequence[Sample]) -> Verdict | None:
    """Return the verdict if more samples would not change it."""
    if stuck := _in_one_pass(samples, _SURELY_STUCK_RATE):
        return stuck
    advances, returns = _moves(samples)
    has_settled = len(_last_run(samples)) > len(samples) / 2
    could_be_a_loop = returns or has_settled or _is_slower_than(_STUCK_RATE, samples)
    return _advancing(samples) if advances >= _CLEAR_ADVANCES and not could_be_a_loop else None


def _undecided(samples: Sequence[Sample]) -> str:
    """Return why the samples don't tell."""
    if _seconds(samples) < _MIN_STUCK_SECONDS:
        return f"it ran too little to tell: {_span(samples)}"
    if not any(any(sample.work) for sample in samples):
        return f"{_span(samples)} found no pass or stack entry to go by"
    if len(_last_run(samples)) == len(samples):
        stayed = f"{_span(samples)} were all in one pass, on {_size(samples)}"
        return f"{stayed}; a slow pass and a loop would both look so"
    return f"{_span(samples)} show neither steady progress nor a loop"


def _final_verdict(samples: Sequence[Sample]) -> Verdict:
    """Return what can be said when there will be no more samples."""
    overall = _moves(samples)
    # A compiler that was seen to finish other work gets the benefit of the doubt.
    if not any(overall) and (stuck := _in_one_pass(samples, _STUCK_RATE)):
        return stuck
    recent = _moves(samples, first=int(len(samples) * _MOST))
    is_small = _is_slower_than(_STUCK_RATE, samples)
    if is_small and overall.returns > overall.advances and recent.advances <= _STRAY_ADVANCES:
        return _stuck(samples, "kept coming back to the same passes")
    if recent.advances > recent.returns or (overall.advances and not overall.returns):
        return _advancing(samples)
    has_stayed = not any(overall) and _seconds(samples) >= _MIN_STUCK_SECONDS
    if has_stayed and samples[0].work.stack_entries:
        evidence = f"{_span(samples)} were all under the same stack entries"
        return Verdict(Progress.STUCK, evidence, samples)
    return Verdict(None, _undecided(samples), samples)


def _verdict(samples: Sequence[Sample], is_final: bool) -> Verdict | None:
    if len(samples) < 2:
        return ONE_SAMPLE
    if _blocking_call(samples):
        evidence = f"it used no CPU time between {len(samples)} samples"
        return Verdict(Progress.STUCK, evidence, samples)
    working = [sample for sample in samples if not sample.waiting_in]
    return _clear_verdict(working) or (_final_verdict(working) if is_final else None)


def _blocking_call(samples: Sequence[Sample]) -> str | None:
    """Return the call that the process was blocked in, if it did no work at all."""
    # The first sample was taken before the process was let run, so it can't tell.
    return samples[-1].waiting_in if all(sample.waiting_in for sample in samples[1:]) else None


def judge(samples: Sequence[Sample], is_final: bool = True) -> Verdict | None:
    """Return what the samples show. Unless `is_final`, return None where more of them may help."""
    verdict = _verdict(samples, is_final)
    return verdict and verdict._replace(profile=profile(samples, verdict.evidence))


def _place(work: Work, samples: list[Sample]) -> Place:
    symbols = Counter(sample.symbol for sample in samples if sample.symbol)
    return Place(
        samples=len(samples),
        cpu_seconds=round(_seconds(samples), 2),
        pass_name=work.pass_name,
        function=work.function,
        demangled=samples[0].demangled,
        stack_entry=work.stack_entries[-1] if work.stack_entries else None,
        symbol=symbols.most_common(1)[0][0] if symbols else None,
    )


def profile(samples: Sequence[Sample], evidence: str) -> Profile:
    """Return the report's record of the samples."""
    by_work: dict[Work, list[Sample]] = {}
    for sample in samples:
        by_work.setdefault(sample.work, []).append(sample)
    places = [_place(work, alike) for work, alike in by_work.items()]
    places.sort(key=lambda place: -place.samples)
    seconds = round(_seconds(samples), 2)
    return Profile(len(samples), seconds, evidence, _blocking_call(samples), places)


def tempered(outline: Outline, answer: Contribution, verdict: Verdict) -> Contribution:
    """Return an answer about the last sample, without the blame that the others don't bear out."""
    outline = answer.outline or outline
    no_pass = outline._replace(pass_name=None, pass_class=None)
    if verdict.progress == Progress.ADVANCING:
        return Contribution(outline=no_pass)
    if len({sample.work.pass_name for sample in verdict.samples}) > 1:
        outline = no_pass
    functions = {sample.work.function for sample in verdict.samples} - {None}
    is_borne_out = verdict.is_sure and len(functions) == 1
    culprit = answer.culprit
    if culprit and culprit.evidence.is_proof and not is_borne_out:
        culprit = culprit._replace(evidence=Evidence(Basis.HINT, "it was there when last stopped"))
    return dataclasses.replace(answer, outline=outline, culprit=culprit)
