//! Why a nest is not optimized, and what its author can change.
//!
//! tests/lit/verdicts follows the advice for each kind, and sees the nest optimized.

use llvm_bridge::{Opcode, Value};
use polly_plan::verdict::{Exclusion, Refusal};
use polly_records::{Outcome, Verdict};

use super::variation::Variation;
use super::{Subject, calls, is_made_up};

/// A reason, and advice if there is any.
pub(super) type Words = (String, Option<String>);

pub(super) fn words(reason: impl Into<String>, advice: impl Into<String>) -> Words {
    (reason.into(), Some(advice.into()))
}

impl Subject<'_> {
    pub fn refused(&self, refusal: &Refusal, culprit: Option<Value>) -> Verdict {
        let (reason, advice) = self
            .with_culprit(refusal, culprit)
            .unwrap_or_else(|| (refusal.to_string(), self.advice(refusal)));
        Verdict { outcome: Outcome::NotOptimized, reason: reason + &self.see(culprit), advice }
    }

    /// For refusals that have several causes.
    fn with_culprit(&self, refusal: &Refusal, culprit: Option<Value>) -> Option<Words> {
        match refusal {
            Refusal::OpaqueCall(_) => Some(self.call(culprit?)),
            Refusal::UnboundedSubscript(array) => Some(self.subscript(array)),
            Refusal::UnknownTripCount => self.trip_count(culprit?),
            Refusal::DataDependentExit | Refusal::ExitAlwaysTaken => self.exit(refusal, culprit?),
            // C++ reads a flag atomically, to see whether such a variable has its value.
            Refusal::OrderedAccess => {
                address_of(culprit?)?.name().starts_with("_ZGV").then(calls::static_local)
            }
            Refusal::VaryingBase => self.base(culprit?),
            Refusal::Unsupported(_) if culprit?.is(Opcode::LLVMAlloca) => Some(self.local_array()),
            Refusal::Unsupported(_) => self.unsupported(culprit?),
            _ => None,
        }
    }

    pub(super) fn advice(&self, refusal: &Refusal) -> Option<String> {
        let language = self.language;
        Some(match refusal {
            Refusal::OpaqueCall(_) | Refusal::Unsupported(_) => "move it out of the loop".to_owned(),
            Refusal::Allocation => language
                .pick(
                    "allocate before the nest, and reuse that memory",
                    "allocate before the nest, and write array expressions as do loops, which need no temporary",
                    "allocate before the nest, and assign to elements in place of push and collect",
                )
                .to_owned(),
            Refusal::MayBeFolded => "put what depends on that counter alone in a table, before the nest".to_owned(),
 Refusal::OrderedAccess => "do it outside the loop".to_owned(),
            Refusal::UnknownTripCount => COUNT_PLAINLY.to_owned(),
            Refusal::DataDependentExit => TEST_APART.to_owned(),
            Refusal::ExitAlwaysTaken => "fold that exit into its bound".to_owned(),
            Refusal::TangledFlow => format!("write it with {} and if", language.pick("for", "do", "for")),
            Refusal::VaryingBase => "index from a fixed base instead".to_owned(),
            Refusal::UnboundedSubscript(_) => self.keep_apart().to_owned(),
            Refusal::ConditionalLoad => "read it into a local variable before the nest".to_owned(),
            Refusal::Wraps => format!("compute it in {}", language.pick("long", "integer(8)", "usize or i64")),
            Refusal::OverBudget("instructions in a nest") => "split its body among several nests".to_owned(),
            Refusal::OverBudget("the depth of a nest") => return None,
            Refusal::OverBudget(_) => "split the nest or its function, or lift the limit with -polly-dependences-computeout=0".to_owned(),
            Refusal::Pragma => format!("remove the {}", language.pick("pragma", "directive", "attribute")),
            Refusal::Function(Exclusion::Size) => language.pick(
                "build with -O2 or -O3, and do not mark it cold",
                "build with -O2 or -O3",
                "build with opt-level 2 or 3, and do not mark it cold",
            ).to_owned(),
            Refusal::Function(Exclusion::StrictFloats) => {
                "build without -frounding-math, -ftrapping-math, -ffp-model=strict and FENV_ACCESS".to_owned()
            }
            Refusal::Function(Exclusion::NullIsValid) => "build without -fno-delete-null-pointer-checks".to_owned(),
            Refusal::Function(Exclusion::ComputedGoto) => "move the nest to a function of its own that is not inlined".to_owned(),
            Refusal::Function(Exclusion::Skipped) | Refusal::Target(_) => return None,
        })
    }

    fn keep_apart(&self) -> &'static str {
        self.language.pick(
            "if the arrays never overlap, pass them to the function as restrict pointers",
            "pass the arrays to the procedure as dummy arguments that are neither pointers nor targets",
            "pass the arrays as separate slices to a function that has the nest",
        )
    }

    fn addresses(&self) -> impl Iterator<Item = Value> {
        self.source.cfg.instructions(&self.region.blocks).filter_map(address_of)
    }

    fn subscript(&self, array: &str) -> Words {
        let mut own =
            self.addresses().filter(|&address| self.array_name(address).is_none_or(|name| name == array));
        let data = own.find_map(|address| self.index_data(address));
        let cause = match data {
            Some(data) => format!("depends on data ({})", self.data_words(data)),
            None => "has no bounds that are known before the nest".to_owned(),
        };
        let array = if is_made_up(array, None) { "an array" } else { array };
        words(
            format!("a subscript of {array} {cause}, so its overlap with other arrays cannot be tested"),
            self.keep_apart(),
        )
    }

    /// The data in an address, other than a row pointer that it starts from.
    fn index_data(&self, address: Value) -> Option<Value> {
        let offsets = std::iter::successors(Some(address), |gep| {
            gep.is(Opcode::LLVMGetElementPtr).then(|| gep.operand(0))
        });
        let indices =
            offsets.filter(|gep| gep.is(Opcode::LLVMGetElementPtr)).flat_map(|gep| gep.operands().skip(1));
        indices.into_iter().find_map(|index| match self.variation(index) {
            Variation::Data(data) => Some(data),
            Variation::Arithmetic => None,
        })
    }

    fn trip_count(&self, culprit: Value) -> Option<Words> {
        let start = "the number of iterations is not known when the loop starts";
        let Some(test) = culprit.is(Opcode::LLVMBr).then(|| culprit.branch_condition()).flatten() else {
            let length = culprit
                .is(Opcode::LLVMCall)
                .then_some("the length of a copy or fill is not affine in the counters");
            return length.map(|reason| words(reason, "do it in a loop of its own"));
        };
        let is_outermost =
            self.source.cfg.block_of(culprit).and_then(|block| self.source.cfg.nodes[block].header)
                == Some(self.region.nests[0]);
        let is_float = self.sources(test).iter().take(4).any(|source| source.is(Opcode::LLVMFCmp));
        Some(match self.variation(test) {
            _ if is_float => words(
                format!("{start}, since it ends on a floating-point test"),
                "count with an integer up to a bound",
            ),
            Variation::Data(data) if is_outermost => words(
                format!("{start}, since it ends on {}", self.data_words(data)),
                "count the iterations before the nest",
            ),
            Variation::Data(data) => words(
                format!("the bounds of an inner loop come from {}", self.data_words(data)),
                "if the rows are about equally long, pad them to one length",
            ),
            Variation::Arithmetic => {
                words(format!("{start}, since its step or a bound is not affine"), COUNT_PLAINLY)
            }
        })
    }

    fn exit(&self, refusal: &Refusal, culprit: Value) -> Option<Words> {
        let cfg = self.source.cfg;
        let test = culprit.is(Opcode::LLVMBr).then(|| culprit.branch_condition()).flatten()?;
        let ways = &cfg.nodes[cfg.block_of(culprit)?].successors;
        let is_check = ways.iter().any(|&way| cfg.nodes[way].is_doomed)
            && !ways.iter().all(|&way| cfg.nodes[way].is_doomed);
        let unchecked = self.language.pick(
            "make the check in a loop of its own, and leave it out of the nest",
            "make the check in a loop of its own, and leave it out of the nest",
            "make the check in a loop of its own, and use get_unchecked in the nest",
        );
        Some(match (self.variation(test), is_check) {
            (Variation::Data(data), true) => words(
                format!("a check in it can fail, depending on data ({})", self.data_words(data)),
                unchecked,
            ),
            (Variation::Data(data), false) => words(
                format!("the loop can be left early, depending on data ({})", self.data_words(data)),
                TEST_APART,
            ),
            (Variation::Arithmetic, true) => {
                words("a check in it cannot be made once, before the nest", unchecked)
            }
            (Variation::Arithmetic, false) if *refusal == Refusal::ExitAlwaysTaken => return None,
            (Variation::Arithmetic, false) => words(
                "the loop can be left early, on a test that is not affine",
                "fold that exit into its bound",
            ),
        })
    }

    fn base(&self, culprit: Value) -> Option<Words> {
        let is_pointer_phi = |value: &Value| value.is(Opcode::LLVMPHI) || value.is(Opcode::LLVMSelect);
        let mut chain = std::iter::successors(address_of(culprit), |gep| {
            gep.is(Opcode::LLVMGetElementPtr).then(|| gep.operand(0))
        });
        let base = chain.by_ref().last().filter(|&base| self.contains(base))?;
        let name = self.source.names.variable(base).unwrap_or_else(|| "a pointer".to_owned());
        if base.is(Opcode::LLVMLoad) {
            let table = self.array_name(base.operand(0)).unwrap_or_else(|| "memory".to_owned());
            let reason = format!(
                "an address comes from a pointer that is read from {table} in a way that cannot be tested before the nest"
            );
            return Some(words(reason, "keep the data in one array, and compute the index"));
        }
        let reason = format!("an address comes from {name}, which changes inside the nest in no regular way");
        is_pointer_phi(&base).then(|| words(reason, "index from a fixed base instead"))
    }

    fn unsupported(&self, culprit: Value) -> Option<Words> {
        culprit.is(Opcode::LLVMSwitch).then(|| {
            let what = self.language.pick("a switch", "a select case", "a match");
            words(
                format!(
                    "{what}, or a chain of tests that LLVM made into one, is not supported inside a nest"
                ),
                "move it out of the loop, or look the values up in a table",
            )
        })
    }
}

const COUNT_PLAINLY: &str =
    "count in fixed steps, from a start to a bound that are affine in the outer counters";
const TEST_APART: &str = "test the data in a loop of its own";

fn address_of(access: Value) -> Option<Value> {
    match access.opcode()? {
        Opcode::LLVMLoad => Some(access.operand(0)),
        Opcode::LLVMStore => Some(access.operand(1)),
        _ => None,
    }
}
