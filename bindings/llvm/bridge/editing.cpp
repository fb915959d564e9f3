// Edits that LLVM's C API cannot make.
#include "bridge.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/CodeExtractor.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"
#include "llvm/Transforms/Utils/SSAUpdater.h"

using namespace llvm;
using namespace polly_rs;

extern "C" {

/// A copy that shares the original's debug scopes, so that its body can replace the original's.
Function *polly_rs_clone_function(Function *F) {
  Function *Copy = Function::Create(F->getFunctionType(), GlobalValue::ExternalLinkage,
                                    F->getAddressSpace(), "polly_rs.draft", F->getParent());
  ValueToValueMapTy Map;
  for (auto [From, To] : zip(F->args(), Copy->args())) {
    To.setName(From.getName());
    Map[&From] = &To;
  }
  // Not CloneFunctionInto: in LLVM 22 it gives the copy a subprogram of its own.
  Copy->copyAttributesFrom(F);
  Copy->copyMetadata(F, 0);
  SmallVector<BasicBlock *> Blocks;
  for (BasicBlock &Block : *F)
    Map[&Block] = Blocks.emplace_back(CloneBasicBlock(&Block, Map, "", Copy));
  remapInstructionsInBlocks(Blocks, Map);
  // With shared IDs, a pass on the copy would edit the original's debug records.
  DenseMap<DIAssignID *, DIAssignID *> Ids;
  for (BasicBlock *Block : Blocks)
    for (Instruction &I : *Block)
      renewAssignId(Ids, I);
  return Copy;
}

/// A copy that is never emitted. It stands before the original, where no pass is still to come.
void polly_rs_keep_copy(Function *F, Text Name) {
  Function *Copy = polly_rs_clone_function(F);
  Copy->setName(Name.ref());
  Copy->setLinkage(GlobalValue::AvailableExternallyLinkage);
  Copy->clearMetadata();
  Copy->removeFromParent();
  F->getParent()->getFunctionList().insert(F->getIterator(), Copy);
}

void polly_rs_erase_function(Host *H, Function *F) {
  H->Analyses.clear(*F, F->getName());
  F->replaceAllUsesWith(PoisonValue::get(F->getType()));
  F->eraseFromParent();
}

void polly_rs_replace_body(Host *H, Function *Copy) {
  Function &F = H->Function;
  H->Analyses.clear(F, F.getName());
  for (BasicBlock &Block : F)
    Block.dropAllReferences();
  F.erase(F.begin(), F.end());
  F.splice(F.end(), Copy);
  for (auto [From, To] : zip(Copy->args(), F.args()))
    From.replaceAllUsesWith(&To);
}

bool polly_rs_run_passes(Host *H, Function *F, Text Pipeline) {
  FunctionPassManager Passes;
  if (errorToBool(PassBuilder().parsePassPipeline(Passes, Pipeline.ref())))
    return false;
  Passes.run(*F, H->Analyses);
  H->Analyses.clear(*F, F->getName());
  return true;
}

void polly_rs_verify(Function *F, void *State, void (*Complain)(void *, Text)) {
  std::string Complaint;
  raw_string_ostream Stream(Complaint);
  if (verifyFunction(*F, &Stream))
    Complain(State, Text::of(Stream.str()));
}

void polly_rs_promote(Function *F, AllocaInst **Allocas, size_t Count) {
  SmallVector<AllocaInst *> Promotable;
  std::copy_if(Allocas, Allocas + Count, std::back_inserter(Promotable), isAllocaPromotable);
  DominatorTree Dominators(*F);
  PromoteMemToReg(Promotable, Dominators);
}

/// Makes the uses of `Old` see `New` on the paths through `NewBlock`.
void polly_rs_add_definition(Instruction *Old, Value *New, BasicBlock *NewBlock) {
  SSAUpdater Updater;
  Updater.Initialize(Old->getType(), Old->getName());
  Updater.AddAvailableValue(Old->getParent(), Old);
  Updater.AddAvailableValue(NewBlock, New);
  SmallVector<Use *> Uses(make_pointer_range(Old->uses()));
  for (Use *U : Uses)
    Updater.RewriteUseAfterInsertions(*U);
}

/// Puts an empty block on the edge.
BasicBlock *polly_rs_split_edge(BasicBlock *From, BasicBlock *To) {
  BasicBlock *Middle = BasicBlock::Create(From->getContext(), "", From->getParent(), To);
  IRBuilder<>(Middle).CreateBr(To);
  From->getTerminator()->replaceSuccessorWith(To, Middle);
  To->replacePhiUsesWith(From, Middle);
  return Middle;
}

BasicBlock *polly_rs_split_block(Instruction *First) {
  return First->getParent()->splitBasicBlock(First);
}

/// Adds a property to the loop that this branch closes. `Bits` is 0 for one without a value.
void polly_rs_add_loop_property(Instruction *Latch, Text Name, unsigned Bits, uint64_t Number) {
  LLVMContext &Context = Latch->getContext();
  SmallVector<Metadata *> Operands{nullptr}, Property{MDString::get(Context, Name.ref())};
  if (MDNode *Old = Latch->getMetadata(LLVMContext::MD_loop))
    Operands.append(Old->op_begin() + 1, Old->op_end());
  if (Bits)
    Property.push_back(
        ConstantAsMetadata::get(ConstantInt::get(Type::getIntNTy(Context, Bits), Number)));
  Operands.push_back(MDNode::get(Context, Property));
  MDNode *Id = MDNode::getDistinct(Context, Operands);
  Id->replaceOperandWith(0, Id);
  Latch->setMetadata(LLVMContext::MD_loop, Id);
}

/// Declares `Count` scopes whose accesses never alias. Fills a pair of lists for each: the scope
/// itself, and all the others.
void polly_rs_declare_scopes(IRBuilder<> *Builder, MDNode **Pairs, size_t Count) {
  LLVMContext &Context = Builder->getContext();
  MDBuilder Nodes(Context);
  MDNode *Domain = Nodes.createAnonymousAliasScopeDomain("polly-rs");
  SmallVector<Metadata *> Scopes;
  for (size_t I = 0; I < Count; ++I)
    Scopes.push_back(Nodes.createAnonymousAliasScope(Domain));
  for (size_t I = 0; I < Count; ++I) {
    SmallVector<Metadata *> Others(Scopes);
    Others.erase(Others.begin() + I);
    Pairs[2 * I] = MDNode::get(Context, Scopes[I]);
    Pairs[2 * I + 1] = MDNode::get(Context, Others);
    Builder->CreateNoAliasScopeDeclaration(Pairs[2 * I]);
  }
}

void polly_rs_set_scope(Instruction *Access, MDNode *Own, MDNode *Others) {
  Access->setMetadata(LLVMContext::MD_alias_scope, Own);
  Access->setMetadata(LLVMContext::MD_noalias, Others);
}

void polly_rs_set_branch_weights(Instruction *Branch, unsigned Taken, unsigned NotTaken) {
  Branch->setMetadata(LLVMContext::MD_prof,
                      MDBuilder(Branch->getContext()).createBranchWeights(Taken, NotTaken));
}

Value *polly_rs_masked_load(IRBuilder<> *Builder, Type *Ty, Value *Address, unsigned Alignment,
                            Value *Mask) {
  Value *Zero = Constant::getNullValue(Ty);
  return Address->getType()->isVectorTy()
             ? Builder->CreateMaskedGather(Ty, Address, Align(Alignment), Mask, Zero)
             : Builder->CreateMaskedLoad(Ty, Address, Align(Alignment), Mask, Zero);
}

Value *polly_rs_masked_store(IRBuilder<> *Builder, Value *Stored, Value *Address,
                             unsigned Alignment, Value *Mask) {
  return Address->getType()->isVectorTy()
             ? Builder->CreateMaskedScatter(Stored, Address, Align(Alignment), Mask)
             : Builder->CreateMaskedStore(Stored, Address, Align(Alignment), Mask);
}

/// Repeats a call with other operands, without the facts that held only at the original.
Value *polly_rs_repeat_call(IRBuilder<> *Builder, CallInst *Model, Value *Callee, Value **Arguments,
                            size_t Count) {
  CallInst *Call = Builder->CreateCall(Model->getFunctionType(), Callee, {Arguments, Count});
  Call->setCallingConv(Model->getCallingConv());
  Call->setAttributes(Model->getAttributes());
  Call->dropUBImplyingAttrsAndMetadata();
  if (isa<FPMathOperator>(Call))
    Call->copyFastMathFlags(Model);
  return Call;
}

bool polly_rs_inline_call(CallBase *Call) {
  InlineFunctionInfo Info;
  return InlineFunction(*Call, Info, /*MergeAttributes=*/true).isSuccess();
}

/// Moves the blocks to a function `void(ptr)`, and returns the call that replaces them.
Value *polly_rs_outline(BasicBlock **Blocks, size_t Count, Text Name) {
  Function &F = *Blocks[0]->getParent();
  CodeExtractorAnalysisCache Cache(F);
  // LLVM 19 crashes on results in the struct of arguments. Threads, which need it, have none.
  SetVector<Value *> Inputs, Outputs;
  CodeExtractor({Blocks, Count}).findInputsOutputs(Inputs, Outputs, {});
  CodeExtractor Extractor({Blocks, Count}, nullptr, /*AggregateArgs=*/Outputs.empty());
  Function *Outlined = Extractor.extractCodeRegion(Cache);
  if (!Outlined)
    return nullptr;
  Outlined->setName(Name.ref());
  Outlined->removeFnAttr(Attribute::AlwaysInline);
  Outlined->setMemoryEffects(MemoryEffects::unknown());
  return Outlined->user_back();
}

/// An internal function with the attributes that the module asks of all its functions.
Function *polly_rs_define_function(Module *M, FunctionType *Ty, Text Name) {
  Function *F = Function::createWithDefaultAttr(
      Ty, GlobalValue::InternalLinkage, M->getDataLayout().getProgramAddressSpace(), Name.ref(), M);
  F->setDoesNotThrow();
  return F;
}

/// The symbol that the linker knows by this name, if the module has it. A symbol of that name that
/// is private to the module steps aside.
Value *polly_rs_external_symbol(Module *M, Text Name) {
  GlobalValue *Found = M->getNamedValue(Name.ref());
  if (!Found || !Found->hasLocalLinkage())
    return Found;
  Found->setName(Name.ref() + ".local");
  return nullptr;
}

void polly_rs_pin(GlobalValue *V) { appendToCompilerUsed(*V->getParent(), {V}); }

void polly_rs_run_at_start(Function *F) { appendToGlobalCtors(*F->getParent(), F, 101); }

void polly_rs_run_at_exit(Function *F) { appendToGlobalDtors(*F->getParent(), F, 65535); }

/// Withdraws what was inferred about the function's effects, from it and from all its callers.
void polly_rs_forget_effects(Function *Changed) {
  static constexpr Attribute::AttrKind Claims[] = {Attribute::Memory, Attribute::NoFree,
                                                   Attribute::NoSync, Attribute::NoCallback};
  SmallVector<Function *> Pending{Changed};
  SmallPtrSet<Function *, 8> Seen{Changed};
  while (!Pending.empty()) {
    Function *F = Pending.pop_back_val();
    for (auto Claim : Claims)
      F->removeFnAttr(Claim);
    for (User *U : F->users())
      if (auto *Call = dyn_cast<CallBase>(U)) {
        for (auto Claim : Claims)
          Call->removeFnAttr(Claim);
        if (Seen.insert(Call->getFunction()).second)
          Pending.push_back(Call->getFunction());
      }
  }
}
}
