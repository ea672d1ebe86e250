"""The engine `expr`: calls the compiler's functions in the live process, through lldb."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from lldb_helpers.base.encoding import decode
from lldb_helpers.base.errors import HelperError
from lldb_helpers.base.integers import WORD, pack_words, unpack_words
from lldb_helpers.engines.confined.wire import MICROSECONDS
from lldb_helpers.engines.protocol import STREAM, Argument, Deadline, Ending, Engine, Result
from lldb_helpers.process.lldb_memory import read_process
from lldb_helpers.process.lldb_module import lldb
from lldb_helpers.process.memory import Unreadable
from lldb_helpers.process.snapshot import Snapshot
from lldb_helpers.process.stack import Stack
from lldb_helpers.process.watch_state import state_of

_TEXT_CAPACITY = 256 << 20  # untouched pages cost nothing
_SPARE_STACK_BYTES = 8 << 20  # as much as a main thread has
_RED_ZONE_BYTES = 256  # left free at the top of it
_ROOM_FOR_A_CALL = 32 << 10  # with less than this left, the thread's stack has overflowed
_COMPILE_SECONDS = 10.0

# The same forged raw_ostream as helper.c's, as an array of words. LLVM owns the first 32.
_WRITE_SLOT = 32  # which of the methods is write_impl, plus one
_TEXT = 33
_SIZE = 34
_VALUES = 35  # the two words that the call returned
_METHODS = 40  # the vtable
_METHOD_SLOTS = range(24)
_STREAM_WORDS = _METHODS + len(_METHOD_SLOTS)

_PREFIX = "__lldb_helpers_"
_ANY_METHOD = f"""
unsigned long __lldb_helpers_method(unsigned long slot, unsigned long *self, const char *from,
                                    unsigned long size) {{
  if (!self[{_WRITE_SLOT}]) self[{_WRITE_SLOT}] = slot + 1;
  if (self[{_WRITE_SLOT}] == slot + 1)
    while (size-- && self[{_SIZE}] < {_TEXT_CAPACITY}) {{
      ((char *)self[{_TEXT}])[self[{_SIZE}]] = *from++;
      self[{_SIZE}]++;
    }}
  return self[{_WRITE_SLOT}] == slot ? self[{_SIZE}] : 0;  // current_pos follows write_impl
}}
"""
_EACH_METHOD = "".join(
    f"unsigned long __lldb_helpers_{slot}(unsigned long *self, const char *from,"
    f" unsigned long size) {{ return __lldb_helpers_method({slot}, self, from, size); }}\n"
    for slot in _METHOD_SLOTS
)
_FILL_VTABLE = "".join(
    f"self[{_METHODS + slot}] = (unsigned long)&__lldb_helpers_{slot};\n" for slot in _METHOD_SLOTS
)
_CALL = f"""
struct __lldb_helpers_pair {{ unsigned long first, second; }};
int __lldb_helpers_call(unsigned long *self, unsigned long f, unsigned long a, unsigned long b,
                        unsigned long c, unsigned long d, unsigned long e, unsigned long g) {{
  {_FILL_VTABLE}
  self[0] = (unsigned long)(self + {_METHODS});
  typedef unsigned long word;
  __lldb_helpers_pair pair = ((__lldb_helpers_pair (*)(word, word, word, word, word, word))f)(
      a, b, c, d, e, g);
  self[{_VALUES}] = pair.first;
  self[{_VALUES + 1}] = pair.second;
  return 1;
}}
"""


class _SupportCode:
    """Whether the C++ above is in a process. It is compiled once for each."""

    is_defined = False


class ExprEngine(Engine):
    """Runs code in the process itself, which changes it. So it is the last resort, and says so."""

    name = "expr"

    def __init__(self, snapshot: Snapshot, stack: Stack, reason: str) -> None:
        """`reason` is why no confined engine could serve."""
        super().__init__()
        self.notice = (
            f"lldb's expression evaluator ran code in the process, which changes it: {reason}"
        )
        # lldb remakes its frames after an expression, so ours fetch what they need now.
        for frame in stack.frames_without_recursion():
            _ = frame.registers, frame.slots, frame.symbol
        self._process = snapshot.process
        self._thread = stack.thread
        # lldb keeps a definition for the life of the target, but its code dies with the process.
        self._prefix = f"__lldb_helpers{self._process.GetUniqueID()}_"
        self._blocks: list[int] = []
        self._write_slot = 0
        sp = stack.frames[0].sp
        region = snapshot.memory.region(sp)
        self._has_room = region is not None and sp - region.start > _ROOM_FOR_A_CALL
        self._stream = self._allocate(_STREAM_WORDS * WORD)
        self._text = self._allocate(_TEXT_CAPACITY)
        spare_stack = self._allocate(_SPARE_STACK_BYTES)
        self._spare_sp = spare_stack + _SPARE_STACK_BYTES - _RED_ZONE_BYTES
        support = state_of(self._process, _SupportCode)
        if not support.is_defined:
            self._evaluate(_ANY_METHOD + _EACH_METHOD + _CALL, _COMPILE_SECONDS, top_level=True)
            support.is_defined = True

    def _allocate(self, size: int) -> int:
        error = lldb.SBError()
        access = lldb.ePermissionsReadable | lldb.ePermissionsWritable
        address = self._process.AllocateMemory(size, access, error)
        if error.Fail():
            self.close()
            raise HelperError(f"lldb can't allocate in the process ({error}); try its core")
        self._blocks.append(address)
        return int(address)

    @contextlib.contextmanager
    def _room_to_call(self) -> Iterator[None]:
        """Lend the thread another stack for a while, if its own has overflowed."""
        if self._has_room:
            yield
            return
        saved = self._thread.GetFrameAtIndex(0).FindRegister("sp").GetValueAsUnsigned()
        self._set_stack_pointer(self._spare_sp)
        try:
            yield
        finally:
            self._set_stack_pointer(saved)

    def _set_stack_pointer(self, value: int) -> None:
        self._thread.GetFrameAtIndex(0).FindRegister("sp").SetValueFromCString(hex(value))

    def _evaluate(self, source: str, seconds: float, top_level: bool = False) -> lldb.SBError:
        options = lldb.SBExpressionOptions()
        options.SetLanguage(lldb.eLanguageTypeC_plus_plus)
        options.SetTopLevel(top_level)
        options.SetIgnoreBreakpoints(True)
        options.SetUnwindOnError(True)
        options.SetTryAllThreads(False)
        options.SetTrapExceptions(False)
        options.SetSuppressPersistentResult(True)
        options.SetTimeoutInMicroSeconds(int(seconds * MICROSECONDS))
        source = source.replace(_PREFIX, self._prefix)
        with self._room_to_call():
            return self._thread.GetFrameAtIndex(0).EvaluateExpression(source, options).GetError()

    def _call(self, address: int, arguments: tuple[Argument, ...], seconds: float) -> Result:
        before = [0] * _STREAM_WORDS
        before[_WRITE_SLOT] = self._write_slot
        before[_TEXT] = self._text
        self._process.WriteMemory(self._stream, pack_words(*before), lldb.SBError())

        values = [self._stream if value is STREAM else value for value in arguments]
        listed = ", ".join(f"{value:#x}ul" for value in (address, *values))
        call = f"{_PREFIX}call((unsigned long *){self._stream:#x}, {listed})"
        deadline = Deadline(seconds)
        error = self._evaluate(call, seconds)

        after = unpack_words(self.read(self._stream, _STREAM_WORDS * WORD))
        self._write_slot = after[_WRITE_SLOT]
        text = decode(self.read(self._text, min(after[_SIZE], _TEXT_CAPACITY)))
        if error.Fail():
            reason = (error.GetCString() or "").removeprefix("error: ").partition("\n")[0]
            ending = Ending.DEADLINE if deadline.has_passed else Ending.ENGINE_FAILED
            return Result(ending, text, reason.rstrip(".") or "lldb could not make the call")
        if after[_SIZE] >= _TEXT_CAPACITY:
            return Result(Ending.TOO_MUCH_TEXT, text, "it passed the output limit")
        return Result(Ending.RETURNED, text, value=after[_VALUES], second_value=after[_VALUES + 1])

    def store(self, data: bytes) -> int:
        """Put `data` in a block of lldb's in the process."""
        address = self._allocate(len(data) + 1)
        self._process.WriteMemory(address, data + b"\0", lldb.SBError())
        return address

    def read(self, address: int, size: int) -> bytes:
        """Return memory from the process as it is now."""
        data = read_process(self._process, address, size)
        if len(data) != size:
            raise Unreadable(address)
        return data

    def close(self) -> None:
        """Free the blocks that were allocated in the process."""
        while self._blocks:
            self._process.DeallocateMemory(self._blocks.pop())
