// Reads a bitcode file, and goes on without it if that fails. With a second argument, then crashes.
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;

int main(int Count, char **Arguments) {
  LLVMContext Context;
  auto Buffer = MemoryBuffer::getFile(Arguments[1]);
  if (auto M = parseBitcodeFile(**Buffer, Context); !M)
    errs() << "skipped: " << toString(M.takeError()) << "\n";
  if (Count > 2)
    report_fatal_error(Arguments[2]);
  return 0;
}
