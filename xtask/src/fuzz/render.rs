//! Writes programs as one C file for tests/fuzz/driver.c.

use super::memory::{self, Shape};
use super::program::*;

pub fn file(programs: &[Program]) -> String {
    let mut text = String::from("#include \"driver.h\"\n");
    let mut table = String::new();
    for (number, program) in programs.iter().enumerate() {
        let shapes = memory::shapes(program).expect("only valid programs are rendered");
        let writer = Writer { program, shapes, number };
        text += &[writer.kernel(), writer.caller(), writer.runs()].concat();
        table += &format!("  {{call{number}, runs{number}, {}}},\n", program.runs.len());
    }
    text + &format!(
        "\nconst struct program programs[] = {{\n{table}}};\nconst int program_count = {};\n",
        programs.len()
    )
}

struct Writer<'a> {
    program: &'a Program,
    shapes: Vec<Shape>,
    number: usize,
}

impl Writer<'_> {
    fn kernel(&self) -> String {
        let (mut types, mut locals, mut epilogue) = (String::new(), String::new(), String::new());
        let index = self.parameter_type();
        for (id, array) in self.program.arrays.iter().enumerate() {
            let (name, element, tag) = (array_name(id), storage_type(array.element), self.tag(id));
            match array.layout {
                Layout::Records => types += &format!("{tag} {{ {element} other, value; }};\n"),
                Layout::Descriptor => {
                    types += &format!("{tag} {{ {element} *data; {index} extent1, extent2; }};\n")
                }
                Layout::Local => {
                    locals += &format!("  {element} {name}{} = {{0}};\n", self.dimensions(id, 0))
                }
                _ => {}
            }
        }
        for (id, scalar) in self.program.scalars.iter().enumerate() {
            locals += &format!("  {} s{id} = {};\n", self.arithmetic_type(scalar.element), id + 1);
            if scalar.live_out {
                epilogue += &format!(
                    "  keep_{}(s{id});\n",
                    if scalar.element.is_real() { "real" } else { "integer" }
                );
            }
        }
        let parameters = join(self.parameters().into_iter().map(|(declaration, _)| declaration));
        let body = self.block(&self.program.body, 0, 1);
        format!(
            "\n{types}__attribute__((noinline)) void kernel{}({parameters}) {{\n{locals}{body}{epilogue}}}\n",
            self.number
        )
    }

    fn caller(&self) -> String {
        let arguments = join(self.parameters().into_iter().map(|(_, argument)| argument));
        format!(
            "\n__attribute__((noinline, optnone)) static void call{0}(const struct run *r, void **a) {{\n  \
             kernel{0}({arguments});\n}}\n",
            self.number
        )
    }

    /// The kernel's parameters, each with the argument that its caller passes.
    fn parameters(&self) -> Vec<(String, String)> {
        let index = self.parameter_type();
        let restrict = if self.program.restrict { "restrict " } else { "" };
        let scalar = |(position, name)| (format!("{index} {name}"), format!("r->parameters[{position}]"));
        let mut parameters: Vec<_> = PARAMETERS.iter().enumerate().map(scalar).collect();
        parameters.extend(self.program.shifted.then(|| (format!("{index} origin"), "r->origin".into())));
        for (id, array) in self.program.arrays.iter().enumerate() {
            let (name, element, tag) = (array_name(id), storage_type(array.element), self.tag(id));
            let extent = |dimension: usize| format!("r->arrays[{id}].extents[{dimension}]");
            let mut argument = format!("a[{id}]");
            let declaration = match array.layout {
                Layout::Local => continue,
                Layout::Flat | Layout::Leading => format!("{element} *{restrict}{name}"),
                Layout::Variable | Layout::Fixed => {
                    format!("{element} (*{restrict}{name}){}", self.dimensions(id, 1))
                }
                Layout::Records => format!("{tag} *{restrict}{name}"),
                Layout::Rows => format!("{element} **{name}"),
                Layout::Descriptor => {
                    argument = format!("&({tag}){{{argument}, {}, {}}}", extent(1), extent(2));
                    format!("const {tag} *{name}")
                }
            };
            parameters.push((declaration, argument));
            if array.layout == Layout::Leading {
                parameters.extend((1..array.rank).map(|d| (format!("{index} ld{name}{d}"), extent(d))));
            }
        }
        parameters
    }

    fn runs(&self) -> String {
        let mut text = format!("\nstatic const struct run runs{}[] = {{\n", self.number);
        for (position, run) in self.program.runs.iter().enumerate() {
            let describe = |(id, array): (usize, &Array)| {
                let allocation = &self.shapes[id].runs[position];
                let overlap = run.overlap.filter(|overlap| overlap.guest == id);
                let (host, offset) = overlap.map_or((-1, 0), |overlap| (overlap.host as i64, overlap.offset));
                let rows = match array.layout {
                    Layout::Rows => format!("{:?}", run.rows).to_uppercase(),
                    _ => "NO_ROWS".into(),
                };
                let (extents, at_end) = (join(&allocation.extents), run.guard_ends >> id & 1);
                format!(
                    "{{{:?}, {}, {{{extents}}}, {at_end}, {host}, {offset}, {rows}}}",
                    array.element, allocation.count
                )
            };
            let arrays = join(self.program.arrays.iter().enumerate().map(describe));
            let (special, count) = (u8::from(run.special_values), self.program.arrays.len());
            let (parameters, small) = (join(run.parameters), u8::from(self.program.signed_data));
            let origin = memory::origin(self.program, run) as u64;
            text += &format!(
                "  {{{{{parameters}}}, {origin:#x}u, {special}, {small}, {count}, {{{arrays}}}}},\n"
            );
        }
        text + "};\n"
    }

    fn block(&self, block: &[Statement], depth: usize, level: usize) -> String {
        let indent = "  ".repeat(level);
        block
            .iter()
            .map(|statement| format!("{indent}{}\n", self.statement(statement, depth, level)))
            .collect()
    }

    fn statement(&self, statement: &Statement, depth: usize, level: usize) -> String {
        let braced =
            |block, depth| format!("{{\n{}{}}}", self.block(block, depth, level + 1), "  ".repeat(level));
        match statement {
            Statement::Loop(header) => {
                let mut body = braced(&header.body, depth + 1);
                if self.program.shifted {
                    let (kind, counter) = (self.counter_type(), COUNTERS[depth]);
                    body.insert_str(1, &format!(" {kind} {counter} = {counter}0 - origin;"));
                }
                format!("for ({}) {body}", self.header(header, depth))
            }
            Statement::If(condition, then, otherwise) => {
                let tail = if otherwise.is_empty() {
                    String::new()
                } else {
                    format!(" else {}", braced(otherwise, depth))
                };
                format!("if ({}) {}{tail}", self.condition(condition), braced(then, depth))
            }
            Statement::Assign(place, operator, value) => {
                let value = match operator {
                    Some(operator) => {
                        &Expression::binary(*operator, Expression::Read(place.clone()), value.clone())
                    }
                    None => value,
                };
                format!("{} = {};", self.place(place), self.expression(value, self.element(place)))
            }
            Statement::Block { target, source, length } => {
                let element = storage_type(self.program.arrays[target.array].element);
                let (to, bytes) = (self.access(target), format!("({}) * sizeof({element})", affine(length)));
                let Some(source) = source else { return format!("__builtin_memset(&{to}, 0, {bytes});") };
                let overlaps =
                    source.array == target.array || self.program.runs.iter().any(|run| run.overlap.is_some());
                let function = if overlaps { "memmove" } else { "memcpy" };
                format!("__builtin_{function}(&{to}, &{}, {bytes});", self.access(source))
            }
            Statement::Swap(a, b) => {
                format!("{{ void *old = {0}; {0} = {1}; {1} = old; }}", array_name(*a), array_name(*b))
            }
            Statement::Exit(exit, condition) => {
                let action = match exit {
                    Exit::Break => "break",
                    Exit::Continue => "continue",
                    Exit::Return => "return",
                    Exit::Fail => "fail()",
                };
                format!("if ({}) {action};", self.condition(condition))
            }
        }
    }

    fn header(&self, header: &Loop, depth: usize) -> String {
        let (kind, step, shifted) = (self.counter_type(), affine(&header.step), self.program.shifted);
        let counter = format!("{}{}", COUNTERS[depth], if shifted { "0" } else { "" });
        let bound = |value: &Affine| match shifted {
            true => format!("origin + {}", grouped(&affine(value))),
            false => affine(value),
        };
        let (lower, signed) = (bound(&header.lower), self.program.index.is_signed());
        if !header.downward {
            let test = match header.upper.constant {
                // The subtraction could wrap.
                less @ ..0 if !signed => {
                    format!("{counter} + {} < {}", -less, bound(&header.upper.clone().offset(-less)))
                }
                _ => format!("{counter} < {}", bound(&header.upper)),
            };
            format!("{kind} {counter} = {lower}; {test}; {counter} += {step}")
        } else if signed {
            let first = bound(&header.upper.clone().offset(-1));
            format!("{kind} {counter} = {first}; {counter} >= {lower}; {counter} -= {step}")
        } else {
            format!("{kind} {counter} = {}; {counter}-- > {lower};", bound(&header.upper))
        }
    }

    fn condition(&self, condition: &Condition) -> String {
        match condition {
            Condition::NonNegative(value) => comparison(value, ">="),
            Condition::Zero(value) => comparison(value, "=="),
            Condition::Multiple(value, of) => format!("({}) % {of} == 0", affine(value)),
            Condition::Less(element, left, right) => {
                less(*element, &self.expression(left, *element), &self.expression(right, *element))
            }
        }
    }

    fn expression(&self, expression: &Expression, element: Element) -> String {
        let (kind, real) = (self.arithmetic_type(element), element.is_real());
        let suffix = if element == Element::F32 { "f" } else { "" };
        let operand = |operand| self.expression(operand, element);
        match expression {
            Expression::Read(place) if real && self.element(place) == element => self.place(place),
            Expression::Read(place) => format!("({kind}){}", self.place(place)),
            Expression::Constant(quarters) if real => format!("{:?}{suffix}", *quarters as f64 / 4.0),
            Expression::Constant(value) => format!("({kind}){value}"),
            Expression::Index(value) => format!("({kind})({})", affine(value)),
            Expression::Call(function, argument) => {
                let argument = operand(argument);
                match (function, real) {
                    (Function::Negate, _) => format!("(- {argument})"),
                    (Function::Magnitude, true) => format!("__builtin_fabs{suffix}({argument})"),
                    (Function::Root, true) => {
                        format!("__builtin_sqrt{suffix}(__builtin_fabs{suffix}({argument}))")
                    }
                    (Function::UncheckedRoot, true) => format!("__builtin_sqrt{suffix}({argument})"),
                    (Function::Magnitude, false) => format!("({argument} ^ 0x55)"),
                    (Function::Root, false) => format!("({argument} >> 3)"),
                    (Function::UncheckedRoot, false) => {
                        format!("({kind})(({}){argument} >> 2)", signed_type(element))
                    }
                }
            }
            Expression::Binary(operator, left, right) => {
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
                    Operator::Minimum => format!("({} ? {left} : {right})", less(element, &left, &right)),
                    Operator::Maximum => format!("({} ? {right} : {left})", less(element, &left, &right)),
                }
            }
            Expression::Select(condition, then, otherwise) => {
                format!("({} ? {} : {})", self.condition(condition), operand(then), operand(otherwise))
            }
        }
    }

    /// A load so narrow that the product of two fits an `int`, which gives signed arithmetic.
    fn narrow(&self, expression: &Expression) -> Option<String> {
        let Expression::Read(place @ Place::Cell(access)) = expression else { return None };
        matches!(self.element(place), Element::I16 | Element::I8 | Element::U8).then(|| self.access(access))
    }

    fn place(&self, place: &Place) -> String {
        match place {
            Place::Cell(access) => self.access(access),
            Place::Scalar(id) => format!("s{id}"),
        }
    }

    fn element(&self, place: &Place) -> Element {
        match place {
            Place::Cell(access) => self.program.arrays[access.array].element,
            Place::Scalar(id) => self.program.scalars[*id].element,
        }
    }

    fn access(&self, access: &Access) -> String {
        let (name, layout) = (array_name(access.array), self.program.arrays[access.array].layout);
        let subscripts = access.subscripts.iter().map(|subscript| self.subscript(subscript));
        if matches!(layout, Layout::Variable | Layout::Fixed | Layout::Rows | Layout::Local) {
            return subscripts.fold(name.to_string(), |text, subscript| format!("{text}[{subscript}]"));
        }
        let offset = subscripts.enumerate().fold(String::new(), |outer, (dimension, subscript)| {
            let extent = match layout {
                _ if dimension == 0 => return subscript,
                Layout::Leading => format!("ld{name}{dimension}"),
                Layout::Descriptor => format!("{name}->extent{dimension}"),
                _ => grouped(&affine(&self.shapes[access.array].declared[dimension])),
            };
            format!("{} * {extent} + {subscript}", grouped(&outer))
        });
        match layout {
            Layout::Records => format!("{name}[{offset}].value"),
            Layout::Descriptor => format!("{name}->data[{offset}]"),
            _ => format!("{name}[{offset}]"),
        }
    }

    fn subscript(&self, subscript: &Subscript) -> String {
        match subscript {
            Subscript::Affine(value) => affine(value),
            Subscript::Clamped(value, size) => {
                let narrow = matches!(self.program.index, IndexType::Int | IndexType::Unsigned);
                format!(
                    "clamp{}({}, {} - 1)",
                    if narrow { "_int" } else { "" },
                    affine(value),
                    PARAMETERS[*size]
                )
            }
            Subscript::Periodic(value, size) => format!("({}) % {}", affine(value), PARAMETERS[*size]),
            Subscript::Indirect(index) => format!("({} & 7)", self.access(index)),
        }
    }

    fn dimensions(&self, array: usize, from: usize) -> String {
        self.shapes[array].declared[from..].iter().map(|extent| format!("[{}]", affine(extent))).collect()
    }

    fn tag(&self, array: usize) -> String {
        format!("struct {}{}", array_name(array), self.number)
    }

    fn arithmetic_type(&self, element: Element) -> &'static str {
        match element {
            Element::F64 | Element::F32 => storage_type(element),
            _ if self.program.signed_data => signed_type(element),
            Element::I64 => "uint64_t",
            _ => "uint32_t",
        }
    }

    fn counter_type(&self) -> &'static str {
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

