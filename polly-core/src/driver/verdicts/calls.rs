//! A call that keeps a nest from being modelled. Many are not calls in the source.

use llvm_bridge::{Function, TypeKind, Value};
use polly_plan::verdict::Refusal;

use super::Subject;
use super::refusals::{Words, words};
use crate::driver::inlining::size_if_inlined;
use crate::source::{Language, spelling};

const MOVE_OUT: &str = "move it out of the loop";

impl Subject<'_> {
    pub(super) fn call(&self, call: Value) -> Words {
        let Some(callee) = call.callee().and_then(Value::as_function) else {
            let what = self.language.pick(
                "a function pointer or inline assembly",
                "a dummy or type-bound procedure",
                "a function pointer or trait object",
            );
            return words(
                format!("the call through {what} may have effects"),
                "call the function by its name",
            );
        };
        let name = callee.as_value().name();
        if let Some(intrinsic) = call.intrinsic() {
            return self.intrinsic(&intrinsic);
        }
        if let Some(routine) = name.strip_prefix("_Fortran") {
            return fortran_runtime(routine.get(1..).unwrap_or_default());
        }
        if ["__kmpc_", "GOMP_", "__tgt_", "__atomic_"].iter().any(|start| name.starts_with(start)) {
            let what =
                if name.starts_with("__atomic_") { "an atomic operation" } else { "an OpenMP construct" };
            return words(
                format!("it contains {what}"),
                "put that around the whole nest, or move it out of the loop",
            );
        }
        if ["__asan_", "__ubsan_", "__tsan_", "__msan_"].iter().any(|start| name.starts_with(start)) {
            return words("a sanitizer has put its checks in it", "build without -fsanitize");
        }
        if ["__divsc3", "__divdc3"].contains(&name.as_str()) {
            return words(
                "a complex division is not supported inside a nest",
                "write it out in real and imaginary parts",
            );
        }
        if name.starts_with("__cxa_guard") {
            return static_local();
        }
        if name.starts_with("__cxa_") {
            return words("it throws or catches an exception", MOVE_OUT);
        }
        let own = self.callee_name(callee);
        if self.language == Language::Rust
            && ["std::io::", "core::fmt::", "alloc::fmt::"].iter().any(|start| own.starts_with(start))
        {
            return words("it prints or formats text", MOVE_OUT);
        }
        if ["RawVec", "raw_vec", "_M_realloc", "_M_range_insert", "_M_default_append"]
            .iter()
            .any(|part| own.contains(part))
        {
            return (Refusal::Allocation.to_string(), self.advice(&Refusal::Allocation));
        }
        if callee.blocks().next().is_some() && callee.has_cycle() && !self.is_nest() {
            return (
                format!("the call to {own} may have effects, and its loops have their own verdicts"),
                None,
            );
        }
        (format!("the call to {own} may have effects"), Some(self.advice_on(call, callee)))
    }

    fn is_nest(&self) -> bool {
        self.source.cfg.loops[&self.region.nests[0]].height > 1
    }

    pub(super) fn callee_name(&self, callee: Function) -> String {
        let name = spelling::function(&callee.as_value().demangled_name());
        match self.language {
            Language::Fortran => name.strip_suffix('_').unwrap_or(&name).to_owned(),
            _ => name,
        }
    }

    fn advice_on(&self, call: Value, callee: Function) -> String {
        let is_defined = callee.blocks().next().is_some();
        let is_number =
            |value: Value| !matches!(value.ty().kind(), TypeKind::Pointer { .. } | TypeKind::Void);
        let is_known =
            call.is(llvm_bridge::Opcode::LLVMCall) && self.source.host.call_info(call).is_library_function;
        // Only what computes a number from numbers can be const: any other call would be dropped or go stale.
        let may_be_const = !is_defined
            && !is_known
            && call.operand_count() > 1
            && is_number(call)
            && call.operands().filter(|&operand| operand != callee.as_value()).all(is_number);
        let is_standard =
            ["std::", "core::", "alloc::"].iter().any(|start| self.callee_name(callee).starts_with(start));
        let other_way = match self.language {
            _ if is_known || is_standard || callee.has_attribute("optnone") => return MOVE_OUT.to_owned(),
            // The optimizer inlines it by itself where that pays.
            _ if size_if_inlined(self.source.host, call).is_some() => return MOVE_OUT.to_owned(),
            Language::C if may_be_const => "declare it __attribute__((const)) if it only computes its result",
            Language::C if is_defined => "have it inlined with __attribute__((always_inline))",
            // So the C library declares its functions.
            Language::C if callee.has_attribute("nounwind") => return MOVE_OUT.to_owned(),
            Language::C => "define it in this file, so that it can be inlined",
            Language::Fortran if is_defined => "write its statements in the loop",
            Language::Fortran => "define it in this file, so that it can be inlined",
            Language::Rust => "have it inlined with #[inline(always)]",
        };
        format!("{MOVE_OUT}, or {other_way}")
    }

    pub(super) fn local_array(&self) -> Words {
        let what =
            self.language.pick("a variable-length array", "an automatic or temporary array", "an array");
        words(format!("it makes {what} in each iteration"), "make one that is large enough before the nest")
    }

    fn intrinsic(&self, name: &str) -> Words {
        let what = match name {
            "stacksave" | "stackrestore" => return self.local_array(),
            "memmove" => {
                return words(
                    "it copies between ranges that may overlap",
                    "copy to another array, element by element",
                );
            }
            "memcpy" | "memset" => "a volatile copy".to_owned(),
            _ if name.ends_with("with.overflow") => {
                let advice = self.language.pick(
                    "use plain arithmetic",
                    "use plain arithmetic",
                    "use wrapping arithmetic, or turn off overflow-checks",
                );
                return words("arithmetic that tests for overflow is not supported inside a nest", advice);
            }
            _ if ["x86.", "aarch64.", "masked.", "vector."].iter().any(|start| name.starts_with(start)) => {
                return words("a vector intrinsic is not supported inside a nest", "write the plain loop");
            }
            _ if name.starts_with("instrprof") => {
                return words("it has counters for profile-guided optimization", "build with -fprofile-use");
            }
            _ => format!("the built-in operation {}", name.replace('.', " ")),
        };
        words(format!("{what} is not supported inside a nest"), MOVE_OUT)
    }
}

