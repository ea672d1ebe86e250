// A front end for AVR whose setters are declared to return i8 but end in `ret void`. The verifier
// prints one message six times, names no function, and aborts on a worker thread.

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/InitLLVM.h"

#include <thread>

using namespace llvm;

namespace {

struct Register {
  const char *Name;
  uint16_t Address;
};

constexpr Register Registers[] = {{"ddrb", 0x24},  {"portb", 0x25}, {"ddrc", 0x27},
                                  {"portc", 0x28}, {"ddrd", 0x2a},  {"portd", 0x2b}};

// Starts a function that returns i8, and leaves the builder in its entry block.
Function *begin(Module &M, IRBuilder<> &Builder, const Twine &Name, ArrayRef<Type *> Parameters) {
  auto *Signature = FunctionType::get(Builder.getInt8Ty(), Parameters, /*isVarArg=*/false);
  Function *F = Function::Create(Signature, Function::ExternalLinkage, Name, M);
  Builder.SetInsertPoint(BasicBlock::Create(M.getContext(), "entry", F));
  return F;
}

void emitAccessors(Module &M, const Register &R) {
  IRBuilder<> Builder(M.getContext());
  Type *Byte = Builder.getInt8Ty();
  Value *Address = Builder.CreateIntToPtr(Builder.getInt16(R.Address), Builder.getPtrTy());

  begin(M, Builder, Twine("get_") + R.Name, {});
  Builder.CreateRet(Builder.CreateLoad(Byte, Address, /*isVolatile=*/true, "value"));

  Argument *NewValue = begin(M, Builder, Twine("set_") + R.Name, {Byte})->getArg(0);
  NewValue->setName("value");
  Builder.CreateStore(NewValue, Address, /*isVolatile=*/true);
  Builder.CreateRetVoid(); // The bug.
}

void emitMain(Module &M) {
  IRBuilder<> Builder(M.getContext());
  begin(M, Builder, "main", {});
  Builder.CreateCall(M.getFunction("set_ddrb"), Builder.getInt8(0xff));
  Builder.CreateRet(Builder.CreateCall(M.getFunction("get_portb")));
}

void verify(Module &M) {
  ModuleAnalysisManager Analyses;
  Analyses.registerPass([] { return PassInstrumentationAnalysis(); });
  Analyses.registerPass([] { return VerifierAnalysis(); });
  ModulePassManager Passes;
  Passes.addPass(VerifierPass());
  Passes.run(M, Analyses);
}

} // namespace

int main(int argc, char **argv) {
  InitLLVM Init(argc, argv);
  LLVMContext Context;
  Module M("blink", Context);
  M.setTargetTriple("avr-unknown-unknown");
  M.setDataLayout("e-P1-p:16:8-i8:8-i16:8-i32:8-i64:8-f32:8-f64:8-n8-a:8");
  for (const Register &R : Registers)
    emitAccessors(M, R);
  emitMain(M);
  std::thread([&M] { verify(M); }).join();
}
