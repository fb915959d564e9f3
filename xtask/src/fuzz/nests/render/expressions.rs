//! Writes conditions, values, indices and accesses. Each result can stand as an operand.

use super::kernel::Writer;
use super::memory::Extent;
use super::{array_name, storage_type};
use crate::fuzz::nests::program::*;

pub const COUNTERS: [&str; 10] = ["i", "j", "k", "l", "u", "v", "w", "y", "z", "q"];

#[derive(Clone, Copy, Debug)]
pub enum Use {
    Read,
    Write,
}

impl Writer<'_> {
    pub(super) fn condition(&self, condition: &Condition) -> String {
        match condition {
            Condition::Indices(relation, left, right) => {
                format!("{} {} {}", self.index(left), symbol(*relation), self.index(right))
            }
            Condition::UnsignedIndices(relation, left, right) => {
                format!("(size_t){} {} (size_t){}", self.index(left), symbol(*relation), self.index(right))
            }
            Condition::Values(relation, element, left, right) => {
                compare(*relation, *element, &self.value(left, *element), &self.value(right, *element))
            }
            Condition::Both(left, right) => format!("{} && {}", self.condition(left), self.condition(right)),
        }
    }

    pub(super) fn value(&self, value: &Value, element: Element) -> String {
        let (kind, real) = (self.arithmetic_type(element), element.is_real());
        let suffix = if element == Element::F32 { "f" } else { "" };
        let operand = |operand| self.value(operand, element);
        match value {
            Value::Read(place) => match (self.program.element_of(place), self.place(place, Use::Read)) {
                (stored, text) if real && stored == element => text,
                (stored, text) if stored.is_real() && !real => format!("({kind})saturate({text})"),
                (_, text) => format!("({kind}){text}"),
            },
            Value::Constant(quarters) if real => format!("{:?}{suffix}", *quarters as f64 / 4.0),
            Value::Constant(value) => format!("({kind}){value}"),
            Value::Index(index) => format!("({kind}){}", self.index(index)),
            Value::Call(function, argument) if real => real_call(*function, suffix, &operand(argument)),
            Value::Call(function, argument) => match (function, operand(argument)) {
                (Function::Negate, argument) => format!("(- {argument})"),
                (Function::Magnitude | Function::Sine, argument) => format!("({argument} ^ 0x55)"),
                (Function::Root | Function::Logarithm, argument) => format!("({argument} >> 3)"),
                (_, argument) => format!("({kind})(({}){argument} >> 2)", signed_type(element)),
            },
            Value::Binary(operator, left, right) => {
                if let (Operator::Multiply, false, Some(a), Some(b)) =
                    (operator, real, self.narrow(left), self.narrow(right))
                {
                    return format!("({kind})({a} * {b})");
                }
                let (left, right) = (operand(left), operand(right));
                match operator {
                    Operator::Add => format!("({left} + {right})"),
                    Operator::Subtract => format!("({left} - {right})"),
                    Operator::Multiply => format!("({left} * {right})"),
                    Operator::Divide if real => format!("({left} / {right})"),
                    Operator::Divide => format!("({left} / (({right} & 3) + 1))"),
                    Operator::Minimum | Operator::Maximum => {
                        let name = if *operator == Operator::Minimum { "min" } else { "max" };
                        format!(
                            "({kind}){name}_{}({left}, {right})",
                            if real { kind } else { signed_type(element) }
                        )
                    }
                }
            }
            Value::Select(condition, then, otherwise) => {
                format!("({} ? {} : {})", self.condition(condition), operand(then), operand(otherwise))
            }
        }
    }

    /// A load so narrow that the product of two fits an `int`, which gives signed arithmetic.
    fn narrow(&self, value: &Value) -> Option<String> {
        let Value::Read(place @ Place::Cell(_)) = value else { return None };
        (self.program.element_of(place).bytes() <= 2).then(|| self.place(place, Use::Read))
    }

    pub(super) fn index(&self, index: &Index) -> String {
        let kind = self.counter_type();
        match index {
            Index::Constant(value) => value.to_string(),
            Index::Parameter(parameter) => PARAMETERS[*parameter].into(),
            Index::Field { array, size } if self.program.arrays[*array].layout == Layout::Descriptor => {
                format!("({kind}){}->{}", self.descriptor(*array), PARAMETERS[*size])
            }
            Index::Field { size, .. } => PARAMETERS[*size].into(),
            Index::Counter(depth) => COUNTERS[*depth].into(),
            Index::Local(local) => format!("x{local}"),
            Index::Cell(access) => format!("({kind}){}", self.cell(access, Use::Read)),
            Index::Binary(operator, left, right) => {
                let (left, right) = (self.index(left), self.index(right));
                let unsigned = if matches!(kind, "int" | "unsigned") { "unsigned" } else { "size_t" };
                match operator {
                    IndexOperator::Add => format!("({left} + {right})"),
                    IndexOperator::Subtract => format!("({left} - {right})"),
                    IndexOperator::Multiply => format!("({left} * {right})"),
                    IndexOperator::Divide => format!("({left} / {right})"),
                    IndexOperator::Remainder => format!("({left} % {right})"),
                    IndexOperator::And => format!("({left} & {right})"),
                    IndexOperator::Minimum => format!("min_{kind}({left}, {right})"),
                    IndexOperator::Maximum => format!("max_{kind}({left}, {right})"),
                    IndexOperator::WrappingAdd => format!("({kind})(({unsigned}){left} + {right})"),
                    IndexOperator::ByteAdd => format!("({kind})(uint8_t)(({unsigned}){left} + {right})"),
                }
            }
            Index::Select(condition, then, otherwise) => {
                format!("({} ? {} : {})", self.condition(condition), self.index(then), self.index(otherwise))
            }
        }
    }

    pub(super) fn place(&self, place: &Place, usage: Use) -> String {
        match place {
            Place::Cell(access) => self.cell(access, usage),
            Place::Scalar(id) => format!("s{id}"),
        }
    }

    fn cell(&self, access: &Access, usage: Use) -> String {
        let array = &self.program.arrays[access.array];
        if !self.is_traced || array.is_local() {
            return self.locate(access).1;
        }
        let unaligned = if matches!(array.layout, Layout::Bytes(_)) { "unaligned_" } else { "" };
        format!("(*({unaligned}{} *){})", storage_type(array.element), self.row(access, usage, "1"))
    }

    /// The address of `count` cells.
    pub(super) fn row(&self, access: &Access, usage: Use, count: &str) -> String {
        let (array, (base, cell)) = (&self.program.arrays[access.array], self.locate(access));
        if !self.is_traced {
            return format!("&{cell}");
        }
        let may_alias = u8::from(array.element.bytes() == 1 || matches!(array.layout, Layout::Bytes(_)));
        format!(
            "trace_cells({base}, &{cell}, {count}, {:?}, {may_alias}, {})",
            array.element,
            format!("{usage:?}").to_uppercase()
        )
    }

    /// The pointer that an access starts from, and its cell.
    fn locate(&self, access: &Access) -> (String, String) {
        let (array, name) = (&self.program.arrays[access.array], array_name(access.array));
        let subscripts: Vec<_> = access.subscripts.iter().map(|subscript| self.index(subscript)).collect();
        let nested = || {
            let inward =
                |outer, (at, inner)| format!("({outer} * {} + {inner})", self.extent(access.array, at));
            let mut rest = subscripts.iter().enumerate();
            let first = rest.next().map_or("0".into(), |(_, subscript)| subscript.clone());
            rest.fold(first, inward)
        };
        let pitched = |pitch: &dyn Fn(usize) -> String| {
            let term = |(at, subscript): (usize, &String)| match at + 1 == subscripts.len() {
                true if array.layout != Layout::Strided => subscript.clone(),
                _ => format!("{subscript} * {}", pitch(at)),
            };
            subscripts.iter().enumerate().map(term).collect::<Vec<_>>().join(" + ")
        };
        let cell = match array.layout {
            Layout::Flat => format!("{name}[{}]", nested()),
            Layout::Records => format!("{name}[{}].value", nested()),
            Layout::Bytes(bytes) => {
                format!("(*(unaligned_{} *)({name} + {} * {bytes}))", storage_type(array.element), nested())
            }
            Layout::Leading | Layout::Strided => format!("{name}[{}]", pitched(&|at| format!("{name}_{at}"))),
            Layout::Variable | Layout::Fixed | Layout::Local | Layout::VariableLocal => {
                subscripts.iter().fold(name.clone(), |outer, subscript| format!("{outer}[{subscript}]"))
            }
            Layout::Descriptor => {
                let view = self.descriptor(access.array);
                let offset = pitched(&|at| format!("{view}->pitches[{at}]"));
                return (format!("{view}->data"), format!("{view}->data[{offset}]"));
            }
            Layout::Rows => {
                let (last, outer) = subscripts.split_last().expect("a table of rows has two dimensions");
                let row = outer.iter().fold(name, |table, subscript| match self.is_traced {
                    true => format!("TRACE_ROW({table}, {subscript})"),
                    false => format!("{table}[{subscript}]"),
                });
                return (row.clone(), format!("{row}[{last}]"));
            }
        };
        (name, cell)
    }

    fn descriptor(&self, array: usize) -> String {
        if self.is_traced { format!("TRACE_VIEW({})", array_name(array)) } else { array_name(array) }
    }

    pub(super) fn extent(&self, array: usize, dimension: usize) -> String {
        match self.memory.declared[array].as_ref().expect("the kernel mentions this array")[dimension] {
            Extent::Size { parameter, margin } => self.index(&Index::Parameter(parameter).offset(margin)),
            Extent::Constant(extent) => extent.to_string(),
            Extent::Passed => format!("{}_{dimension}", array_name(array)),
        }
    }

    pub(super) fn arithmetic_type(&self, element: Element) -> &'static str {
        match element {
            Element::F64 | Element::F32 => storage_type(element),
            _ if self.program.signed_data => signed_type(element),
            Element::I64 => "uint64_t",
            _ => "uint32_t",
        }
    }
}