pub(super) fn static_local() -> Words {
    words("it initializes a static local variable", "declare the variable before the nest")
}

/// flang leaves statements and intrinsic procedures to its library, under names in camel case.
fn fortran_runtime(routine: &str) -> Words {
    let starts_with = |starts: &[&str]| starts.iter().any(|start| routine.starts_with(start));
    if routine.starts_with("io") {
        return words("it does input or output", MOVE_OUT);
    }
    if starts_with(&["Allocatable", "Pointer", "Destroy", "Initialize"]) {
        return words("it allocates or frees memory", "allocate before the nest");
    }
    if starts_with(&["Assign", "Copy", "ShallowCopy"]) {
        return words(
            "it assigns or copies a whole array, which flang leaves to its library",
            "write that as do loops",
        );
    }
    if starts_with(&["Stop", "ReportFatal", "Exit", "Abort"]) {
        return words("it has a stop statement", MOVE_OUT);
    }
    let kinds = ["Real", "Integer", "Complex", "Logical", "Character", "Dim", "Direct", "Vector"];
    let end = kinds
        .iter()
        .filter_map(|kind| routine.find(kind))
        .filter(|&end| end > 0)
        .min()
        .unwrap_or(routine.len());
    let mut name = String::new();
    for letter in routine[..end].trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches('_').chars()
    {
        name.extend((letter.is_uppercase() && !name.is_empty()).then_some('_'));
        name.push(letter.to_ascii_lowercase());
    }
    words(
        format!("flang leaves the intrinsic {name} to its library"),
        format!("{MOVE_OUT}, or write it as do loops"),
    )
}
