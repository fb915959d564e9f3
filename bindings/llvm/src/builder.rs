//! Making instructions.
//!
//! SAFETY, for every block in this file: `raw` gives only live pointers, `at` only a builder with a live
//! position, and operand types are compared where LLVM would assume that they match.

use std::cell::Cell;
use std::ffi::c_char;
use std::ptr::null_mut;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::{LLVMBuilderRef, LLVMContextRef, LLVMMetadataRef, LLVMValueRef};
use inkwell::llvm_sys::{LLVMAtomicOrdering, LLVMAtomicRMWBinOp, LLVMInlineAsmDialect, LLVMLinkage};

use crate::ffi::{self, Text, c_name};
use crate::handle::Dated;
use crate::{Block, FloatPredicate, Function, IntPredicate, Location, Opcode, Type, Value};

const UNNAMED: *const c_char = c"".as_ptr();

/// Accesses in one scope never alias those in the other scopes declared with it.
#[derive(Clone, Copy)]
pub struct AliasScope {
    own: Dated<LLVMMetadataRef>,
    others: Dated<LLVMMetadataRef>,
}

impl AliasScope {
    pub fn attach(self, access: Value) {
        assert!(access.is_instruction());
        unsafe { ffi::polly_rs_set_scope(access.raw(), self.own.get(), self.others.get()) }
    }
}

/// Appends instructions to the blocks of one function.
pub struct Builder {
    raw: Dated<LLVMBuilderRef>,
    /// The block, and the instruction unless it is the end, that LLVM's builder points into.
    position: Cell<Option<(Block, Option<Value>)>>,
    function: Function,
}

impl Drop for Builder {
    fn drop(&mut self) {
        // After its run, the context that it refers to may be gone, so it is leaked.
        self.raw.if_current().inspect(|&raw| unsafe { LLVMDisposeBuilder(raw) });
    }
}

fn function_type(result: Type, parameters: &[Type], variadic: bool) -> Type {
    let mut parameters: Vec<_> = parameters.iter().map(|ty| ty.raw()).collect();
    Type::of(unsafe {
        LLVMFunctionType(result.raw(), parameters.as_mut_ptr(), parameters.len() as u32, variadic.into())
    })
}

/// Types, and things that belong to the module.
impl Builder {
    pub fn new(function: Function) -> Self {
        let raw = unsafe { LLVMCreateBuilderInContext(LLVMGetModuleContext(function.module())) };
        Self { raw: Dated::new(raw), position: Cell::new(None), function }
    }

    fn context(&self) -> LLVMContextRef {
        unsafe { LLVMGetModuleContext(self.function.module()) }
    }

    /// LLVM's builder, once its position is known to be still there.
    fn at(&self) -> LLVMBuilderRef {
        let (block, next) = self.position.get().expect("the builder has a position");
        assert!(
            block.as_value().owner() == Some(self.function)
                && next.is_none_or(|next| next.block() == Some(block))
        );
        self.raw.get()
    }

    /// Takes over what LLVM has just built, unless it refers to another function's values.
    fn made(&self, raw: LLVMValueRef) -> Value {
        let value = Value::of(raw);
        if !value.operands().all(|operand| value.may_use(operand)) {
            value.erase();
            panic!("an operand belongs to another function");
        }
        value
    }

    pub fn function(&self) -> Function {
        self.function
    }

    pub fn int_type(&self, bits: u32) -> Type {
        Type::of(unsafe { LLVMIntTypeInContext(self.context(), bits) })
    }

    pub fn float_type(&self) -> Type {
        Type::of(unsafe { LLVMFloatTypeInContext(self.context()) })
    }

    pub fn double_type(&self) -> Type {
        Type::of(unsafe { LLVMDoubleTypeInContext(self.context()) })
    }

    pub fn pointer_type(&self) -> Type {
        Type::of(unsafe { LLVMPointerTypeInContext(self.context(), 0) })
    }

    pub fn void_type(&self) -> Type {
        Type::of(unsafe { LLVMVoidTypeInContext(self.context()) })
    }

