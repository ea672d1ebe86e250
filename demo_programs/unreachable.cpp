// A cost model forgets xor, and reaches llvm_unreachable.

#include "driver.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;

static unsigned cycles(const Instruction &I) {
  if (!I.isBinaryOp())
    return 1;
  switch (I.getOpcode()) {
  case Instruction::Add:
  case Instruction::Sub:
  case Instruction::LShr:
    return 1;
  case Instruction::Mul:
    return 3;
  default:
    llvm_unreachable("no cost for this operator");
  }
}

struct CountCyclesPass : PassInfoMixin<CountCyclesPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    unsigned Total = 0;
    for (Instruction &I : instructions(F))
      Total += cycles(I);
    outs() << F.getName() << ": " << Total << " cycles\n";
    return PreservedAnalyses::all();
  }
};

int main(int argc, char **argv) { return runFunctionPass<CountCyclesPass>(argc, argv); }
