// A pass plugin with bugs planted in it. Each pass leaves every function but @balance alone.
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/PassPlugin.h"

#include <cstdlib>

using namespace llvm;

static Instruction *findSubtraction(Function &F) {
  if (F.getName() == "balance")
    for (Instruction &I : instructions(F))
      if (I.getOpcode() == Instruction::Sub)
        return &I;
  return nullptr;
}

// Takes subtraction to be commutative: valid IR, wrong answer.
struct CommuteSubPass : PassInfoMixin<CommuteSubPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    Instruction *Sub = findSubtraction(F);
    if (!Sub)
      return PreservedAnalyses::all();
    Sub->getOperandUse(0).swap(Sub->getOperandUse(1));
    return PreservedAnalyses::none();
  }
};

// Moves a subtraction below its uses: invalid IR, from a pass that no limit skips.
struct SinkSubPass : PassInfoMixin<SinkSubPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    Instruction *Sub = findSubtraction(F);
    if (!Sub)
      return PreservedAnalyses::all();
    Sub->moveBefore(Sub->getParent()->getTerminator());
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }
};

// The same damage, among harmless changes to every other function.
struct RenameAndSinkPass : PassInfoMixin<RenameAndSinkPass> {
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    for (Function &F : M) {
      for (Argument &A : F.args())
        A.setName("renamed");
      if (Instruction *Sub = findSubtraction(F))
        Sub->moveBefore(Sub->getParent()->getTerminator());
    }
    return PreservedAnalyses::none();
  }
};

// Crashes on a subtraction, and no limit skips it.
struct LowerSubPass : PassInfoMixin<LowerSubPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    if (findSubtraction(F))
      std::abort();
    return PreservedAnalyses::all();
  }
  static bool isRequired() { return true; }
};

template <typename Pass, typename Manager> static void offer(PassBuilder &PB, StringRef Name) {
  if (PassInstrumentationCallbacks *Callbacks = PB.getPassInstrumentationCallbacks())
    Callbacks->addClassToPassName(Pass::name(), Name);
  PB.registerPipelineParsingCallback(
      [Name](StringRef Asked, Manager &PM, ArrayRef<PassBuilder::PipelineElement>) {
        if (Asked == Name)
          PM.addPass(Pass());
        return Asked == Name;
      });
}

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "planted-bugs", "1", [](PassBuilder &PB) {
            offer<SinkSubPass, FunctionPassManager>(PB, "sink-sub");
            offer<LowerSubPass, FunctionPassManager>(PB, "lower-sub");
            offer<RenameAndSinkPass, ModulePassManager>(PB, "rename-and-sink");
            // This one joins -O2 by itself and, like most plugins' passes, has no short name.
            PB.registerVectorizerStartEPCallback(
                [](FunctionPassManager &PM, OptimizationLevel) { PM.addPass(CommuteSubPass()); });
          }};
}
