// A compiler with its own fatal-error handler, which aborts: "LLVM ERROR" is never printed.

#include "driver.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;

static void onFatalError(void *, const char *Reason, bool) {
  errs() << "internal compiler error: " << Reason << "\n";
  std::abort();
}

struct CheckOperatorsPass : PassInfoMixin<CheckOperatorsPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    for (Instruction &I : instructions(F))
      if (I.getOpcode() == Instruction::Xor)
        report_fatal_error(Twine("this target has no ") + I.getOpcodeName() + " instruction");
    return PreservedAnalyses::all();
  }
};

int main(int argc, char **argv) {
  install_fatal_error_handler(onFatalError);
  return runFunctionPass<CheckOperatorsPass>(argc, argv);
}
