// What the programs that read an IR file have in common.
#pragma once

#include "llvm/IR/Module.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/IR/PassManager.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/SourceMgr.h"

inline std::unique_ptr<llvm::Module> readInput(int argc, char **argv, llvm::LLVMContext &Context) {
  if (argc != 2) {
    llvm::errs() << "usage: " << argv[0] << " demo_programs/victim.ll\n";
    std::exit(2);
  }
  llvm::SMDiagnostic Error;
  auto M = llvm::parseIRFile(argv[1], Error, Context);
  if (!M) {
    Error.print(argv[0], llvm::errs());
    std::exit(2);
  }
  return M;
}

// Goes through the pass manager, so that the pretty stack trace has the pass and the function.
template <typename Pass> int runFunctionPass(int argc, char **argv) {
  llvm::InitLLVM Init(argc, argv);
  llvm::LLVMContext Context;
  auto M = readInput(argc, argv, Context);

  llvm::FunctionAnalysisManager Analyses;
  Analyses.registerPass([] { return llvm::PassInstrumentationAnalysis(); });
  llvm::FunctionPassManager Passes;
  Passes.addPass(Pass());
  for (llvm::Function &F : *M)
    if (!F.isDeclaration())
      Passes.run(F, Analyses);
  return 0;
}
