//! Types, values and blocks.
//!
//! SAFETY, for every block in this file: `raw` gives only live pointers, and a method that
//! suits only one kind of value checks the kind before it calls LLVM.

use std::iter::successors;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::LLVMInstructionGetDebugLoc;
use inkwell::llvm_sys::prelude::{LLVMBasicBlockRef, LLVMTypeRef, LLVMValueRef};
use inkwell::llvm_sys::{LLVMAtomicOrdering, LLVMTypeKind};

use crate::ffi::{self, Text, read_text};
use crate::handle::{Dated, Tracked};
use crate::{FloatPredicate, Function, IntPredicate, Location, Opcode};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Type(Dated<LLVMTypeRef>);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum TypeKind {
    Void,
    Int(u32),
    Float,
    Double,
    Pointer { address_space: u32 },
    Vector { element: Type, lanes: u32 },
    Other,
}

impl Type {
    pub(crate) fn of(raw: LLVMTypeRef) -> Self {
        Self(Dated::new(raw))
    }

    pub(crate) fn raw(self) -> LLVMTypeRef {
        self.0.get()
    }

    pub fn kind(self) -> TypeKind {
        unsafe {
            match LLVMGetTypeKind(self.raw()) {
                LLVMTypeKind::LLVMVoidTypeKind => TypeKind::Void,
                LLVMTypeKind::LLVMIntegerTypeKind => TypeKind::Int(LLVMGetIntTypeWidth(self.raw())),
                LLVMTypeKind::LLVMFloatTypeKind => TypeKind::Float,
                LLVMTypeKind::LLVMDoubleTypeKind => TypeKind::Double,
                LLVMTypeKind::LLVMPointerTypeKind => {
                    TypeKind::Pointer { address_space: LLVMGetPointerAddressSpace(self.raw()) }
                }
                LLVMTypeKind::LLVMVectorTypeKind => TypeKind::Vector {
                    element: Type::of(LLVMGetElementType(self.raw())),
                    lanes: LLVMGetVectorSize(self.raw()),
                },
                _ => TypeKind::Other,
            }
        }
    }

    pub fn vector(self, lanes: u32) -> Self {
        Self::of(unsafe { LLVMVectorType(self.raw(), lanes) })
    }

    pub fn array(self, length: u64) -> Self {
        Self::of(unsafe { LLVMArrayType2(self.raw(), length) })
    }

    /// The number of lanes, if this is a vector.
    pub fn lanes(self) -> Option<u32> {
        if let TypeKind::Vector { lanes, .. } = self.kind() { Some(lanes) } else { None }
    }

    /// The type of one lane; itself for a scalar.
    pub fn element(self) -> Self {
        if let TypeKind::Vector { element, .. } = self.kind() { element } else { self }
    }

    /// The integer constant, truncated to this type and repeated in each lane.
    pub fn int(self, value: i64) -> Value {
        match self.kind() {
            TypeKind::Vector { element, lanes } => Value::vector(&vec![element.int(value); lanes as usize]),
            TypeKind::Int(bits) if bits < 64 => {
                Value::of(unsafe { LLVMConstInt(self.raw(), value as u64 & ((1 << bits) - 1), 0) })
            }
            TypeKind::Int(_) => Value::of(unsafe { LLVMConstInt(self.raw(), value as u64, 1) }),
            kind => panic!("an integer constant of type {kind:?}"),
        }
    }

    pub fn zero(self) -> Value {
        Value::of(unsafe { LLVMConstNull(self.raw()) })
    }

    pub fn poison(self) -> Value {
        Value::of(unsafe { LLVMGetPoison(self.raw()) })
    }
}

