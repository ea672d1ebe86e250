// Debian's LTO library registers Polly's passes, but Debian ships no static Polly.

#include "llvm/Passes/PassPlugin.h"

llvm::PassPluginLibraryInfo getPollyPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "no-polly", "1", [](llvm::PassBuilder &) {}};
}
