//! Integers and row pointers that vary in a way that no polynomial describes.

use llvm_bridge::Value;
use polly_plan::math::{Poly, Var, unique};
use polly_plan::model::{Model, Table};

use super::{Needs, TestOutcome};

/// An entry of a table of pointers.
#[derive(Clone, Debug)]
pub struct RowPointer {
    pub table: Table,
    pub row: Poly,
    pub load: Value,
}

/// What is known about a dynamic variable. It holds for the value taken as signed, without any wrap.
#[derive(Clone, Debug)]
pub enum Form {
    Min(Poly, Poly),
    Max(Poly, Poly),
    /// The value if a test holds, and if it does not.
    Select {
        test: Value,
        arms: Box<[Arm; 2]>,
    },
    /// Rounds toward zero; the divisor is positive.
    Remainder(Poly, Poly),
    /// Rounds toward zero, or else down; the divisor is positive.
    Quotient {
        dividend: Poly,
        divisor: Poly,
        truncates: bool,
    },
    /// Data, somewhere from the least of these to the greatest.
    Between(Vec<Poly>),
    Within(i64, i64),
    Unknown,
    Row(RowPointer),
}

#[derive(Clone, Debug)]
pub struct Arm {
    pub taken: TestOutcome,
    /// Provided that `needs` hold where the arm is taken.
    pub value: Poly,
    pub needs: Needs,
}

/// Whether a value has a lower, and an upper, bound that depends on no unbounded data.
#[derive(Clone, Copy)]
struct Limits {
    below: bool,
    above: bool,
}

struct DynamicVar {
    value: Value,
    /// Whether it stands only for the value's lowest 32 bits.
    is_lower_half: bool,
    form: Form,
    limits: Limits,
    /// The counters and the data that it is computed from.
    sources: Vec<Var>,
}

#[derive(Default)]
pub struct Dynamics {
    vars: Vec<DynamicVar>,
}

impl Dynamics {
    pub fn add(&mut self, value: Value, form: Form) -> Var {
        let var = Var::Dynamic(self.vars.len() as u32);
        let both = |first: &Poly, second: &Poly| (self.limits(first), self.limits(second));
        let (below, above, operands) = match &form {
            Form::Min(first, second) => {
                let (a, b) = both(first, second);
                (a.below && b.below, a.above || b.above, vec![first, second])
            }
            Form::Max(first, second) => {
                let (a, b) = both(first, second);
                (a.below || b.below, a.above && b.above, vec![first, second])
            }
            Form::Select { arms, .. } => {
                let (a, b) = both(&arms[0].value, &arms[1].value);
                let tested = arms[0].taken.condition.polys();
                (
                    a.below && b.below,
                    a.above && b.above,
                    [vec![&arms[0].value, &arms[1].value], tested].concat(),
                )
            }
            Form::Remainder(dividend, _) => (true, true, vec![dividend]),
            Form::Quotient { dividend, .. } => {
                let limits = self.limits(dividend);
                (limits.below, limits.above, vec![dividend])
            }
            Form::Within(..) | Form::Between(_) => (true, true, Vec::new()),
            Form::Unknown | Form::Row(_) => (false, false, Vec::new()),
        };
        let is_source = operands.is_empty()
            || matches!(&form, Form::Select { arms, .. } if !arms[0].taken.condition.is_transparent());
        let sources =
            unique(operands.into_iter().flat_map(|poly| self.sources(poly)).chain(is_source.then_some(var)));
        self.vars.push(DynamicVar {
            value,
            is_lower_half: false,
            form,
            limits: Limits { below, above },
            sources,
        });
        var
    }

    pub fn add_lower_half(&mut self, whole: Var, form: Form) -> Var {
        let half = self.add(self.value(whole), form);
        self.vars[half.index()].is_lower_half = true;
        half
    }

    pub fn is_lower_half(&self, var: Var) -> bool {
        self.vars[var.index()].is_lower_half
    }

    pub fn value(&self, var: Var) -> Value {
        self.vars[var.index()].value
    }

    pub fn form(&self, var: Var) -> Option<&Form> {
        var.is_dynamic().then(|| &self.vars[var.index()].form)
    }

    pub fn row(&self, var: Var) -> Option<&RowPointer> {
        if let Form::Row(entry) = self.form(var)? { Some(entry) } else { None }
    }

    pub fn rows(&self) -> impl Iterator<Item = &RowPointer> {
        (0..self.vars.len() as u32).filter_map(|index| self.row(Var::Dynamic(index)))
    }

    pub fn is_pointer(&self, model: &Model, var: Var) -> bool {
        model.is_pointer(var) || self.row(var).is_some()
    }

    pub fn is_extreme(&self, var: Var) -> bool {
        matches!(self.form(var), Some(Form::Min(..) | Form::Max(..)))
    }

    /// Whether the polynomial has loaded data as one of its own variables.
    pub fn has_data(&self, poly: &Poly) -> bool {
        poly.any(|var| matches!(self.form(var), Some(Form::Unknown | Form::Within(..))))
    }

    /// The least and the greatest value of a sum of narrow data.
    pub fn range_of_data(&self, poly: &Poly) -> Option<(i64, i64)> {
        let form = poly.as_aff().filter(|form| !form.is_invariant())?;
        form.terms().iter().try_fold((form.constant, form.constant), |(least, greatest), &(var, step)| {
            let &Form::Within(low, high) = self.form(var)? else { return None };
            let (first, second) = (low.checked_mul(step)?, high.checked_mul(step)?);
            Some((least.checked_add(first.min(second))?, greatest.checked_add(first.max(second))?))
        })
    }

    /// Whether the guard could bound the polynomial on both sides.
    pub fn is_bounded(&self, poly: &Poly) -> bool {
        let limits = self.limits(poly);
        limits.below && limits.above
    }

    /// The counters that the polynomial varies with, and the variables that stand for plain data.
    pub fn sources(&self, poly: &Poly) -> Vec<Var> {
        let of = |var: Var| if var.is_dynamic() { self.vars[var.index()].sources.clone() } else { vec![var] };
        unique(poly.vars().into_iter().filter(|var| !var.is_param()).flat_map(of))
    }

    fn limits(&self, poly: &Poly) -> Limits {
        let mut sum = Limits { below: true, above: true };
        for var in poly.vars().into_iter().filter(|var| var.is_dynamic()) {
            let Limits { below, above } = self.vars[var.index()].limits;
            let (below, above) = match poly.coefficient(var).as_constant() {
                Some(1..) => (below, above),
                Some(_) => (above, below),
                None => (below && above, below && above),
            };
            sum = Limits { below: sum.below && below, above: sum.above && above };
        }
        sum
    }
}
