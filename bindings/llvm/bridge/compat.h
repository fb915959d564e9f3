// Everything that differs between the supported LLVM versions.
#pragma once

#include "llvm/Config/llvm-config.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IntrinsicInst.h"

#if LLVM_VERSION_MAJOR >= 22
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

namespace polly_rs {

/// Calls `Visit(value, variable)` for the debug values that come with an instruction.
template <typename Visitor> void forEachDebugValue(llvm::Instruction &I, Visitor Visit) {
#if LLVM_VERSION_MAJOR >= 19
  for (llvm::DbgVariableRecord &Record : llvm::filterDbgVars(I.getDbgRecordRange()))
    if (Record.getNumVariableLocationOps() == 1 && !Record.getExpression()->isComplex())
      Visit(Record.getVariableLocationOp(0), Record.getVariable());
#endif
#if LLVM_VERSION_MAJOR <= 20
  if (auto *Call = llvm::dyn_cast<llvm::DbgVariableIntrinsic>(&I))
    if (Call->getNumVariableLocationOps() == 1 && !Call->getExpression()->isComplex())
      Visit(Call->getVariableLocationOp(0), Call->getVariable());
#endif
}

inline void renewAssignId(llvm::DenseMap<llvm::DIAssignID *, llvm::DIAssignID *> &Ids,
                          llvm::Instruction &I) {
  using namespace llvm;
#if LLVM_VERSION_MAJOR >= 19
  at::remapAssignID(Ids, I);
#else
  auto Renew = [&](DIAssignID *Old) {
    DIAssignID *&New = Ids[Old];
    return New ? New : New = DIAssignID::getDistinct(I.getContext());
  };
  if (MDNode *Id = I.getMetadata(LLVMContext::MD_DIAssignID))
    I.setMetadata(LLVMContext::MD_DIAssignID, Renew(cast<DIAssignID>(Id)));
  else if (auto *Assign = dyn_cast<DbgAssignIntrinsic>(&I))
    Assign->setAssignId(Renew(Assign->getAssignID()));
#endif
}

} // namespace polly_rs
