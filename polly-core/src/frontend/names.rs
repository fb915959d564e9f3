//! Names for remarks and dumps: the source's own where debug information has them.

use llvm_bridge::{Function, Opcode, Value};
use rustc_hash::FxHashMap;

pub struct Names(FxHashMap<Value, String>);

impl Names {
    pub fn new(function: Function) -> Self {
        Self(function.variable_names().into_iter().rev().filter(|entry| !entry.0.is_constant()).collect())
    }

    /// The source variable that holds exactly this value, perhaps in another width.
    pub fn variable(&self, value: Value) -> Option<String> {
        let is_resize =
            matches!(value.opcode(), Some(Opcode::LLVMZExt | Opcode::LLVMSExt | Opcode::LLVMFreeze));
        self.0.get(&value).cloned().or_else(|| is_resize.then(|| self.variable(value.operand(0)))?)
    }

    pub fn of(&self, value: Value) -> Option<String> {
        let global = || Some(value.name()).filter(|name| value.is_constant() && !name.is_empty());
        self.variable(value).or_else(global).or_else(|| Some(format!("arg{}", value.argument_number()? + 1)))
    }
}
