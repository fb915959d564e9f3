//! Loops over flat slices and vectors of rows. Their subscripts may leave the arrays, and then panic.

use fastrand::Rng;

use super::{expression, pick};

const SUPPORT: &str = include_str!("../../../../tests/fuzz/driver.rs");

pub fn kernel(rng: &mut Rng) -> String {
    let nests: String = (0..rng.u32(1..3)).map(|_| nest(rng)).collect();
    match rng.u32(..6) {
        0 => format!("for _ in 0..3 {{\n{nests}std::mem::swap(a, b);\n}}\n"),
        _ => nests,
    }
}

pub fn file(kernels: &[String]) -> String {
    let head = "(n: usize, a: &mut Rows, b: &mut Rows, x: &mut [f64], y: &[f64]) -> f64";
    let function = |(index, body)| format!("fn kernel{index}{head} {{\nlet mut s = 0.0;\n{body}s\n}}\n");
    let names: Vec<_> = (0..kernels.len()).map(|index| format!("kernel{index}")).collect();
    let functions: String = kernels.iter().enumerate().map(function).collect();
    format!("#![allow(unused)]\n{SUPPORT}{functions}const KERNELS: &[Kernel] = &[{}];\n", names.join(", "))
}

fn nest(rng: &mut Rng) -> String {
    let mut counters = vec!["i", "j"];
    counters.extend((rng.u32(..3) == 0).then_some("k"));
    if rng.bool() {
        rng.shuffle(&mut counters);
    }
    let mut text = String::new();
    for (depth, counter) in counters.iter().enumerate() {
        let whole = [
            "1..n + 1",
            "1..n + 1",
            "1..=n",
            "(1..n + 1).rev()",
            "1..a.len().max(2) - 1",
            "(1..n + 1).step_by(2)",
        ];
        let range = match depth > 0 && rng.u32(..5) == 0 {
            true => pick(rng, &["1..@", "1..=@", "@ + 1..n + 1"]).replace('@', counters[depth - 1]),
            false => pick(rng, &whole).to_owned(),
        };
        text += &format!("for {counter} in {range} {{\n");
    }
    for _ in 0..rng.u32(1..3) {
        let mut value =
            || format!("0.25 * ({})", expression(rng, |rng| cell(rng, &counters, &["a", "b", "x", "y"])));
        let values = [value(), value()];
        let (target, test) = (cell(rng, &counters, &["a", "a", "b", "x"]), cell(rng, &counters, &["a", "y"]));
        text += &match rng.u32(..8) {
            0 => format!("{target} = if {test} > 0.5 {{ {} }} else {{ {} }};\n", values[0], values[1]),
            1 => format!("if {test} > 0.5 {{ {target} = {}; }}\n", values[0]),
            2 => format!("let t = {};\n{target} = t;\ns += t * t;\n", values[0]),
            3 if counters.len() == 2 => {
                format!("{target} = a[i].iter().zip(y.iter()).map(|(p, q)| p * q).sum::<f64>() / 200.0;\n")
            }
            4..=5 => format!("{target} += {} / 100.0;\n", values[0]),
            _ => format!("{target} = {};\n", values[0]),
        };
    }
    text + &"}\n".repeat(counters.len())
}

fn cell(rng: &mut Rng, counters: &[&str], arrays: &[&str]) -> String {
    let usual = if rng.u32(..3) == 0 { [pick(rng, counters), pick(rng, counters)] } else { ["i", "j"] };
    let [row, column] = usual.map(|counter| format!("{counter}{}", pick(rng, &["", "", "", " - 1", " + 1"])));
    match pick(rng, arrays) {
        flat @ ("x" | "y") => format!("{flat}[({row}) * (n + 2) + {column}]"),
        rows => format!("{rows}[{row}][{column}]"),
    }
}