    pub fn find_function(&self, name: &str) -> Option<Function> {
        Value::new(unsafe { LLVMGetNamedFunction(self.function.module(), c_name(name).as_ptr()) })?
            .as_function()
    }

    pub fn find_global(&self, name: &str) -> Option<Value> {
        Value::new(unsafe { LLVMGetNamedGlobal(self.function.module(), c_name(name).as_ptr()) })
    }

    /// What the linker knows by this name, if the module mentions it. Whatever has the name only
    /// within the module is renamed, so that the name means the library's symbol from now on.
    pub fn external_symbol(&self, name: &str) -> Option<Value> {
        Value::new(unsafe { ffi::polly_rs_external_symbol(self.function.module(), Text::new(name)) })
    }

    /// A variable of a library. The address of a weak one is null if the library lacks it.
    pub fn external_variable(&self, name: &str, ty: Type, is_weak: bool) -> Value {
        self.external_symbol(name).unwrap_or_else(|| unsafe {
            let global = LLVMAddGlobal(self.function.module(), ty.raw(), c_name(name).as_ptr());
            if is_weak {
                LLVMSetLinkage(global, LLVMLinkage::LLVMExternalWeakLinkage);
            }
            Value::of(global)
        })
    }

    /// A function of a library. Its address is null if no library has it, unless the module insists on it.
    pub fn weak_function(&self, name: &str, result: Type, parameters: &[Type]) -> Value {
        self.external_symbol(name).unwrap_or_else(|| unsafe {
            let ty = function_type(result, parameters, false);
            let function = LLVMAddFunction(self.function.module(), c_name(name).as_ptr(), ty.raw());
            LLVMSetLinkage(function, LLVMLinkage::LLVMExternalWeakLinkage);
            Value::of(function)
        })
    }

    /// A builder at the start of a new internal function, which does not unwind.
    pub fn define_function(&self, name: &str, result: Type, parameters: &[Type]) -> Builder {
        let ty = function_type(result, parameters, false);
        let function = Function::of(unsafe {
            ffi::polly_rs_define_function(self.function.module(), ty.raw(), Text::new(name))
        });
        let builder = Builder::new(function);
        builder.move_to(builder.new_block("entry"));
        builder
    }

    /// A zeroed internal variable.
    pub fn global(&self, name: &str, ty: Type) -> Value {
        self.global_from(name, ty.zero())
    }

    /// An internal variable that starts as this constant.
    pub fn global_from(&self, name: &str, initial: Value) -> Value {
        assert!(initial.is_constant());
        unsafe {
            let global = LLVMAddGlobal(self.function.module(), initial.ty().raw(), c_name(name).as_ptr());
            LLVMSetLinkage(global, LLVMLinkage::LLVMInternalLinkage);
            LLVMSetInitializer(global, initial.raw());
            LLVMSetAlignment(global, 8);
            Value::of(global)
        }
    }

    /// A zeroed variable of which each thread has its own. If it `is_shared`, all modules that define
    /// the name have the same one.
    pub fn thread_local(&self, name: &str, ty: Type, is_shared: bool) -> Value {
        let global = self.global(name, ty);
        unsafe {
            LLVMSetThreadLocal(global.raw(), 1);
            if is_shared {
                LLVMSetLinkage(global.raw(), LLVMLinkage::LLVMWeakAnyLinkage);
            }
        }
        global
    }

    /// The address of the running thread's copy of a thread-local variable.
    pub fn own_copy(&self, variable: Value) -> Value {
        self.intrinsic("threadlocal.address", &[variable.ty()], &[variable])
    }

    pub fn string(&self, text: &str) -> Value {
        Value::of(unsafe {
            LLVMBuildGlobalString(self.at(), c_name(text).as_ptr(), c"polly_rs.text".as_ptr())
        })
    }

    /// Tells LLVM that a function or variable has uses that it cannot see. It then keeps its type and
    /// its calling convention, and is not specialized for the uses so far.
    pub fn pin(&self, global: Value) -> Value {
        assert!(unsafe { !LLVMIsAGlobalValue(global.raw()).is_null() });
        unsafe { ffi::polly_rs_pin(global.raw()) };
        global
    }

