//! Writes a kernel's declarations and statements, and the function that calls it.

use super::expressions::{COUNTERS, Use};
use super::memory::{Extent, Memory};
use super::{array_name, join, storage_type};
use crate::fuzz::nests::program::*;

pub struct Writer<'a> {
    pub program: &'a Program,
    pub memory: &'a Memory<'a>,
    pub number: usize,
    pub is_traced: bool,
}

impl Writer<'_> {
    pub fn kernel(&self) -> String {
        let program = self.program;
        let mut lines = Vec::new();
        for (name, value) in PARAMETERS.iter().zip(program.constant_sizes) {
            lines.extend(value.map(|value| format!("{name} = {value};")));
        }
        let counters = COUNTERS.iter().map(|name| name.to_string());
        let variables = counters.chain((0..program.locals).map(|local| format!("x{local}")));
        lines.push(format!("{} {};", self.counter_type(), join(variables.map(|name| name + " = 0"))));
        for (id, &element) in program.scalars.iter().enumerate() {
            lines.push(format!("{} s{id} = {};", self.arithmetic_type(element), id + 1));
        }
        for (id, array) in self.memory.used().filter(|(_, array)| array.is_local()) {
            let (name, element) = (array_name(id), storage_type(array.element));
            lines.push(format!(
                "{element} {name}{}; __builtin_memset({name}, 0, sizeof {name});",
                self.dimensions(id, 0)
            ));
        }
        format!(
            "\nKERNEL kernel{}({}) {{\n  {}\n{}}}\n",
            self.number,
            join(self.parameters().into_iter().map(|(declaration, _)| declaration)),
            lines.join("\n  "),
            self.block(&program.body, 1)
        )
    }

    pub fn caller(&self) -> String {
        let arguments = join(self.parameters().into_iter().map(|(_, argument)| argument));
        format!(
            "\nCALLER call{0}(const struct run *r, void **a) {{ kernel{0}({arguments}); }}\n",
            self.number
        )
    }

    /// The kernel's parameters, each with the argument that its caller passes.
    fn parameters(&self) -> Vec<(String, String)> {
        let index = self.parameter_type();
        let scalar = |(position, name)| (format!("{index} {name}"), format!("r->parameters[{position}]"));
        let mut parameters: Vec<_> = PARAMETERS.iter().enumerate().map(scalar).collect();
        parameters.extend(self.program.shifted.then(|| (format!("{index} origin"), "r->origin".into())));
        for (position, (id, array)) in self.memory.used().enumerate() {
            let (name, element, rank) = (array_name(id), storage_type(array.element), array.sizes.len());
            for (dimension, &extent) in self.memory.declared[id].iter().flatten().enumerate() {
                let is_passed = match array.layout {
                    Layout::Leading => dimension + 1 < rank,
                    Layout::Strided => true,
                    Layout::Descriptor | Layout::Rows => false,
                    _ => extent == Extent::Passed && (dimension > 0 || array.is_local()),
                };
                let argument = format!("r->arguments[{position}].numbers[{dimension}]");
                parameters.extend(is_passed.then(|| (format!("{index} {name}_{dimension}"), argument)));
            }
            let name = if array.restrict { format!("restrict {name}") } else { name };
            let declaration = match array.layout {
                Layout::Local | Layout::VariableLocal => continue,
                Layout::Flat | Layout::Leading | Layout::Strided => format!("{element} *{name}"),
                Layout::Variable | Layout::Fixed => format!("{element} (*{name}){}", self.dimensions(id, 1)),
                Layout::Records => format!("struct record_{element} *{name}"),
                Layout::Rows => format!("{element} {}{name}", "*".repeat(rank)),
                Layout::Descriptor => format!("struct view_{element} *{name}"),
                Layout::Bytes(_) => format!("char *{name}"),
            };
            parameters.push((declaration, format!("a[{position}]")));
        }
        parameters
    }

    fn dimensions(&self, array: usize, from: usize) -> String {
        let rank = self.program.arrays[array].sizes.len();
        (from..rank).map(|dimension| format!("[{}]", self.extent(array, dimension))).collect()
    }

    fn block(&self, block: &[Statement], level: usize) -> String {
        let indent = "  ".repeat(level);
        block.iter().map(|statement| format!("{indent}{}\n", self.statement(statement, level))).collect()
    }

    fn statement(&self, statement: &Statement, level: usize) -> String {
        let braced = |first: &str, block| {
            format!("{{{first}\n{}{}}}", self.block(block, level + 1), "  ".repeat(level))
        };
        match statement {
            Statement::Loop(header) => {
                let mut first = String::from(if self.is_traced { " trace_iteration();" } else { "" });
                if self.program.shifted {
                    first += &format!(" {0} = {0}0 - origin;", COUNTERS[header.counter]);
                }
                format!("for ({}) {}", self.header(header), braced(&first, &header.body))
            }
            Statement::If(condition, then, otherwise) => {
                let tail = if otherwise.is_empty() {
                    String::new()
                } else {
                    format!(" else {}", braced("", otherwise))
                };
                format!("if ({}) {}{tail}", self.condition(condition), braced("", then))
            }
            Statement::Assign(place, operator, value) => {
                let value = match operator {
                    Some(operator) => &Value::Read(place.clone()).with(*operator, value.clone()),
                    None => value,
                };
                format!(
                    "{} = {};",
                    self.place(place, Use::Write),
                    self.value(value, self.program.element_of(place))
                )
            }
            Statement::Define(local, value) => format!("x{local} = {};", self.index(value)),
            Statement::Fill { target, source, length } => {
                let (length, cell_bytes) =
                    (self.index(length), self.program.arrays[target.array].cell_bytes());
                let (to, bytes) =
                    (self.row(target, Use::Write, &length), format!("{length} * {cell_bytes}ul"));
                let call = match source {
                    Some(source) => {
                        format!("memmove({to}, {}, {bytes})", self.row(source, Use::Read, &length))
                    }
                    None => format!("memset({to}, 0, {bytes})"),
                };
                format!("if ({length} > 0) __builtin_{call};")
            }
            Statement::Allocate { array, .. }
                if !self.memory.used().any(|(id, own)| id == *array && own.is_local()) =>
            {
                String::new()
            }
            Statement::Allocate { array, on_heap } => {
                let (name, element, size) = (
                    array_name(*array),
                    storage_type(self.program.arrays[*array].element),
                    self.dimensions(*array, 0),
                );
                if *on_heap {
                    format!("ON_HEAP({element}, {name}, {size});")
                } else {
                    format!("{element} {name}{size};")
                }
            }
            Statement::Swap(a, b) => {
                format!("{{ void *old = {0}; {0} = {1}; {1} = old; }}", array_name(*a), array_name(*b))
            }
            Statement::Observe(element, value) => {
                format!(
                    "observe_{}({});",
                    if element.is_real() { "real" } else { "integer" },
                    self.value(value, *element)
                )
            }
            Statement::Exit(Exit::Break) => "break;".into(),
            Statement::Exit(Exit::Continue) => "continue;".into(),
            Statement::Exit(Exit::Return) => "return;".into(),
            Statement::Exit(Exit::Fail) => "fail();".into(),
        }
    }

    fn header(&self, header: &Loop) -> String {
        let (step, name) = (self.index(&header.step), COUNTERS[header.counter]);
        let (declared, counter, origin) = match self.program.shifted {
            true => (format!("{} {name}0", self.counter_type()), format!("{name}0"), "origin + "),
            false => (name.into(), name.into(), ""),
        };
        let [lower, upper] =
            [&header.lower, &header.upper].map(|bound| format!("{origin}{}", self.index(bound)));
        if !header.downward {
            format!("{declared} = {lower}; {counter} < {upper}; {counter} += {step}")
        } else if self.program.index.is_signed() {
            format!("{declared} = {upper} - 1; {counter} >= {lower}; {counter} -= {step}")
        } else {
            format!("{declared} = {upper}; {counter}-- > {lower};")
        }
    }

    pub(super) fn counter_type(&self) -> &'static str {
        if self.program.index == IndexType::Mixed { "long" } else { self.parameter_type() }
    }

    fn parameter_type(&self) -> &'static str {
        match self.program.index {
            IndexType::Int | IndexType::Mixed => "int",
            IndexType::Long => "long",
            IndexType::Unsigned => "unsigned",
            IndexType::Size => "size_t",
        }
    }
}
