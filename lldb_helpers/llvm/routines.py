"""The functions of LLVM's Support and Passes libraries that we call, or stop at."""

from lldb_helpers.engines.routines import Routine
from lldb_helpers.stripped.clue import Clue
from lldb_helpers.stripped.file import ERROR_BANNER

# The other overloads all end up in this one.
REPORT_FATAL_ERROR = Routine(
    "llvm::report_fatal_error", ("_ZN4llvm18report_fatal_errorERKNS_5TwineEb",), Clue(ERROR_BANNER)
)
REPORT_BAD_ALLOC = Routine(
    "llvm::report_bad_alloc_error",
    ("_ZN4llvm22report_bad_alloc_errorEPKcb",),
    Clue(b"LLVM ERROR: out of memory\n"),
)
UNREACHABLE = Routine(
    "llvm::llvm_unreachable_internal",
    ("_ZN4llvm25llvm_unreachable_internalEPKcS1_j",),
    Clue(b"UNREACHABLE executed"),
)
SINKS_WITH_CLUES = (REPORT_FATAL_ERROR, REPORT_BAD_ALLOC, UNREACHABLE)
# A breakpoint is set before the platform is known, so this has every C library's name for it.
FAILED_ASSERTION = Routine("assert", ("__assert_fail", "__assert_rtn"))

# Each sanitizer calls this when it has printed an error. Its argument is the "SUMMARY:" line.
SANITIZER_ERROR = Routine("a sanitizer's summary", ("__sanitizer_report_error_summary",))
# UBSan calls this before it prints, and often has no summary.
UBSAN_REPORT = Routine("UBSan's hook", ("__ubsan_on_report",))
# The end of a fatal error, for print_summary=0. A stripped runtime lacks the symbol.
SANITIZER_DIE = Routine("__sanitizer::Die", ("_ZN11__sanitizer3DieEv",))
# One error may pass all of these, and the first has its best text.
SANITIZER_STOPS = (UBSAN_REPORT, SANITIZER_ERROR, SANITIZER_DIE)
UBSAN_REPORT_DATA = Routine("UBSan's report", ("__ubsan_get_current_report_data",))
ASAN_REPORT_BUFFER = "_ZN6__asanL20error_message_bufferE"  # a variable, with all that it printed

# It returns the innermost entry of the pretty stack trace. Static builds may lack it.
SAVE_PRETTY_STACK = Routine("llvm::SavePrettyStackState", ("_ZN4llvm20SavePrettyStackStateEv",))
PRINT_TWINE = Routine(
    "llvm::Twine::print",
    ("_ZNK4llvm5Twine5printERNS_11raw_ostreamE",),
    Clue(ERROR_BANNER, callees_down=(1, 2)),
)

PASS_NAME_FOR_CLASS = Routine(
    "llvm::PassInstrumentationCallbacks::getPassNameForClassName",
    ("_ZN4llvm28PassInstrumentationCallbacks23getPassNameForClassNameENS_9StringRefE",),
)
# It ignores `this`.
PRINT_PASS_NAMES = Routine(
    "llvm::PassBuilder::printPassNames",
    ("_ZN4llvm11PassBuilder14printPassNamesERNS_11raw_ostreamE",),
)

# Swift's runtime has this, in swift-frontend as in the programs that it builds.
SWIFT_DEMANGLE = Routine("swift_demangle", ("swift_demangle",))
PARSE_PIPELINE = Routine(
    "llvm::PassBuilder::parsePassPipeline",
    (
        "_ZN4llvm11PassBuilder17parsePassPipelineERNS_11PassManagerINS_6ModuleENS_"
        "15AnalysisManagerIS2_JEEEJEEENS_9StringRefE",
    ),
)
# Whoever builds a pipeline calls this once, so it tells where their PassBuilder is.
REGISTER_ANALYSES = Routine(
    "llvm::PassBuilder::registerModuleAnalyses",
    ("_ZN4llvm11PassBuilder22registerModuleAnalysesERNS_15AnalysisManagerINS_6ModuleEJEEE",),
)
PLUGIN_INFO = "llvmGetPassPluginInfo"  # each pass plugin defines it
RUN_MODULE_PIPELINE = Routine(
    "llvm::PassManager<Module>::run",
    ("_ZN4llvm11PassManagerINS_6ModuleENS_15AnalysisManagerIS1_JEEEJEE3runERS1_RS3_",),
)
RUN_FUNCTION_PIPELINE = Routine(
    "llvm::PassManager<Function>::run",
    ("_ZN4llvm11PassManagerINS_8FunctionENS_15AnalysisManagerIS1_JEEEJEE3runERS1_RS3_",),
)

RUN_LEGACY_PIPELINE = Routine(
    "llvm::legacy::PassManagerImpl::run", ("_ZN4llvm6legacy15PassManagerImpl3runERNS_6ModuleE",)
)
RUN_LEGACY_FUNCTION_PIPELINE = Routine(
    "llvm::legacy::FunctionPassManagerImpl::run",
    ("_ZN4llvm6legacy23FunctionPassManagerImpl3runERNS_8FunctionE",),
)
GET_PASS_REGISTRY = Routine(
    "llvm::PassRegistry::getPassRegistry", ("_ZN4llvm12PassRegistry15getPassRegistryEv",)
)
GET_PASS_INFO = Routine(
    "llvm::PassRegistry::getPassInfo", ("_ZNK4llvm12PassRegistry11getPassInfoEPKv",)
)
# These two are never called. They are landmarks in a legacy pass's vtable.
DUMP_PASS_STRUCTURE = Routine(
    "llvm::Pass::dumpPassStructure", ("_ZN4llvm4Pass17dumpPassStructureEj",)
)
RUN_MACHINE_PASS = Routine(
    "llvm::MachineFunctionPass::runOnFunction",
    ("_ZN4llvm19MachineFunctionPass13runOnFunctionERNS_8FunctionE",),
)
