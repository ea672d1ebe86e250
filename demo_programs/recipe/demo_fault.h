// Included ahead of each of LLVM's files in which edits.py puts a switch.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>

inline bool demoFault(const char *Name) {
  const char *Chosen = std::getenv("DEMO_FAULT");
  return Chosen && std::strcmp(Chosen, Name) == 0;
}

// A misspelt switch would otherwise look like a bug that went away.
inline const bool DemoFaultChecked = [] {
  const char *Chosen = std::getenv("DEMO_FAULT");
  if (!Chosen || demoFault("") || demoFault("rauw") || demoFault("isel-chain") ||
      demoFault("md-forward-ref"))
    return true;
  std::fprintf(stderr, "unknown DEMO_FAULT=%s; use rauw, isel-chain or md-forward-ref\n", Chosen);
  std::exit(2);
}();
