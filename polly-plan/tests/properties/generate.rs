//! Random nests in the text form, spelled as the front end spells them.
//!
//! Each shape that a rewrite looks for is a production with random statements mixed in, so that it is
//! nearly right more often than right.

/// Makes each choice from the next byte. Once they run out, it takes the simplest.
pub struct Generator<'a> {
    choices: std::slice::Iter<'a, u8>,
    ty: &'static str,
    text: String,
    scalars: usize,
    counters: usize,
    stmts_left: usize,
    scope: Scope,
    /// Drawn again and again, so that statements meet.
    cells: Vec<String>,
    has_calls: bool,
}

/// What statements may use at this point.
#[derive(Clone, Default)]
struct Scope {
    counters: Vec<String>,
    temporaries: Vec<String>,
    variables: Vec<String>,
    conditions: Vec<String>,
    /// Under a condition that may change from one statement to the next, no scalar can be born.
    is_unsteady: bool,
}

pub const MACHINES: [&str; 4] =
    [r#""x86-64-v3", 256"#, r#""znver4", 512"#, r#""x86-64", 128"#, r#""x86-64", 0"#];
pub const OPTIONS: [&str; 9] = [
    "-polly-enable-mse",
    "-polly-run-dce",
    "-polly-parallel\", \"-polly-parallel-force",
    "-polly-loopfusion-greedy",
    "-polly-default-tile-size=3",
    "-polly-2nd-level-tiling",
    "-polly-register-tiling=false",
    "-polly-vectorizer=none",
    "-polly-tiling=false",
];

pub fn nest(choices: &[u8]) -> String {
    let (text, scope, cells) = Default::default();
    let mut generator = Generator {
        choices: choices.iter(),
        ty: "i64",
        text,
        scalars: 0,
        counters: 0,
        stmts_left: 9,
        scope,
        cells,
        has_calls: false,
    };
    generator.whole()
}

impl Generator<'_> {
    fn below(&mut self, count: usize) -> usize {
        self.choices.next().map_or(0, |&byte| usize::from(byte) % count)
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    fn pick<T: Clone>(&mut self, among: &[T]) -> T {
        among[self.below(among.len())].clone()
    }

    fn line(&mut self, line: String) {
        self.text += &format!("{line}\n");
    }

    fn is_float(&self) -> bool {
        self.ty.starts_with('f')
    }

    fn whole(&mut self) -> String {
        self.ty = self.pick(&["i64", "f64", "i32", "f32"]);
        let mut head = format!("format 1\nmachine {}\n", self.pick(&MACHINES));
        let mut options: Vec<_> = OPTIONS.into_iter().filter(|_| self.one_in(9)).collect();
        options.extend((!self.one_in(3)).then_some("-polly-process-unprofitable"));
        head += &options.iter().map(|option| format!("options \"{option}\"\n")).collect::<String>();
        head += if self.is_float() && self.one_in(3) { "flags fast\n" } else { "" };
        self.has_calls = self.is_float() && self.one_in(4);
        let (ty, row, local) = (self.ty, self.pick(&["96", "row"]), self.pick(&["", "; local"]));
        head += &format!("param n, m\nparam row = formula(6*n + 6*m + 40)\ninput alpha: {ty}\n");
        head += &format!("array A, B, C: {ty}[*][{row}]\narray x, y: {ty}[*]\narray w: {ty}[*]{local}\n");
        head += if self.one_in(4) { "" } else { "fact n > 0 and m > 0\n" };

        let result = self.one_in(5).then(|| self.variable("1".to_owned()));
        for _ in 0..=self.below(2) {
            self.repeat(|generator| generator.items(3));
        }
        self.text += &result.as_ref().map_or(String::new(), |variable| format!("total = {variable}\n"));
        let scalars: String = (0..self.scalars).map(|index| format!(", s{index}")).collect();
        let result = if result.is_some() { "result total\n" } else { "" };
        format!("{head}scalar total{scalars}: {ty}\n{result}{}", self.text)
    }

    fn block(&mut self, head: String, body: impl FnOnce(&mut Self)) {
        let outer = self.scope.clone();
        self.line(format!("{head} {{"));
        body(self);
        self.line("}".to_owned());
        self.scope = outer;
    }

    fn new_counter(&mut self) -> String {
        self.counters += 1;
        format!("i{}", self.counters)
    }

    fn range(&mut self) -> (String, String) {
        let outer = self.counter().unwrap_or("1".to_owned());
        let (start, end) = self.pick(&[
            ("0", "n"),
            ("0", "m"),
            ("0", "n"),
            ("0", "n"),
            ("1", "n - 1"),
            ("0", "@"),
            ("0", "@ + 1"),
            ("@ + 1", "n"),
            ("0", "n - @"),
            ("0", "3"),
        ]);
        (start.replace('@', &outer), end.replace('@', &outer))
    }

    fn repeat(&mut self, body: impl FnOnce(&mut Self)) {
        let (counter, range) = (self.new_counter(), self.range());
        self.repeat_over(counter, range, body);
    }

    fn repeat_over(&mut self, counter: String, (start, end): (String, String), body: impl FnOnce(&mut Self)) {
        self.block(format!("for {counter} in {start}..{end}"), |generator| {
            generator.scope.counters.push(counter);
            body(generator);
        });
    }

    /// Mostly the inner ones.
    fn counter(&mut self) -> Option<String> {
        let back = self.pick(&[0, 1, 0, 2, 1, 3]);
        let counters = &self.scope.counters;
        counters.iter().rev().cycle().nth(back).cloned()
    }

    fn subscript(&mut self) -> String {
        let Some(counter) = self.counter() else { return self.pick(&["0", "1", "-1", "n"]).to_owned() };
        let other = self.counter().expect("there is one");
        match self.below(24) {
            0..=14 => counter,
            15 | 16 => format!("{counter} - 1"),
            17 | 18 => format!("{counter} + 1"),
            19 => format!("{counter} + {other}"),
            20 => format!("n - 1 - {counter}"),
            21 => format!("2*{counter}"),
            _ => self.pick(&["0", "-1"]).to_owned(),
        }
    }

    fn cell(&mut self) -> String {
        let is_open = |cell: &&String| {
            let mut words = cell.split(|own: char| !own.is_alphanumeric());
            words.all(|word| {
                !word.starts_with('i') || word == "index" || self.scope.counters.iter().any(|own| own == word)
            })
        };
        let known: Vec<_> = self.cells.iter().filter(is_open).cloned().collect();
        if !known.is_empty() && self.one_in(3) {
            return self.pick(&known);
        }
        let (array, last) = (self.pick(&["A", "B", "x", "C", "A", "y", "B", "w"]), self.subscript());
        let cell = match array {
            "A" | "B" | "C" => format!("{array}[{}][{last}]", self.subscript()),
            _ if self.one_in(12) => self.irregular_cell(array, &last),
            _ => format!("{array}[{last}]"),
        };
        self.cells.push(cell.clone());
        cell
    }

    /// Clamped at a border, or scattered.
    fn irregular_cell(&mut self, array: &str, at: &str) -> String {
        let number = self.choices.len();
        match self.below(2) {
            0 => format!(
                "{array}[${number}; dynamic(${number}, smax(index({at} - 1), 0), {at} - 1, {at} >= 1)]"
            ),
            _ => format!("{array}[and(index(5*({at})), 3)]"),
        }
    }

    fn operand(&mut self) -> String {
        let Scope { temporaries, variables, .. } = self.scope.clone();
        match self.below(8) {
            1 | 2 if !temporaries.is_empty() => self.pick(&temporaries),
            3 | 4 if !variables.is_empty() => self.pick(&variables),
            5 if self.one_in(2) => "alpha".to_owned(),
            6 if !self.scope.is_unsteady => {
                let cell = self.cell();
                self.temporary(cell)
            }
            _ => self.cell(),
        }
    }

    fn value(&mut self) -> String {
        let first = self.operand();
        match self.below(10) {
            0 | 1 => first,
            2..=4 => format!("{first} + {}", self.operand()),
            5 | 6 => format!("{first} * {}", self.operand()),
            7 => format!("{first} - {} * {}", self.operand(), self.operand()),
            _ if self.has_calls => {
                let call = self.pick(&["checked_sqrt(@)", "call.f(@; domain)", "call.g(@; either)"]);
                call.replace('@', &first)
            }
            8 if self.is_float() => format!("{first} / {}", self.operand()),
            _ if self.is_float() => format!("fmuladd({first}, {}, {})", self.operand(), self.operand()),
            8 => format!("udiv({first}, or({}, 1))", self.operand()),
            _ => format!("xor({first}, index({}; {}))", self.subscript(), self.ty),
        }
    }

    fn assign(&mut self, target: &str, value: String) {
        self.stmts_left = self.stmts_left.saturating_sub(1);
        self.line(format!("{target} = {value}"));
    }

    fn new_scalar(&mut self, value: String) -> String {
        self.scalars += 1;
        self.line(format!("s{} = {value}", self.scalars - 1));
        format!("s{}", self.scalars - 1)
    }

    fn temporary(&mut self, value: String) -> String {
        let name = self.new_scalar(value);
        self.scope.temporaries.push(name.clone());
        name
    }

    fn variable(&mut self, start: String) -> String {
        let name = self.new_scalar(start);
        self.scope.variables.push(name.clone());
        name
    }

    fn items(&mut self, most: usize) {
        (0..=self.below(most)).for_each(|_| self.item());
    }

    /// Often nothing.
    fn noise(&mut self) {
        if self.one_in(4) {
            self.item();
        }
    }

    fn item(&mut self) {
        let can_nest = self.scope.counters.len() < 3 && self.stmts_left > 0;
        let can_declare = !self.scope.is_unsteady;
        match self.below(20) {
            1..=5 if can_nest => self.repeat(|generator| generator.items(2)),
            6 if self.stmts_left > 0 => self.under_condition(|generator| generator.items(2)),
            7 | 8 if can_nest && can_declare => self.carried_value(),
            9 | 10 if can_nest && can_declare => self.accumulator(),
            11 if can_nest && can_declare => self.accumulator_in_memory(),
            12 if can_nest => self.work_array(),
            13 if can_declare => self.forwarded_store(),
            14 if !self.scope.variables.is_empty() => {
                let (variable, value) = (self.pick(&self.scope.variables.clone()), self.value());
                self.assign(&variable, value);
            }
            15..=17 => {
                let (cell, term) = (self.cell(), self.value());
                self.assign(&cell, format!("{cell} + ({term})"));
            }
            _ => {
                let (cell, value) = (self.cell(), self.value());
                self.assign(&cell, value);
            }
        }
    }

    fn under_condition(&mut self, body: impl FnOnce(&mut Self)) {
        let (first, second) = (self.subscript(), self.subscript());
        let head = match self.below(7) {
            0 => format!("if {first} <= {second}"),
            1 => format!("if {first} == {second}"),
            2 => format!("when nonzero({first} - ({second}))"),
            3 if !self.scope.conditions.is_empty() => self.pick(&self.scope.conditions.clone()),
            4 | 5 if !self.scope.is_unsteady => {
                let cell = self.cell();
                format!("when {} > 0", self.temporary(cell))
            }
            _ => format!("when {} > 0 ", self.cell()),
        };
        self.scope.conditions.push(head.clone());
        // The blank marks a condition that reads memory anew for each statement.
        let is_unsteady = head.ends_with(' ');
        self.block(head, |generator| {
            generator.scope.is_unsteady |= is_unsteady;
            body(generator);
        });
    }

    fn perhaps_under_condition(&mut self, body: impl FnOnce(&mut Self)) {
        if self.one_in(5) { self.under_condition(body) } else { body(self) }
    }

    /// `p = A[-1]; for i { ...; p = A[i] }`, or with a start that was stored.
    fn carried_value(&mut self) {
        let (counter, range) = (self.new_counter(), self.range());
        let array = if self.one_in(2) { "x".to_owned() } else { format!("A[{}]", self.subscript()) };
        let (before, cell) = (format!("{array}[{} - 1]", range.0), format!("{array}[{counter}]"));
        self.cells.extend([before.clone(), cell.clone(), format!("{array}[{counter} - 1]")]);
        let is_stored = self.one_in(3);
        let start = if is_stored { "alpha".to_owned() } else { before.clone() };
        let rest = |generator: &mut Self| {
            let carried = generator.new_scalar(start);
            generator.noise();
            generator.repeat_over(counter, range, |generator| {
                generator.noise();
                generator.perhaps_under_condition(|generator| {
                    let (target, other) = (generator.cell(), generator.operand());
                    generator.assign(&target, format!("{carried} + {other}"));
                });
                generator.perhaps_under_condition(|generator| generator.assign(&carried, cell));
                generator.noise();
            });
            generator.noise();
        };
        if is_stored {
            self.perhaps_under_condition(|generator| generator.assign(&before, "alpha".to_owned()));
        }
        if self.scope.counters.len() < 2 && self.one_in(3) { self.repeat(rest) } else { rest(self) }
    }

    /// `s = 0; for k { s += ... }; C[i] = f(s)`.
    fn accumulator(&mut self) {
        let (home, other) = (self.cell(), self.operand());
        let sum = self.pick(&["0", &home, &other]).to_owned();
        let sum = self.variable(sum);
        self.noise();
        self.repeat(|generator| {
            let term = generator.value();
            generator
                .perhaps_under_condition(|generator| generator.assign(&sum, format!("{sum} + ({term})")));
            generator.noise();
        });
        self.noise();
        let value = self.pick(&[
            sum.clone(),
            format!("{sum} * alpha"),
            format!("{home} + {sum}"),
            format!("{other} - {sum}"),
        ]);
        self.perhaps_under_condition(|generator| generator.assign(&home, value));
    }

    /// `s = C[i]; for k { C[i] = s + ...; s = C[i] }`.
    fn accumulator_in_memory(&mut self) {
        let home = self.cell();
        let start = self.pick(&[home.as_str(), "0"]).to_owned();
        let sum = self.variable(start);
        self.noise();
        self.repeat(|generator| {
            generator.noise();
            let term = generator.value();
            generator.perhaps_under_condition(|generator| {
                generator.assign(&home, format!("{sum} + ({term})"));
                generator.noise();
                generator.assign(&sum, home.clone());
            });
        });
        self.noise();
    }

    /// `for j { w[j] = ... }; for j { ... = w[j] }`.
    fn work_array(&mut self) {
        let (counter, range) = (self.new_counter(), self.range());
        self.repeat_over(counter.clone(), range.clone(), |generator| {
            let value = generator.value();
            generator.perhaps_under_condition(|generator| generator.assign(&format!("w[{counter}]"), value));
        });
        self.noise();
        let (counter, range) = (self.new_counter(), if self.one_in(4) { self.range() } else { range });
        self.repeat_over(counter.clone(), range, |generator| {
            let (target, other) = (generator.cell(), generator.operand());
            generator.assign(&target, format!("w[{counter}] * {other}"));
        });
    }

    /// `A[i] = t + u`, and the same value again later.
    fn forwarded_store(&mut self) {
        let cells = [self.cell(), self.cell(), self.cell()];
        let [first, second] = [0, 1].map(|index| self.temporary(cells[index].clone()));
        let value = format!("{first} + {second}");
        self.perhaps_under_condition(|generator| generator.assign(&cells[2], value.clone()));
        self.noise();
        self.temporary(value);
        self.item();
    }
}
