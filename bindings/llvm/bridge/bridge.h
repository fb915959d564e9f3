// Shared by the bridge's files. Each exported function asks LLVM one thing or makes one edit;
// src/ffi.rs declares its twin.
#pragma once

#include "compat.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/PassManager.h"

namespace polly_rs {

/// Borrowed text, not terminated.
struct Text {
  const char *Data;
  size_t Size;
  static Text of(llvm::StringRef S) { return {S.data(), S.size()}; }
  llvm::StringRef ref() const { return {Data, Size}; }
};

/// One run of the pass on one function.
struct Host {
  llvm::Function &Function;
  llvm::FunctionAnalysisManager &Analyses;
};

} // namespace polly_rs
