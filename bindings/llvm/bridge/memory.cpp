// Questions about addresses and objects. src/memory.rs declares their twins.
#include "bridge.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"

using namespace llvm;
using namespace polly_rs;

/// The map that `collectOffset` fills, whose type differs between versions of LLVM.
template <typename Map>
static Map offsetMap(bool (GEPOperator::*)(const DataLayout &, unsigned, Map &, APInt &) const) {
  return Map();
}

extern "C" {

/// Visits the terms `Scale * Index` of a GEP's byte offset, and gives the rest in `Constant`.
bool polly_rs_gep_offset(Function *F, Value *V, int64_t *Constant, void *State,
                         void (*Visit)(void *, Value *Index, int64_t Scale)) {
  const DataLayout &Layout = F->getParent()->getDataLayout();
  auto *Gep = cast<GEPOperator>(V);
  auto Terms = offsetMap(&GEPOperator::collectOffset);
  APInt Offset(64, 0);
  if (Layout.getIndexSizeInBits(Gep->getPointerAddressSpace()) != 64 ||
      !Gep->collectOffset(Layout, 64, Terms, Offset))
    return false;
  *Constant = Offset.getSExtValue();
  for (auto &[Index, Scale] : Terms)
    Visit(State, Index, Scale.getSExtValue());
  return true;
}

/// The size of a global or stack variable, or 0 if that is not certain.
uint64_t polly_rs_object_bytes(Function *F, Value *Object) {
  const DataLayout &Layout = F->getParent()->getDataLayout();
  if (auto *Global = dyn_cast<GlobalVariable>(Object); Global && Global->hasDefinitiveInitializer())
    return Layout.getTypeAllocSize(Global->getValueType());
  if (auto *Local = dyn_cast<AllocaInst>(Object))
    if (auto Size = Local->getAllocationSize(Layout); Size && !Size->isScalable())
      return Size->getFixedValue();
  return 0;
}

bool polly_rs_is_own_object(Value *Pointer) {
  return isIdentifiedObject(getUnderlyingObject(Pointer));
}

MDNode *polly_rs_type_tag(Instruction *Access) { return Access->getMetadata(LLVMContext::MD_tbaa); }

Text polly_rs_type_tag_name(MDNode *Tag) {
  auto *Type = Tag->getNumOperands() > 1 ? dyn_cast_or_null<MDNode>(Tag->getOperand(1)) : nullptr;
  auto *Name =
      Type && Type->getNumOperands() ? dyn_cast_or_null<MDString>(Type->getOperand(0)) : nullptr;
  return Text::of(Name ? Name->getString() : "");
}

Text polly_rs_type_tag_root(MDNode *Tag) {
  // The second operand of a tag is its type, and that of a type is its parent.
  while (Tag->getNumOperands() > 1 && isa_and_nonnull<MDNode>(Tag->getOperand(1)))
    Tag = cast<MDNode>(Tag->getOperand(1));
  auto *Name = Tag->getNumOperands() ? dyn_cast_or_null<MDString>(Tag->getOperand(0)) : nullptr;
  return Text::of(Name ? Name->getString() : "");
}
}
