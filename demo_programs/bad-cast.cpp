// A pass assumes that every xor has a constant on its right, and fails the assertion in cast<>.

#include "driver.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

struct PrintMasksPass : PassInfoMixin<PrintMasksPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    for (Instruction &I : instructions(F))
      if (I.getOpcode() == Instruction::Xor)
        outs() << cast<ConstantInt>(I.getOperand(1))->getValue() << " in " << F.getName() << "\n";
    return PreservedAnalyses::all();
  }
};

int main(int argc, char **argv) { return runFunctionPass<PrintMasksPass>(argc, argv); }