/// Twin of `CallInfo` in analysis.cpp.
#[repr(C)]
#[derive(Clone, Copy, Default, Debug)]
pub struct CallInfo {
    pub is_library_function: bool,
    pub accesses_memory: bool,
    pub always_returns: bool,
    pub is_convergent: bool,
    /// An intrinsic that only informs the optimizer, such as `assume`.
    pub is_hint: bool,
    /// The vectorizer may call a routine of a vector library in its place.
    pub has_vector_variant: bool,
    pub is_noinline: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Value(Tracked);

impl Value {
    /// For a pointer that LLVM has just given us.
    pub(crate) fn of(raw: LLVMValueRef) -> Self {
        Self(unsafe { Tracked::new(raw) })
    }

    pub(crate) fn new(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then(|| Self::of(raw))
    }

    pub(crate) fn raw(self) -> LLVMValueRef {
        self.0.get()
    }

    pub(crate) fn raw_list(values: &[Value]) -> Vec<LLVMValueRef> {
        values.iter().map(|value| value.raw()).collect()
    }

    /// The function of an instruction, an argument or a block. It dies with that, so no other
    /// function may refer to it.
    pub(crate) fn owner(self) -> Option<Function> {
        let raw = self.raw();
        unsafe {
            if LLVMValueIsBasicBlock(raw) != 0 {
                Some(Function::of(LLVMGetBasicBlockParent(LLVMValueAsBasicBlock(raw))))
            } else if !LLVMIsAArgument(raw).is_null() {
                Some(Function::of(LLVMGetParamParent(raw)))
            } else {
                self.block()?.as_value().owner()
            }
        }
    }

    pub(crate) fn may_use(self, operand: Value) -> bool {
        operand.owner().is_none_or(|owner| Some(owner) == self.owner())
    }

    /// A vector of constants.
    pub fn vector(lanes: &[Value]) -> Self {
        assert!(lanes.iter().all(|lane| lane.is_constant()));
        Self::of(unsafe { LLVMConstVector(Self::raw_list(lanes).as_mut_ptr(), lanes.len() as u32) })
    }

    pub fn ty(self) -> Type {
        Type::of(unsafe { LLVMTypeOf(self.raw()) })
    }

    pub fn name(self) -> String {
        let mut size = 0;
        unsafe { read_text(LLVMGetValueName2(self.raw(), &mut size), size) }
    }

    /// The name as the source would write it.
    pub fn demangled_name(self) -> String {
        let name = self.name();
        ffi::collect(|state| unsafe { ffi::polly_rs_demangle(Text::new(&name), state, ffi::push_text) })
            .pop()
            .unwrap_or(name)
    }