    /// Has a function `void()` called before `main`, or when its library is loaded.
    pub fn run_at_start(&self, function: Function) {
        unsafe { ffi::polly_rs_run_at_start(function.raw()) }
    }

    /// Has a function `void()` called when the program ends.
    pub fn run_at_exit(&self, function: Function) {
        unsafe { ffi::polly_rs_run_at_exit(function.raw()) }
    }
}

/// Blocks and control flow.
impl Builder {
    pub fn new_block(&self, name: &str) -> Block {
        Block::of(unsafe {
            LLVMAppendBasicBlockInContext(self.context(), self.function.raw(), c_name(name).as_ptr())
        })
    }

    pub fn block(&self) -> Block {
        self.position.get().expect("the builder has a position").0
    }

    pub fn move_to(&self, block: Block) {
        self.position.set(Some((block, None)));
        unsafe { LLVMPositionBuilderAtEnd(self.raw.get(), block.raw()) }
    }

    pub fn move_before(&self, instruction: Value) {
        self.position.set(Some((instruction.block().expect("an instruction"), Some(instruction))));
        unsafe { LLVMPositionBuilderBefore(self.raw.get(), instruction.raw()) }
    }

    pub fn location(&self) -> Option<Location> {
        Location::new(unsafe { LLVMGetCurrentDebugLocation2(self.raw.get()) })
    }

    pub fn set_location(&self, location: Option<Location>) {
        unsafe { LLVMSetCurrentDebugLocation2(self.raw.get(), location.map_or(null_mut(), |at| at.raw())) }
    }

    pub fn jump(&self, to: Block) {
        self.made(unsafe { LLVMBuildBr(self.at(), to.raw()) });
    }

    pub fn branch(&self, condition: Value, then: Block, otherwise: Block) -> Value {
        assert_eq!(condition.ty(), self.int_type(1));
        self.made(unsafe { LLVMBuildCondBr(self.at(), condition.raw(), then.raw(), otherwise.raw()) })
    }

    /// A branch with the relative frequencies of its two ways.
    pub fn weighted_branch(&self, condition: Value, then: (Block, u32), otherwise: (Block, u32)) {
        unsafe {
            ffi::polly_rs_set_branch_weights(
                self.branch(condition, then.0, otherwise.0).raw(),
                then.1,
                otherwise.1,
            )
        }
    }

    pub fn ret(&self, value: Option<Value>) {
        let at = self.at();
        self.made(unsafe {
            value.map_or_else(|| LLVMBuildRetVoid(at), |value| LLVMBuildRet(at, value.raw()))
        });
    }

    pub fn phi(&self, ty: Type, incoming: &[(Value, Block)]) -> Value {
        let phi = self.made(unsafe { LLVMBuildPhi(self.at(), ty.raw(), UNNAMED) });
        incoming.iter().for_each(|&(value, block)| phi.add_incoming(value, block));
        phi
    }

    fn call_typed(&self, ty: Type, callee: Value, arguments: &[Value]) -> Value {
        let mut arguments = Value::raw_list(arguments);
        let raw = arguments.as_mut_ptr();
        self.made(unsafe {
            LLVMBuildCall2(self.at(), ty.raw(), callee.raw(), raw, arguments.len() as u32, UNNAMED)
        })
    }

    /// Calls a library's function, declaring it if need be. Arguments after the first `fixed` are variadic.
    pub fn call_variadic(
        &self,
        name: &str,
        result: Type,
        arguments: &[Value],
        fixed: Option<usize>,
    ) -> Value {
        let parameters: Vec<_> =
            arguments.iter().take(fixed.unwrap_or(usize::MAX)).map(|value| value.ty()).collect();
        let ty = function_type(result, &parameters, fixed.is_some());
        let declare =
            || Value::of(unsafe { LLVMAddFunction(self.function.module(), c_name(name).as_ptr(), ty.raw()) });
        self.call_typed(ty, self.external_symbol(name).unwrap_or_else(declare), arguments)
    }

    pub fn call(&self, name: &str, result: Type, arguments: &[Value]) -> Value {
        self.call_variadic(name, result, arguments, None)
    }