fn real_call(function: Function, suffix: &str, argument: &str) -> String {
    let call = |name, arguments: &str| format!("__builtin_{name}{suffix}({arguments})");
    match function {
        Function::Negate => format!("(- {argument})"),
        Function::Magnitude => call("fabs", argument),
        Function::Root => call("sqrt", &call("fabs", argument)),
        Function::UncheckedRoot => call("sqrt", argument),
        Function::Logarithm => call("log", argument),
        Function::Remainder => call("fmod", &format!("3.5{suffix}, {argument}")),
        Function::Exponential => call("exp", argument),
        Function::Helper => format!("helper{suffix}({argument})"),
        Function::Sine => call("sin", argument),
        Function::Power => call("pow", &format!("{}, 0.75{suffix}", call("fabs", argument))),
    }
}

fn compare(relation: Relation, element: Element, left: &str, right: &str) -> String {
    let cast = if element.is_real() { String::new() } else { format!("({})", signed_type(element)) };
    format!("{cast}{left} {} {cast}{right}", symbol(relation))
}

fn symbol(relation: Relation) -> &'static str {
    match relation {
        Relation::Less => "<",
        Relation::AtLeast => ">=",
        Relation::Equal => "==",
        Relation::Unequal => "!=",
    }
}

fn signed_type(element: Element) -> &'static str {
    if element == Element::I64 { "int64_t" } else { "int32_t" }
}