    /// The opcode of an instruction or of a constant expression.
    pub fn opcode(self) -> Option<Opcode> {
        unsafe {
            if self.is_instruction() {
                Some(LLVMGetInstructionOpcode(self.raw()))
            } else {
                (!LLVMIsAConstantExpr(self.raw()).is_null()).then(|| LLVMGetConstOpcode(self.raw()))
            }
        }
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn is_instruction(self) -> bool {
        unsafe { !LLVMIsAInstruction(self.raw()).is_null() }
    }

    pub fn is_constant(self) -> bool {
        unsafe { LLVMIsConstant(self.raw()) != 0 }
    }

    /// A global variable whose contents are known, and never change.
    pub fn is_constant_table(self) -> bool {
        unsafe {
            !LLVMIsAGlobalVariable(self.raw()).is_null()
                && LLVMIsGlobalConstant(self.raw()) != 0
                && !LLVMGetInitializer(self.raw()).is_null()
        }
    }

    /// A constant that is, or is computed from, the address of a thread-local variable.
    pub fn is_thread_dependent(self) -> bool {
        self.is_constant() && unsafe { ffi::polly_rs_is_thread_dependent(self.raw()) }
    }

    pub fn as_function(self) -> Option<Function> {
        Self::new(unsafe { LLVMIsAFunction(self.raw()) }).map(|function| Function::of(function.raw()))
    }

    pub fn is_undefined(self) -> bool {
        unsafe { LLVMIsUndef(self.raw()) != 0 }
    }

    /// The position among the arguments of its function, from zero.
    pub fn argument_number(self) -> Option<usize> {
        Self::new(unsafe { LLVMIsAArgument(self.raw()) })?;
        Some(successors(Some(self), |v| Self::new(unsafe { LLVMGetPreviousParam(v.raw()) })).count() - 1)
    }

    /// The signed value of an integer constant of at most 64 bits.
    pub fn as_int(self) -> Option<i64> {
        let fits = matches!(self.ty().kind(), TypeKind::Int(..=64));
        unsafe {
            (fits && !LLVMIsAConstantInt(self.raw()).is_null()).then(|| LLVMConstIntGetSExtValue(self.raw()))
        }
    }

    pub fn as_float(self) -> Option<f64> {
        let scalar = matches!(self.ty().kind(), TypeKind::Float | TypeKind::Double);
        unsafe {
            (scalar && !LLVMIsAConstantFP(self.raw()).is_null())
                .then(|| LLVMConstRealGetDouble(self.raw(), &mut 0))
        }
    }

    /// One lane of a constant vector.
    pub fn constant_lane(self, lane: u32) -> Option<Value> {
        self.is_constant().then(|| Self::new(unsafe { LLVMGetAggregateElement(self.raw(), lane) }))?
    }

    /// The block of an instruction.
    pub fn block(self) -> Option<Block> {
        self.is_instruction().then(|| Block::of(unsafe { LLVMGetInstructionParent(self.raw()) }))
    }

    pub fn operand_count(self) -> u32 {
        if self.opcode().is_some() { unsafe { LLVMGetNumOperands(self.raw()) as u32 } } else { 0 }
    }

    pub fn operand(self, index: u32) -> Value {
        assert!(index < self.operand_count());
        Value::of(unsafe { LLVMGetOperand(self.raw(), index) })
    }

    pub fn set_operand(self, index: u32, new: Value) {
        assert!(self.is_instruction() && self.operand(index).ty() == new.ty() && self.may_use(new));
        unsafe { LLVMSetOperand(self.raw(), index, new.raw()) }
    }

    pub fn operands(self) -> impl Iterator<Item = Value> {
        (0..self.operand_count()).map(move |index| self.operand(index))
    }

    /// One entry for each use.
    pub fn users(self) -> impl Iterator<Item = Value> {
        let present = |raw: inkwell::llvm_sys::prelude::LLVMUseRef| (!raw.is_null()).then_some(raw);
        let next = |&raw: &_| present(unsafe { LLVMGetNextUse(raw) });
        let uses = successors(present(unsafe { LLVMGetFirstUse(self.raw()) }), next);
        // Gathered at once, since nothing tells us when a use goes away.
        uses.map(|raw| Value::of(unsafe { LLVMGetUser(raw) })).collect::<Vec<_>>().into_iter()
    }

    pub fn incoming(self) -> Vec<(Value, Block)> {
        assert!(self.is(Opcode::LLVMPHI));
        let entry = |i| unsafe {
            (Value::of(LLVMGetIncomingValue(self.raw(), i)), Block::of(LLVMGetIncomingBlock(self.raw(), i)))
        };
        (0..self.operand_count()).map(entry).collect()
    }

    pub fn incoming_from(self, block: Block) -> Option<Value> {
        self.incoming().into_iter().find(|entry| entry.1 == block).map(|entry| entry.0)
    }

    pub fn add_incoming(self, value: Value, block: Block) {
        assert!(self.is(Opcode::LLVMPHI) && self.may_use(value) && self.may_use(block.as_value()));
        unsafe { LLVMAddIncoming(self.raw(), &mut value.raw(), &mut block.raw(), 1) }
    }

    pub fn int_predicate(self) -> IntPredicate {
        assert!(self.is(Opcode::LLVMICmp));
        unsafe { LLVMGetICmpPredicate(self.raw()) }
    }

    pub fn float_predicate(self) -> FloatPredicate {
        assert!(self.is(Opcode::LLVMFCmp));
        unsafe { LLVMGetFCmpPredicate(self.raw()) }
    }

    fn is_one_of(self, opcodes: &[Opcode]) -> bool {
        self.is_instruction() && opcodes.iter().any(|&opcode| self.is(opcode))
    }

    fn can_wrap(self) -> bool {
        self.is_one_of(&[Opcode::LLVMAdd, Opcode::LLVMSub, Opcode::LLVMMul, Opcode::LLVMShl])
    }

    pub fn allow_unsigned_wrap(self) {
        assert!(self.is(Opcode::LLVMAdd));
        unsafe { LLVMSetNUW(self.raw(), 0) };
    }

    pub fn has_nsw(self) -> bool {
        self.can_wrap() && unsafe { LLVMGetNSW(self.raw()) != 0 }
    }

    pub fn is_disjoint_or(self) -> bool {
        self.is_one_of(&[Opcode::LLVMOr]) && unsafe { LLVMGetIsDisjoint(self.raw()) != 0 }
    }

    /// Whether it is a `uitofp` that was a signed conversion, of what LLVM takes not to be negative.
    pub fn converts_as_signed(self) -> bool {
        crate::VERSION >= 19
            && self.is_one_of(&[Opcode::LLVMUIToFP])
            && unsafe { LLVMGetNNeg(self.raw()) != 0 }
    }

    pub fn is_exact(self) -> bool {
        self.is_one_of(&[Opcode::LLVMSDiv, Opcode::LLVMUDiv, Opcode::LLVMAShr, Opcode::LLVMLShr])
            && unsafe { LLVMGetExact(self.raw()) != 0 }
    }

    /// LLVM's bit set of fast-math flags; zero where they do not apply.
    pub fn fast_math_flags(self) -> u32 {
        unsafe { if self.takes_fast_math_flags() { LLVMGetFastMathFlags(self.raw()) } else { 0 } }
    }

    pub fn with_fast_math_flags(self, flags: u32) -> Self {
        if flags != 0 && self.takes_fast_math_flags() {
            unsafe { LLVMSetFastMathFlags(self.raw(), flags) }
        }
        self
    }

    fn takes_fast_math_flags(self) -> bool {
        self.is_instruction() && unsafe { LLVMCanValueUseFastMathFlags(self.raw()) != 0 }
    }

    fn is_access(self) -> bool {
        self.is_one_of(&[Opcode::LLVMLoad, Opcode::LLVMStore])
    }

    pub fn alignment(self) -> u32 {
        assert!(self.is_access());
        unsafe { LLVMGetAlignment(self.raw()) }
    }

    /// A load or store that is neither volatile nor atomic.
    pub fn is_plain_access(self) -> bool {
        self.is_access()
            && unsafe {
                LLVMGetVolatile(self.raw()) == 0
                    && LLVMGetOrdering(self.raw()) == LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic
            }
    }

    /// A load that cannot fault, wherever its address is available.
    pub fn is_speculatable_load(self) -> bool {
        self.is_one_of(&[Opcode::LLVMLoad]) && unsafe { ffi::polly_rs_load_is_speculatable(self.raw()) }
    }

    /// Whether two pointers are known to point into different objects.
    pub fn points_elsewhere_than(self, other: Value) -> bool {
        unsafe { ffi::polly_rs_objects_differ(self.raw(), other.raw()) }
    }

    /// The function that a direct call or invoke calls.
    pub fn callee(self) -> Option<Value> {
        let is_call = self.is_one_of(&[Opcode::LLVMCall, Opcode::LLVMInvoke]);
        is_call.then(|| Self::new(unsafe { LLVMIsAFunction(LLVMGetCalledValue(self.raw())) }))?
    }

    pub fn arguments(self) -> Vec<Value> {
        assert!(self.is_one_of(&[Opcode::LLVMCall, Opcode::LLVMInvoke]));
        self.operands().take(unsafe { LLVMGetNumArgOperands(self.raw()) } as usize).collect()
    }

    /// The name of the intrinsic that this calls, without `llvm.` and its types: `smin`.
    pub fn intrinsic(self) -> Option<String> {
        let id = unsafe { LLVMGetIntrinsicID(self.callee()?.raw()) };
        let name = self.callee()?.name();
        let is_type = |part: &str| {
            part.len() > 1 && part.as_bytes()[1].is_ascii_digit() && part.starts_with(['i', 'f', 'p', 'v'])
        };
        (id != 0)
            .then(|| name.split('.').skip(1).take_while(|part| !is_type(part)).collect::<Vec<_>>().join("."))
    }

    /// A call that starts or ends the life of a stack object.
    pub fn is_lifetime_marker(self) -> bool {
        self.intrinsic().is_some_and(|name| name.starts_with("lifetime"))
    }

    /// The source lane of a shuffle's result lane; none for poison.
    pub fn shuffle_source(self, lane: u32) -> Option<u32> {
        assert!(
            self.is_one_of(&[Opcode::LLVMShuffleVector])
                && self.ty().lanes().is_some_and(|lanes| lane < lanes)
        );
        u32::try_from(unsafe { LLVMGetMaskValue(self.raw(), lane) }).ok()
    }

    /// The first index of an `extractvalue`.
    pub fn field_index(self) -> u32 {
        assert!(self.is_one_of(&[Opcode::LLVMExtractValue]));
        unsafe { *LLVMGetIndices(self.raw()) }
    }

    /// The condition of a conditional branch.
    pub fn branch_condition(self) -> Option<Value> {
        unsafe {
            (self.is(Opcode::LLVMBr) && LLVMIsConditional(self.raw()) != 0)
                .then(|| Value::of(LLVMGetCondition(self.raw())))
        }
    }

    /// For the two ways of a conditional branch.
    pub fn branch_weights(self) -> Option<[u64; 2]> {
        let mut weights = [0; 2];
        self.branch_condition()?;
        unsafe { ffi::polly_rs_branch_weights(self.raw(), weights.as_mut_ptr()) }.then_some(weights)
    }

    pub fn location(self) -> Option<Location> {
        self.is_instruction().then(|| Location::new(unsafe { LLVMInstructionGetDebugLoc(self.raw()) }))?
    }

    /// Makes the uses of this instruction see `new` on the paths through `block`.
    pub fn add_definition(self, new: Value, block: Block) {
        assert!(self.is_instruction() && self.ty() == new.ty());
        assert!(self.may_use(new) && self.may_use(block.as_value()));
        unsafe { ffi::polly_rs_add_definition(self.raw(), new.raw(), block.raw()) }
    }

    /// Gives the uses of this instruction to another value, and erases it.
    pub fn replace_with(self, new: Value) {
        assert!(self.is_instruction() && self.ty() == new.ty() && self != new && self.may_use(new));
        unsafe { LLVMReplaceAllUsesWith(self.raw(), new.raw()) };
        self.erase();
    }

    /// Sets the alignment of a global variable.
    pub fn with_alignment(self, bytes: u32) -> Self {
        assert!(bytes.is_power_of_two() && unsafe { !LLVMIsAGlobalVariable(self.raw()).is_null() });
        unsafe { LLVMSetAlignment(self.raw(), bytes) };
        self
    }

    /// Withdraws what a call promises about the pointer that is its first argument.
    pub fn allow_null_argument(self) {
        assert!(self.is(Opcode::LLVMCall) && !self.arguments().is_empty());
        for name in ["nonnull", "dereferenceable"] {
            unsafe {
                let kind = LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len());
                LLVMRemoveCallSiteEnumAttribute(self.raw(), 1, kind);
            }
        }
    }