const COUNTERS: [&str; 6] = ["i", "j", "k", "l", "u", "v"];

fn affine(value: &Affine) -> String {
    let term = |&(variable, coefficient): &(Variable, i64)| {
        let name = match variable {
            Variable::Parameter(index) => PARAMETERS[index],
            Variable::Counter(depth) => COUNTERS[depth],
        };
        match coefficient {
            1 => name.into(),
            -1 => format!("-{name}"),
            _ => format!("{coefficient} * {name}"),
        }
    };
    let constant = (value.constant != 0 || value.terms.is_empty()).then(|| value.constant.to_string());
    value.terms.iter().map(term).chain(constant).collect::<Vec<_>>().join(" + ").replace("+ -", "- ")
}

/// Compares `value` with zero without a subtraction, which could wrap in an unsigned type.
fn comparison(value: &Affine, operator: &str) -> String {
    let side = |sign: i64| {
        let terms =
            value.terms.iter().map(|&(variable, c)| (variable, sign * c)).filter(|&(_, c)| c > 0).collect();
        affine(&Affine { terms, constant: (sign * value.constant).max(0) })
    };
    format!("{} {operator} {}", side(1), side(-1))
}

fn less(element: Element, left: &str, right: &str) -> String {
    let cast = if element.is_real() { String::new() } else { format!("({})", signed_type(element)) };
    format!("{cast}{left} < {cast}{right}")
}

fn grouped(text: &str) -> String {
    if text.contains(' ') { format!("({text})") } else { text.into() }
}

fn join(items: impl IntoIterator<Item: ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn array_name(id: usize) -> char {
    char::from(b'A' + id as u8)
}

fn storage_type(element: Element) -> &'static str {
    match element {
        Element::F64 => "double",
        Element::F32 => "float",
        Element::I64 => "int64_t",
        Element::I32 => "int32_t",
        Element::I16 => "int16_t",
        Element::I8 => "int8_t",
        Element::U8 => "uint8_t",
    }
}

fn signed_type(element: Element) -> &'static str {
    if element == Element::I64 { "int64_t" } else { "int32_t" }
}
