// The work that the crashing passes do, and the bug that they share.
#pragma once

#include "llvm/IR/Function.h"

inline bool isVictim(const llvm::Function &F) { return F.getName().contains("victim"); }

struct Tally {
  unsigned Opcodes[64];
  void add(unsigned Opcode) { ++Opcodes[Opcode % 64]; }
};

// Null for the victim. Volatile, or the optimiser would see the null and drop the faulting code.
inline Tally *tallyFor(const llvm::Function &F) {
  static Tally Counts;
  Tally *volatile Found = isVictim(F) ? nullptr : &Counts;
  return Found;
}