    pub fn call_function(&self, callee: Function, arguments: &[Value]) -> Value {
        self.call_typed(
            Type::of(unsafe { LLVMGlobalGetValueType(callee.raw()) }),
            callee.as_value(),
            arguments,
        )
    }

    /// Calls through a pointer a function that returns nothing.
    pub fn call_pointer(&self, callee: Value, arguments: &[Value]) {
        self.call_pointer_for(self.void_type(), callee, arguments);
    }

    pub fn call_pointer_for(&self, result: Type, callee: Value, arguments: &[Value]) -> Value {
        let parameters: Vec<_> = arguments.iter().map(|value| value.ty()).collect();
        self.call_typed(function_type(result, &parameters, false), callee, arguments)
    }

    /// Calls `llvm.NAME`, overloaded on `types`.
    pub fn intrinsic(&self, name: &str, types: &[Type], arguments: &[Value]) -> Value {
        let name = format!("llvm.{name}");
        let mut types: Vec<_> = types.iter().map(|ty| ty.raw()).collect();
        unsafe {
            let id = LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len());
            assert!(id != 0, "LLVM does not know {name}");
            let callee =
                LLVMGetIntrinsicDeclaration(self.function.module(), id, types.as_mut_ptr(), types.len());
            self.call_typed(Type::of(LLVMGlobalGetValueType(callee)), Value::of(callee), arguments)
        }
    }

    /// Whether the host could compile `assembly`. If not, it would abort.
    pub fn can_assemble(&self) -> bool {
        unsafe { ffi::polly_rs_can_assemble(self.function.module()) }
    }

    /// Inline assembly that LLVM neither moves nor removes. Several results come as a struct.
    pub fn assembly(&self, text: &str, constraints: &str, results: &[Type], arguments: &[Value]) -> Value {
        assert!(self.can_assemble());
        let mut fields: Vec<_> = results.iter().map(|ty| ty.raw()).collect();
        let result = match results {
            [only] => *only,
            _ => Type::of(unsafe {
                LLVMStructTypeInContext(self.context(), fields.as_mut_ptr(), fields.len() as u32, 0)
            }),
        };
        let ty = function_type(result, &arguments.iter().map(|value| value.ty()).collect::<Vec<_>>(), false);
        let (has_effects, dialect) = (1, LLVMInlineAsmDialect::LLVMInlineAsmDialectATT);
        let code = unsafe {
            let (text, rules) =
                ((text.as_ptr().cast(), text.len()), (constraints.as_ptr().cast(), constraints.len()));
            LLVMGetInlineAsm(ty.raw(), text.0, text.1, rules.0, rules.1, has_effects, 0, dialect, 0)
        };
        self.call_typed(ty, Value::of(code), arguments)
    }

    /// Repeats a direct call with other arguments.
    /// For a call through a pointer, that comes last.
    pub fn repeat_call(&self, model: Value, arguments: &[Value]) -> Value {
        assert!(model.is(Opcode::LLVMCall));
        let (callee, arguments) = match model.callee() {
            Some(callee) => (callee, arguments),
            None => arguments.split_last().map(|(&callee, rest)| (callee, rest)).expect("a callee"),
        };
        self.made(unsafe {
            ffi::polly_rs_repeat_call(
                self.at(),
                model.raw(),
                callee.raw(),
                Value::raw_list(arguments).as_ptr(),
                arguments.len(),
            )
        })
    }
}

/// Arithmetic.
impl Builder {
    pub fn binary(&self, opcode: Opcode, left: Value, right: Value) -> Value {
        assert_eq!(left.ty(), right.ty());
        self.made(unsafe { LLVMBuildBinOp(self.at(), opcode, left.raw(), right.raw(), UNNAMED) })
    }

    pub fn add_nsw(&self, left: Value, right: Value) -> Value {
        assert_eq!(left.ty(), right.ty());
        self.made(unsafe { LLVMBuildNSWAdd(self.at(), left.raw(), right.raw(), UNNAMED) })
    }

    pub fn negate_float(&self, value: Value) -> Value {
        self.made(unsafe { LLVMBuildFNeg(self.at(), value.raw(), UNNAMED) })
    }