    /// Keeps a call from being inlined, also at link time.
    pub fn forbid_inlining(self) {
        assert!(self.is(Opcode::LLVMCall), "only a call is inlined");
        let name = "noinline";
        unsafe {
            let kind = LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len());
            let attribute = LLVMCreateEnumAttribute(LLVMGetTypeContext(LLVMTypeOf(self.raw())), kind, 0);
            LLVMAddCallSiteAttribute(self.raw(), inkwell::llvm_sys::LLVMAttributeFunctionIndex, attribute);
        }
    }

    /// Removes an instruction that nothing uses. Its handle is dead afterwards.
    pub fn erase(self) {
        assert!(self.is_instruction() && self.users().next().is_none());
        unsafe { LLVMInstructionEraseFromParent(self.raw()) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Block(Value);

impl Block {
    pub(crate) fn of(raw: LLVMBasicBlockRef) -> Self {
        Self(Value::of(unsafe { LLVMBasicBlockAsValue(raw) }))
    }

    pub(crate) fn new(raw: LLVMBasicBlockRef) -> Option<Self> {
        (!raw.is_null()).then(|| Self::of(raw))
    }

    pub(crate) fn raw(self) -> LLVMBasicBlockRef {
        unsafe { LLVMValueAsBasicBlock(self.0.raw()) }
    }

    pub(crate) fn as_value(self) -> Value {
        self.0
    }

    pub fn has_address_taken(self) -> bool {
        self.as_value().users().any(|user| !user.is_instruction())
    }

    pub fn instructions(self) -> impl Iterator<Item = Value> {
        successors(Value::new(unsafe { LLVMGetFirstInstruction(self.raw()) }), |v| {
            Value::new(unsafe { LLVMGetNextInstruction(v.raw()) })
        })
    }

    pub fn phis(self) -> impl Iterator<Item = Value> {
        self.instructions().take_while(|instruction| instruction.is(Opcode::LLVMPHI))
    }

    pub fn terminator(self) -> Value {
        Value::new(unsafe { LLVMGetBasicBlockTerminator(self.raw()) }).expect("a finished block")
    }

    /// For a conditional branch, the block for "true" comes first.
    pub fn successors(self) -> Vec<Block> {
        let terminator = self.terminator().raw();
        unsafe {
            (0..LLVMGetNumSuccessors(terminator))
                .map(|i| Block::of(LLVMGetSuccessor(terminator, i)))
                .collect()
        }
    }

    /// Puts an empty block on the edge to `successor`.
    pub fn split_edge(self, successor: Block) -> Block {
        assert_eq!(self.successors().iter().filter(|&&block| block == successor).count(), 1);
        Block::of(unsafe { ffi::polly_rs_split_edge(self.raw(), successor.raw()) })
    }

    /// Moves an instruction and those after it to a new block, to which this one then jumps.
    pub fn split_before(self, first: Value) -> Block {
        assert!(first.block() == Some(self) && !first.is(Opcode::LLVMPHI));
        Block::of(unsafe { ffi::polly_rs_split_block(first.raw()) })
    }

    /// The value of a property of the loop that this block closes; 1 for one without a value.
    pub fn loop_property(self, name: &str) -> Option<u64> {
        u64::try_from(unsafe { ffi::polly_rs_loop_property(self.terminator().raw(), Text::new(name)) }).ok()
    }

    /// Adds a property, with an optional `(bits, value)`, to the loop that this block closes.
    pub fn add_loop_property(self, name: &str, value: Option<(u32, u64)>) {
        let (bits, number) = value.unwrap_or_default();
        unsafe { ffi::polly_rs_add_loop_property(self.terminator().raw(), Text::new(name), bits, number) }
    }

    /// Where the loop that this block closes starts in the source.
    pub fn loop_location(self) -> Option<Location> {
        Location::new(unsafe { ffi::polly_rs_loop_location(self.terminator().raw()) })
    }
}
