// Passes that die by a signal while the IR is healthy: one for each unit of IR, and a division.
#pragma once

#include "tally.h"

#include "llvm/Analysis/CGSCCPassManager.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Scalar/LoopPassManager.h"

using namespace llvm;

inline void tallyInstructions(Function &F) {
  Tally *Counts = tallyFor(F);
  for (Instruction &I : instructions(F))
    Counts->add(I.getOpcode());
}

struct SegvFunctionPass : PassInfoMixin<SegvFunctionPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    tallyInstructions(F);
    return PreservedAnalyses::all();
  }
};

struct SegvLoopPass : PassInfoMixin<SegvLoopPass> {
  PreservedAnalyses run(Loop &L, LoopAnalysisManager &, LoopStandardAnalysisResults &,
                        LPMUpdater &) {
    Tally *Counts = tallyFor(*L.getHeader()->getParent());
    for (BasicBlock *BB : L.blocks())
      for (Instruction &I : *BB)
        Counts->add(I.getOpcode());
    return PreservedAnalyses::all();
  }
};

struct SegvCGSCCPass : PassInfoMixin<SegvCGSCCPass> {
  PreservedAnalyses run(LazyCallGraph::SCC &C, CGSCCAnalysisManager &, LazyCallGraph &,
                        CGSCCUpdateResult &) {
    for (LazyCallGraph::Node &N : C)
      tallyInstructions(N.getFunction());
    return PreservedAnalyses::all();
  }
};

struct SegvModulePass : PassInfoMixin<SegvModulePass> {
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    for (Function &F : M)
      tallyInstructions(F);
    return PreservedAnalyses::all();
  }
};

struct DivideByZeroPass : PassInfoMixin<DivideByZeroPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    // Volatile, so that the processor really divides.
    volatile size_t Calls = isVictim(F) ? 0 : F.getNumUses() + 1;
    for (BasicBlock &BB : F)
      CostPerCall += BB.size() / Calls;
    return PreservedAnalyses::all();
  }
  size_t CostPerCall = 0;
};