    pub fn compare(&self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        assert_eq!(left.ty(), right.ty());
        self.made(unsafe { LLVMBuildICmp(self.at(), predicate, left.raw(), right.raw(), UNNAMED) })
    }

    pub fn compare_floats(&self, predicate: FloatPredicate, left: Value, right: Value) -> Value {
        assert_eq!(left.ty(), right.ty());
        self.made(unsafe { LLVMBuildFCmp(self.at(), predicate, left.raw(), right.raw(), UNNAMED) })
    }

    pub fn cast(&self, opcode: Opcode, value: Value, to: Type) -> Value {
        self.made(unsafe { LLVMBuildCast(self.at(), opcode, value.raw(), to.raw(), UNNAMED) })
    }

    /// Truncates or sign-extends.
    pub fn resize(&self, value: Value, to: Type) -> Value {
        self.made(unsafe { LLVMBuildIntCast2(self.at(), value.raw(), to.raw(), 1, UNNAMED) })
    }

    pub fn select(&self, condition: Value, then: Value, otherwise: Value) -> Value {
        assert_eq!(then.ty(), otherwise.ty());
        self.made(unsafe {
            LLVMBuildSelect(self.at(), condition.raw(), then.raw(), otherwise.raw(), UNNAMED)
        })
    }

    pub fn freeze(&self, value: Value) -> Value {
        self.made(unsafe { LLVMBuildFreeze(self.at(), value.raw(), UNNAMED) })
    }

    pub fn field(&self, aggregate: Value, index: u32) -> Value {
        self.made(unsafe { LLVMBuildExtractValue(self.at(), aggregate.raw(), index, UNNAMED) })
    }

    pub fn lane(&self, vector: Value, lane: u32) -> Value {
        assert!(vector.ty().lanes().is_some_and(|lanes| lane < lanes));
        self.made(unsafe {
            LLVMBuildExtractElement(
                self.at(),
                vector.raw(),
                self.int_type(64).int(lane.into()).raw(),
                UNNAMED,
            )
        })
    }

    pub fn with_lane(&self, vector: Value, lane: u32, value: Value) -> Value {
        assert_eq!(vector.ty().element(), value.ty());
        self.made(unsafe {
            LLVMBuildInsertElement(
                self.at(),
                vector.raw(),
                value.raw(),
                self.int_type(64).int(lane.into()).raw(),
                UNNAMED,
            )
        })
    }

    /// Picks lanes from `first` followed by `second`.
    pub fn shuffle(
        &self,
        first: Value,
        second: Option<Value>,
        lanes: impl IntoIterator<Item = u32>,
    ) -> Value {
        let second = second.unwrap_or_else(|| first.ty().poison());
        assert_eq!(first.ty(), second.ty());
        let mask: Vec<_> = lanes.into_iter().map(|lane| self.int_type(32).int(lane.into())).collect();
        self.made(unsafe {
            LLVMBuildShuffleVector(self.at(), first.raw(), second.raw(), Value::vector(&mask).raw(), UNNAMED)
        })
    }

    pub fn splat(&self, value: Value, lanes: u32) -> Value {
        self.shuffle(
            self.with_lane(value.ty().vector(lanes).poison(), 0, value),
            None,
            vec![0; lanes as usize],
        )
    }
}

/// Memory.
impl Builder {
    /// A stack slot in the entry block.
    pub fn slot(&self, ty: Type, align: u32) -> Value {
        let entry = self.function.blocks().next().expect("a function has an entry");
        let builder = Builder::new(self.function);
        match entry.instructions().next() {
            Some(first) => builder.move_before(first),
            None => builder.move_to(entry),
        }
        builder.set_location(None);
        aligned(builder.made(unsafe { LLVMBuildAlloca(builder.at(), ty.raw(), UNNAMED) }), align)
    }

    /// `base` plus a number of bytes; either may be a vector.
    pub fn offset(&self, base: Value, bytes: Value) -> Value {
        self.made(unsafe {
            LLVMBuildGEP2(self.at(), self.int_type(8).raw(), base.raw(), &mut bytes.raw(), 1, UNNAMED)
        })
    }

