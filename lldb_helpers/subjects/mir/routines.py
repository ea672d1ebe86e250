"""The functions of LLVM's code generator that print and verify machine code."""

from lldb_helpers.engines.routines import Routine
from lldb_helpers.stripped.clue import Clue

FIRST_WORDS = "# Machine code for function "  # of a listing
_COUNTS_ERRORS = Clue(b" machine code errors.", callers_up=(0, 1, 2))

PRINT_MACHINE_FUNCTION = Routine(
    "llvm::MachineFunction::print",
    ("_ZNK4llvm15MachineFunction5printERNS_11raw_ostreamEPKNS_11SlotIndexesE",),
    Clue(FIRST_WORDS.encode()),
)
VERIFY_TO_STDERR = Routine(
    "llvm::MachineFunction::verify",
    ("_ZNK4llvm15MachineFunction6verifyEPNS_4PassEPKcb",),
    _COUNTS_ERRORS,
)
# It replaced the other in LLVM 20.
VERIFY_TO_STREAM = Routine(
    "llvm::MachineFunction::verify(raw_ostream)",
    ("_ZNK4llvm15MachineFunction6verifyEPNS_4PassEPKcPNS_11raw_ostreamEb",),
    _COUNTS_ERRORS,
)
