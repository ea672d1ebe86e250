// Passes that return normally and leave wrong IR behind.
#pragma once

#include "tally.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PassManager.h"

using namespace llvm;

// The victim's first binary operator whose left operand is another one; null in any other function.
inline Instruction *chainedOperator(Function &F) {
  if (isVictim(F))
    for (Instruction &I : instructions(F))
      if (I.isBinaryOp() && isa<BinaryOperator>(I.getOperand(0)))
        return &I;
  return nullptr;
}

// Hoists an instruction above its own operand.
struct BreakDominancePass : PassInfoMixin<BreakDominancePass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    Instruction *User = chainedOperator(F);
    if (!User)
      return PreservedAnalyses::all();
    User->moveBefore(cast<Instruction>(User->getOperand(0)));
    return PreservedAnalyses::none();
  }
};

// Leaves a block with no terminator, which the verifier rejects before it starts its checks.
struct DropTerminatorPass : PassInfoMixin<DropTerminatorPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    if (!isVictim(F))
      return PreservedAnalyses::all();
    F.back().getTerminator()->eraseFromParent();
    return PreservedAnalyses::none();
  }
};

// Adds a common global that is not zero. Every function stays valid.
struct BreakModulePass : PassInfoMixin<BreakModulePass> {
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    Type *Int = Type::getInt32Ty(M.getContext());
    new GlobalVariable(M, Int, /*isConstant=*/false, GlobalValue::CommonLinkage,
                       ConstantInt::get(Int, 1), "counter");
    return PreservedAnalyses::none();
  }
};

// Takes subtraction for commutative. The IR stays valid, and the program computes something else.
struct MiscompilePass : PassInfoMixin<MiscompilePass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    if (!isVictim(F))
      return PreservedAnalyses::all();
    for (Instruction &I : instructions(F))
      if (I.getOpcode() == Instruction::Sub)
        I.getOperandUse(0).swap(I.getOperandUse(1));
    return PreservedAnalyses::none();
  }
};
