// The real x86-64 code generator, with one more legacy machine pass, which segfaults on the victim.

#include "driver.h"
#include "passes/tally.h"

#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

struct SegvMachinePass : MachineFunctionPass {
  static inline char ID = 0;
  SegvMachinePass() : MachineFunctionPass(ID) {}

  StringRef getPassName() const override { return "Tally Machine Instructions"; }

  bool runOnMachineFunction(MachineFunction &MF) override {
    Tally *Counts = tallyFor(MF.getFunction());
    for (MachineBasicBlock &MBB : MF)
      for (MachineInstr &MI : MBB)
        Counts->add(MI.getOpcode());
    return false;
  }
};

static std::unique_ptr<LLVMTargetMachine> createTarget() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  const char *Triple = "x86_64-unknown-linux-gnu";
  std::string Error;
  const Target *X86 = TargetRegistry::lookupTarget(Triple, Error);
  TargetMachine *TM = X86->createTargetMachine(Triple, "x86-64", "", {}, std::nullopt);
  return std::unique_ptr<LLVMTargetMachine>(static_cast<LLVMTargetMachine *>(TM));
}

int main(int argc, char **argv) {
  InitLLVM Init(argc, argv);
  LLVMContext Context;
  auto M = readInput(argc, argv, Context);
  auto TM = createTarget();
  M->setDataLayout(TM->createDataLayout());

  legacy::PassManager Passes;
  TargetPassConfig *Config = TM->createPassConfig(Passes);
  auto *Info = new MachineModuleInfoWrapperPass(TM.get());
  Passes.add(Config);
  Passes.add(Info);
  Config->addISelPasses();
  Config->addMachinePasses();
  Config->setInitialized();
  Passes.add(new SegvMachinePass);
  TM->addAsmPrinter(Passes, outs(), nullptr, CodeGenFileType::AssemblyFile,
                    Info->getMMI().getContext());
  Passes.add(createFreeMachineFunctionPass());
  Passes.run(*M);
}
