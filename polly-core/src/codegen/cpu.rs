//! Versions of the new loops for x86-64 CPUs with wider vectors than the program was built for.
//!
//! Each is a function of its own, since LLVM selects instructions function by function. They give the
//! baseline's bits: every operation rounds alike at any width, and none is fused here that is not there.

use llvm_bridge::{Function, Opcode, TargetInfo, TypeKind, Value};
use polly_plan::options::Extension;

use super::ir::Ir;

/// Bits of `cpuid` leaf 1 in ECX, of leaf 7 in EBX, and of XCR0, in which the operating system says
/// which registers it saves. They cover all that LLVM takes the extension's features to imply.
fn requirements(extension: Extension) -> [i64; 3] {
    // SSE3, SSSE3, SSE4.1, SSE4.2, POPCNT, XSAVE, OSXSAVE, AVX; AVX2; XMM, YMM.
    const AVX2: [&[u32]; 3] = [&[0, 9, 19, 20, 23, 26, 27, 28], &[5], &[1, 2]];
    // FMA, F16C; F, DQ, CD, BW, VL; the masks and both parts of ZMM.
    const AVX512: [&[u32]; 3] = [&[12, 29], &[16, 17, 28, 30, 31], &[5, 6, 7]];
    let mask = |bits: &[u32]| bits.iter().map(|bit| 1 << bit).sum::<i64>();
    std::array::from_fn(|word| {
        mask(AVX2[word]) | if extension == Extension::Avx512 { mask(AVX512[word]) } else { 0 }
    })
}

/// The bits of the widest vectors that this CPU can run. It is asked once. A run that `hurries` gets none
/// instead, since a virtual machine takes tens of microseconds to answer.
pub fn vector_bits(ir: &Ir, hurries: Value) -> Value {
    let word = ir.int_type(64);
    let known = ir.shared_global("polly_rs.vector_bits", word);
    let start = ir.block();
    let end = ir.begin_if(ir.not(hurries));
    let (remembered, before) = (ir.load_relaxed(word, known), ir.block());
    let after = ir.begin_rarely(ir.not(ir.is_set(remembered)));
    let found = (ir.call_function(ask_cpu(ir), &[]), ir.block());
    ir.store_relaxed(found.0, known);
    ir.rejoin(after);
    let asked = ir.phi(word, &[found, (remembered, before)]);
    ir.rejoin(end);
    ir.phi(word, &[(asked, after), (ir.int(0), start)])
}

fn ask_cpu(ir: &Ir) -> Function {
    ir.routine("polly_rs.ask_cpu", ir.int_type(64), [], |ir, []| {
        let int = ir.int_type(32);
        let cpuid = |leaf: i64, register: u32| {
            let constraints = "={ax},={bx},={cx},={dx},{ax},{cx}";
            ir.field(ir.assembly("cpuid", constraints, &[int; 4], &[int.int(leaf), int.zero()]), register)
        };
        let has = |register: Value, bits: i64| {
            ir.equal(ir.binary(Opcode::LLVMAnd, register, int.int(bits)), int.int(bits))
        };
        let basic = cpuid(1, 2);
        // Without these, the two questions after them would be answered wrongly, or trap.
        let can_ask =
            ir.all([ir.at_most(int.int(7), cpuid(0, 0)), has(basic, requirements(Extension::Avx2)[0])]);
        ir.return_if(ir.not(can_ask), Some(ir.int(128)));
        let saved = ir.field(ir.assembly("xgetbv", "={ax},={dx},{cx}", &[int; 2], &[int.zero()]), 0);
        let answers = [basic, cpuid(7, 1), saved];
        for extension in Extension::WIDEST_FIRST {
            let present =
                answers.into_iter().zip(requirements(extension)).map(|(answer, bits)| has(answer, bits));
            ir.return_if(ir.all(present), Some(ir.int(extension.vector_bits().into())));
        }
        Some(ir.int(128))
    })
}

/// Lets a function that was made for the new loops use the extension.
pub fn enable(function: Function, extension: Extension) {
    let added = match extension {
        Extension::Avx2 => "+avx2",
        Extension::Avx512 if llvm_bridge::VERSION < 22 => {
            "+avx512f,+avx512dq,+avx512cd,+avx512bw,+avx512vl,+evex512"
        }
        Extension::Avx512 => "+avx512f,+avx512dq,+avx512cd,+avx512bw,+avx512vl",
    };
    add_features(function, added);
    for key in ["prefer-vector-width", "min-legal-vector-width"] {
        function.set_string_attribute(key, &extension.vector_bits().to_string());
    }
}

/// LLVM's AVX-512 always comes with a fused multiply-add. Where the build lets it fuse any product
/// with any sum, only a fence keeps them apart. Callees must stay outside, or theirs would be fused.
pub fn keep_products_apart(function: Function, needs_fences: bool) {
    let ir = Ir::new(function, None);
    let instructions: Vec<_> = function.blocks().flat_map(|block| block.instructions()).collect();
    for old in instructions {
        if old.is(Opcode::LLVMCall) && old.intrinsic().is_none() {
            old.forbid_inlining();
        }
        let has_sum = old.intrinsic().as_deref() == Some("fmuladd");
        if has_sum || (needs_fences && old.is(Opcode::LLVMFMul)) {
            ir.move_before(old);
            let apply = |opcode, left, right| {
                ir.binary(opcode, left, right).with_fast_math_flags(old.fast_math_flags())
            };
            let mut product = apply(Opcode::LLVMFMul, old.operand(0), old.operand(1));
            if needs_fences {
                product = ir.fence(product);
            }
            old.replace_with(if has_sum {
                apply(Opcode::LLVMFAdd, product, old.operand(2))
            } else {
                product
            });
        }
    }
}

/// LLVM 22 crashes on a product of eight 64-bit lanes, where it prefers 256 bits and would use IFMA for it.
pub fn avoid_wide_product_crash(function: Function, target: &TargetInfo) {
    let is_at_risk = llvm_bridge::VERSION == 22
        && function.target_triple().starts_with("x86_64")
        && target.vector_registers == 32
        && target.vector_bits < 512;
    let is_wide = |own: Value| own.ty().lanes() == Some(8) && own.ty().element().kind() == TypeKind::Int(64);
    if is_at_risk && function.blocks().flat_map(|block| block.instructions()).any(is_wide) {
        add_features(function, "-slow-pmullq");
        // A caller at link time has the usual tuning.
        if !function.has_attribute("alwaysinline") {
            function.forbid_inlining();
        }
    }
}

fn add_features(function: Function, added: &str) {
    let own = function.string_attribute("target-features").filter(|own| !own.is_empty());
    function.set_string_attribute(
        "target-features",
        &own.map_or(added.to_owned(), |own| format!("{own},{added}")),
    );
}
