// Questions that LLVM's C API cannot ask.
#include "bridge.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/Loads.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/TypeBasedAliasAnalysis.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ProfDataUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;
using namespace polly_rs;

/// Twin of `RawBlockInfo` in ffi.rs. Loops are named by their headers.
struct BlockInfo {
  BasicBlock *Block, *Dominator, *Loop, *ParentLoop;
};

/// Twin of `CallInfo` in value.rs.
struct CallInfo {
  bool IsLibraryFunction, AccessesMemory, AlwaysReturns, IsConvergent, IsHint, HasVectorVariant,
      IsNoInline;
};

/// Twin of `TargetInfo` in host.rs.
struct TargetInfo {
  unsigned VectorBits, VectorRegisters, PointerBits;
  bool HasFma, HasHeap;
};

extern "C" {

/// Visits the reachable blocks in reverse post-order.
void polly_rs_visit_blocks(Function *F, void *State, void (*Visit)(void *, const BlockInfo *)) {
  DominatorTree Dominators(*F);
  LoopInfo Loops(Dominators);
  auto header = [](Loop *L) { return L ? L->getHeader() : nullptr; };
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(F)) {
    DomTreeNode *Dominator = Dominators.getNode(Block)->getIDom();
    Loop *L = Loops.getLoopFor(Block);
    BlockInfo Info{Block, Dominator ? Dominator->getBlock() : nullptr, header(L),
                   header(L ? L->getParentLoop() : nullptr)};
    Visit(State, &Info);
  }
}

bool polly_rs_has_cycle(Function *F) {
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> Backedges;
  FindFunctionBackedges(*F, Backedges);
  return !Backedges.empty();
}

bool polly_rs_has_annotation(Function *F, Text Wanted) {
  // An entry of llvm.global.annotations starts with the function and the text.
  return any_of(F->users(), [&](User *U) {
    StringRef Found;
    return isa<ConstantStruct>(U) && U->getNumOperands() > 1 &&
           getConstantStringInfo(U->getOperand(1), Found) && Found == Wanted.ref();
  });
}

bool polly_rs_has_promotable_allocas(Function *F) {
  return any_of(F->getEntryBlock(), [](Instruction &I) {
    return isa<AllocaInst>(I) && isAllocaPromotable(cast<AllocaInst>(&I));
  });
}

bool polly_rs_load_is_speculatable(LoadInst *Load) {
  return isDereferenceableAndAlignedPointer(Load->getPointerOperand(), Load->getType(),
                                            Load->getAlign(), Load->getModule()->getDataLayout());
}

bool polly_rs_is_thread_dependent(Constant *C) { return C->isThreadDependent(); }

bool polly_rs_has_exact_definition(Function *F) {
  return !F->isDeclaration() && !F->isInterposable();
}

bool polly_rs_objects_differ(Value *First, Value *Second) {
  const Value *A = getUnderlyingObject(First), *B = getUnderlyingObject(Second);
  return A != B && ((isIdentifiedObject(A) && isIdentifiedObject(B)) ||
                    (isIdentifiedFunctionLocal(A) && isa<Argument>(B)) ||
                    (isIdentifiedFunctionLocal(B) && isa<Argument>(A)));
}

bool polly_rs_access_types_differ(Host *H, Instruction *First, Instruction *Second) {
  auto A = MemoryLocation::getOrNone(First), B = MemoryLocation::getOrNone(Second);
  if (!A || !B)
    return false;
  AAResults Results(H->Analyses.getResult<TargetLibraryAnalysis>(H->Function));
  Results.addAAResult(H->Analyses.getResult<TypeBasedAA>(H->Function));
  return Results.isNoAlias(*A, *B);
}

bool polly_rs_branch_weights(Instruction *Branch, uint64_t *Weights) {
  return extractBranchWeights(*Branch, Weights[0], Weights[1]);
}

bool polly_rs_has_profile(Function *F) { return F->hasProfileData(); }

void polly_rs_call_info(Host *H, CallBase *Call, CallInfo *Info) {
  auto &Library = H->Analyses.getResult<TargetLibraryAnalysis>(H->Function);
  LibFunc Which;
  auto *Intrinsic = dyn_cast<IntrinsicInst>(Call);
  Function *Callee = Call->getCalledFunction();
  // LLVM goes by name and type alone, which a static function of the program may share.
  bool IsElsewhere = Callee && Callee->isDeclarationForLinker();
  *Info = {IsElsewhere && Library.getLibFunc(*Call, Which) && Library.has(Which),
           !Call->doesNotAccessMemory(),
           Call->willReturn() && Call->doesNotThrow(),
           Call->isConvergent() || Call->cannotDuplicate(),
           Intrinsic && Intrinsic->isAssumeLikeIntrinsic() && Call->getType()->isVoidTy(),
           Callee && Library.isFunctionVectorizable(Callee->getName()),
           Call->isNoInline()};
}

bool polly_rs_is_built_like(Host *H, Function *Callee) {
  Function &F = H->Function;
  auto &Library = H->Analyses.getResult<TargetLibraryAnalysis>(F);
  return AttributeFuncs::areInlineCompatible(F, *Callee) &&
         F.nullPointerIsDefined() == Callee->nullPointerIsDefined() &&
         Library.areInlineCompatible(H->Analyses.getResult<TargetLibraryAnalysis>(*Callee), false);
}

void polly_rs_target_info(Host *H, TargetInfo *Info) {
  Function &F = H->Function;
  auto &Target = H->Analyses.getResult<TargetIRAnalysis>(F);
  auto &Library = H->Analyses.getResult<TargetLibraryAnalysis>(F);
  Type *Double = Type::getDoubleTy(F.getContext());
  auto cost = [&](Intrinsic::ID Id) {
    return Target.getIntrinsicInstrCost({Id, Double, {Double, Double, Double}},
                                        TargetTransformInfo::TCK_RecipThroughput);
  };
  Info->VectorBits =
      Target.getRegisterBitWidth(TargetTransformInfo::RGK_FixedWidthVector).getFixedValue();
  Info->VectorRegisters = Target.getNumberOfRegisters(Target.getRegisterClassForType(true));
  Info->PointerBits = F.getParent()->getDataLayout().getIndexSizeInBits(0);
  // Without a floating-point unit, the costs say nothing.
  Info->HasFma = Target.isTypeLegal(Double) && cost(Intrinsic::fma) <= cost(Intrinsic::fmuladd);
  Info->HasHeap = Library.has(LibFunc_malloc) && Library.has(LibFunc_free);
}

/// The integer of a loop property, 1 if it has none, or -1 if the loop lacks the property.
int64_t polly_rs_loop_property(Instruction *Latch, Text Name) {
  MDNode *Id = Latch->getMetadata(LLVMContext::MD_loop);
  MDNode *Property = Id ? findOptionMDForLoopID(Id, Name.ref()) : nullptr;
  if (!Property)
    return -1;
  if (Property->getNumOperands() == 2)
    if (auto *Number = mdconst::dyn_extract<ConstantInt>(Property->getOperand(1)))
      return Number->getZExtValue();
  return 1;
}

/// Where the front end says that the loop starts.
DILocation *polly_rs_loop_location(Instruction *Latch) {
  if (MDNode *Id = Latch->getMetadata(LLVMContext::MD_loop))
    for (const MDOperand &Operand : Id->operands())
      if (auto *Location = dyn_cast_or_null<DILocation>(Operand.get()))
        return Location;
  return nullptr;
}
}
