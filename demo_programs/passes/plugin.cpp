// Registers the faulty passes: as a plugin for opt and clang, or linked into our own opt.
// The passes are in headers because LLVM's own take most of the time to compile.

#include "corruption.h"
#include "crashes.h"
#include "wrong_ir.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/PassPlugin.h"

template <typename Manager, typename Pass> static void add(PassBuilder &Builder, StringRef Name) {
  // Lets the pretty stack trace and -print-after use the name, as for LLVM's own passes.
  if (auto *Callbacks = Builder.getPassInstrumentationCallbacks())
    Callbacks->addClassToPassName(Pass::name(), Name);
  Builder.registerPipelineParsingCallback(
      [Name](StringRef Wanted, Manager &Passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (Wanted == Name)
          Passes.addPass(Pass());
        return Wanted == Name;
      });
}

static void registerPasses(PassBuilder &Builder) {
  add<FunctionPassManager, SegvFunctionPass>(Builder, "segv-function");
  add<LoopPassManager, SegvLoopPass>(Builder, "segv-loop");
  add<CGSCCPassManager, SegvCGSCCPass>(Builder, "segv-cgscc");
  add<ModulePassManager, SegvModulePass>(Builder, "segv-module");
  add<FunctionPassManager, DivideByZeroPass>(Builder, "divide-by-zero");
  add<FunctionPassManager, BreakDominancePass>(Builder, "break-dominance");
  add<FunctionPassManager, DropTerminatorPass>(Builder, "drop-terminator");
  add<ModulePassManager, BreakModulePass>(Builder, "break-module");
  add<FunctionPassManager, MiscompilePass>(Builder, "miscompile");
  add<FunctionPassManager, UnmappedOperandPass>(Builder, "unmapped-operand");
  add<FunctionPassManager, FreedOperandPass>(Builder, "freed-operand");
  add<FunctionPassManager, CyclicListPass>(Builder, "cyclic-list");
  add<FunctionPassManager, CorruptHeapPass>(Builder, "corrupt-heap");

  // clang has no -passes, so there the environment chooses one.
  if (const char *Name = std::getenv("FAULTY_PASS"))
    Builder.registerOptimizerLastEPCallback([&Builder, Name](ModulePassManager &Passes, auto) {
      if (Error Failure = Builder.parsePassPipeline(Passes, Name)) {
        errs() << "FAULTY_PASS: " << toString(std::move(Failure))
               << "; demo_programs/README.md lists the passes\n";
        std::exit(2);
      }
    });
}

PassPluginLibraryInfo getFaultyPassesPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "faulty-passes", "1", registerPasses};
}

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() { return getFaultyPassesPluginInfo(); }
