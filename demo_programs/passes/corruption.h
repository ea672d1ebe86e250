// Passes that corrupt memory and then crash, so that the victim is hard to print.
#pragma once

#include "crashes.h"
#include "wrong_ir.h"

#include <cstdlib>
#include <cstring>

// A stray write, which no LLVM interface would allow.
inline void overwriteWord(void *Object, unsigned Index, uintptr_t Word) {
  std::memcpy(static_cast<char *>(Object) + Index * sizeof Word, &Word, sizeof Word);
}

// Checks that operands are defined in this function, and so follows a dangling one.
[[gnu::noinline]] inline void checkOperands(Function &F) {
  for (Instruction &I : instructions(F))
    for (Value *Operand : I.operands())
      if (auto *Definition = dyn_cast<Instruction>(Operand))
        if (Definition->getFunction() != &F)
          report_fatal_error("operand from another function");
}

struct UnmappedOperandPass : PassInfoMixin<UnmappedOperandPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    if (Instruction *User = chainedOperator(F))
      overwriteWord(&User->getOperandUse(0), 0, 0xdead0000000); // A Use starts with its value.
    checkOperands(F);
    return PreservedAnalyses::all();
  }
};

// Erases an instruction that is still used.
struct FreedOperandPass : PassInfoMixin<FreedOperandPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    if (Instruction *User = chainedOperator(F))
      cast<Instruction>(User->getOperand(0))->eraseFromParent();
    checkOperands(F);
    return PreservedAnalyses::all();
  }
};

// Links an instruction back to the start of its block, which then has no end.
struct CyclicListPass : PassInfoMixin<CyclicListPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    if (Instruction *I = chainedOperator(F)) {
      auto First = reinterpret_cast<uintptr_t>(I->getParent()->begin().getNodePtr());
      overwriteWord(I->getIterator().getNodePtr(), 1, First); // A node is {prev, next}.
    }
    tallyInstructions(F);
    return PreservedAnalyses::all();
  }
};

// Writes to a freed buffer, where glibc keeps the links that the next malloc follows.
struct CorruptHeapPass : PassInfoMixin<CorruptHeapPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    // Too big for the thread cache, too small for mmap.
    constexpr size_t Size = 100000;
    // The neighbours keep the freed buffer from merging with other free space.
    void *volatile Buffers[] = {std::malloc(Size), std::malloc(Size), std::malloc(Size)};
    std::free(Buffers[1]);
    if (isVictim(F))
      std::memset(Buffers[1], 0x41, 32);
    Buffers[1] = std::malloc(Size + F.getInstructionCount());
    for (void *Buffer : Buffers)
      std::free(Buffer);
    tallyInstructions(F);
    return PreservedAnalyses::all();
  }
};