    pub fn load(&self, ty: Type, address: Value, align: u32) -> Value {
        assert_eq!(address.ty(), self.pointer_type());
        aligned(self.made(unsafe { LLVMBuildLoad2(self.at(), ty.raw(), address.raw(), UNNAMED) }), align)
    }

    pub fn store(&self, value: Value, address: Value, align: u32) -> Value {
        assert_eq!(address.ty(), self.pointer_type());
        aligned(self.made(unsafe { LLVMBuildStore(self.at(), value.raw(), address.raw()) }), align)
    }

    /// Loads the selected lanes, and zero in the others. A vector of addresses makes it a gather.
    pub fn masked_load(
        &self,
        ty: Type,
        address: Value,
        align: u32,
        mask: Value,
        scope: Option<AliasScope>,
    ) -> Value {
        assert!(ty.lanes().is_some() && ty.lanes() == mask.ty().lanes());
        let load = self.made(unsafe {
            ffi::polly_rs_masked_load(self.at(), ty.raw(), address.raw(), align, mask.raw())
        });
        scope.inspect(|scope| scope.attach(load));
        // LLVM 22 would merge a select on the same mask with it, and move it there, past any store.
        self.freeze(load)
    }

    /// Stores the selected lanes. A vector of addresses makes it a scatter.
    pub fn masked_store(&self, value: Value, address: Value, align: u32, mask: Value) -> Value {
        assert!(mask.ty().lanes().is_some() && value.ty().lanes() == mask.ty().lanes());
        self.made(unsafe {
            ffi::polly_rs_masked_store(self.at(), value.raw(), address.raw(), align, mask.raw())
        })
    }

    pub fn load_acquire(&self, ty: Type, address: Value) -> Value {
        let load = self.load(ty, address, 8);
        unsafe { LLVMSetOrdering(load.raw(), LLVMAtomicOrdering::LLVMAtomicOrderingAcquire) };
        load
    }

    pub fn store_release(&self, value: Value, address: Value) {
        unsafe {
            LLVMSetOrdering(
                self.store(value, address, 8).raw(),
                LLVMAtomicOrdering::LLVMAtomicOrderingRelease,
            )
        }
    }

    /// Reads a cell that threads share, in no particular order with other accesses.
    pub fn load_relaxed(&self, ty: Type, address: Value) -> Value {
        let load = self.load(ty, address, 8);
        unsafe { LLVMSetOrdering(load.raw(), LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic) };
        load
    }

    pub fn store_relaxed(&self, value: Value, address: Value) {
        unsafe {
            LLVMSetOrdering(
                self.store(value, address, 8).raw(),
                LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic,
            )
        }
    }

    /// Adds to a cell that threads share, and returns its old value.
    pub fn atomic_add(&self, address: Value, amount: Value) -> Value {
        let (add, relaxed) =
            (LLVMAtomicRMWBinOp::LLVMAtomicRMWBinOpAdd, LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic);
        self.made(unsafe { LLVMBuildAtomicRMW(self.at(), add, address.raw(), amount.raw(), relaxed, 0) })
    }

    /// Replaces a cell that threads share, and returns its old value. It both acquires and releases.
    pub fn atomic_exchange(&self, address: Value, value: Value) -> Value {
        let (exchange, ordering) = (
            LLVMAtomicRMWBinOp::LLVMAtomicRMWBinOpXchg,
            LLVMAtomicOrdering::LLVMAtomicOrderingAcquireRelease,
        );
        self.made(unsafe { LLVMBuildAtomicRMW(self.at(), exchange, address.raw(), value.raw(), ordering, 0) })
    }

    pub fn declare_alias_scopes(&self, count: usize) -> Vec<AliasScope> {
        let mut pairs = vec![[null_mut(); 2]; count];
        unsafe { ffi::polly_rs_declare_scopes(self.at(), pairs.as_flattened_mut().as_mut_ptr(), count) };
        pairs
            .into_iter()
            .map(|[own, others]| AliasScope { own: Dated::new(own), others: Dated::new(others) })
            .collect()
    }
}

fn aligned(access: Value, align: u32) -> Value {
    assert!(align.is_power_of_two());
    unsafe { LLVMSetAlignment(access.raw(), align) };
    access
}
