//! The text form, on each construct, on mistakes and on damage.

use proptest::prelude::*;

use super::*;
use crate::math::{Poly, Var};
use crate::model::ArrayId;

/// In the writer's own spelling.
const EVERYTHING: &str = r#"format 1
machine "znver4", 512; registers(16), fma(0), heap(0), caches(1024, 2048, 4096)
options "-polly-parallel", "-polly-context=[p_0] -> { : p_0 > 3 }"
fuse
flags fast
input x1: f32
input x2: i32
param n: i32 = x2
param m
param A, T, B: ptr
param p1 = load(T, 8*m + 16, 8); name("grid->\"rows\"")
param gap = distance(A, B)
param top: i32 = greatest(rows(table(B, 0, 4), 0, n - 1))
param half = formula(floor(sum(min(n, m), product(n, max(m, 1))), 2))
counter j; exits
counter i, j'2
array A: f64[*][m]; footprint(8*n*m)
array R: f32[*]; rows(table(T, 0, 24))
array bytes: i32; at(B), strides(m, 1), local
array B: i64[*]
array w: f64[*]; private
scalar s: f64
errno
result s
fact 0 < n and n <= m + 2
assume size: n - 1 >= 0
assume path: holds(x2 != 7)
assume path: load(p1)
assume overlap: apart(span(A, 0, 8*n*m), span(errno, 0, 4))
assume rows: uniform(rows(table(T, 8, 24), 0, n - 1), 4*m, -8)
assume rows: rows_apart(written(span(rows(table(T, 0, 24), 0, n), 0, 4*m)), read(span(B, 0, 8)))
s = bits(9221120237041090560; f64)
for i in 0..n {
  for j in i + 1..m {
    when nonzero(j - 2*i) {
      let e1 = fpext(R[i][j + 1] * x1; f64)
      A[i][j] = fdiv(e1, -0.0; flags(0)) - (call.f0(e1, -2:i32; range) - llvm.floor(s))
    }
    if j <= 2*i {
      bytes[i][j; align(1)] = select(fcmp.uno(A[i][j], 1e-6), index(m + i; i32), -1)
    }
  }
  for j'2 {
    if 0 <= j'2 and j'2 < n {
      w[i][j'2] = A[?][j'2; offset(8*m*$3 + 8*j'2), dynamic($3, smax(index(i - 1), 0), i - 1, 0 < i)]
      s = checked_sqrt.f1(sitofp(B[?; i8, offset(j'2)]; f64) * uitofp(B[n]; f64)) / complex.f2(s, s, s, 1.0; part(1))
    }
  }
}
"#;

fn parse(body: &str) -> Result<Dump, TextError> {
    format!("format 1\nparam n\narray A, B: f64[n][n]\n{body}").parse()
}

#[test]
fn each_construct_is_written_as_it_was_read() {
    assert_eq!(EVERYTHING.parse::<Dump>().unwrap().to_string(), EVERYTHING);
}

#[test]
fn the_way_a_file_is_saved_does_not_matter() {
    let saved =
        format!("\u{feff}// A note.\r\n\r\n{}", EVERYTHING.replace('\n', " \r\n").replace("  ", "\t"));
    assert_eq!(saved.parse::<Dump>().unwrap().to_string(), EVERYTHING);
}

#[test]
fn only_written_arrays_get_subscripts() {
    let model = parse("for i in 0..n { A[i][2] = B[i][2] }").unwrap().model;
    let [target, read] = model.stmts[0].accesses(&model.exprs)[..] else { panic!("one read") };
    let offset = Poly::from(Var::Param(0)) * Var::Counter(0) * 8 + 16;
    assert_eq!((&target.offset, &read.offset), (&offset, &offset));
    assert_eq!((target.subscripts.len(), read.subscripts.len()), (2, 0));
    assert!(model.array(ArrayId(1)).strides.is_empty());
}

#[test]
fn a_long_shared_expression_stays_short() {
    let squares: String = (1..3000).map(|next| format!("let e{next} = e{0} * e{0}\n", next - 1)).collect();
    let text = parse(&format!("let e0 = B[0][0]\n{squares}A[0][0] = e2999")).unwrap().to_string();
    assert_eq!(text.parse::<Dump>().unwrap().to_string(), text);
    assert!(text.len() < 100_000);
}

#[test]
fn a_dump_cannot_ask_for_files() {
    let dump =
        parse(r#"options "-polly-export", "-polly-import", "-polly-dot", "-polly-dump-nests""#).unwrap();
    let options = dump.parsed_options().unwrap();
    assert!(!(options.export || options.import || options.print.dot || options.dump));
}

#[test]
fn errors_name_the_line_and_the_cause() {
    for (body, line, cause) in [
        ("A[0][0] = C[0]", 4, "`C` is not declared"),
        ("\nA[0] = 1", 5, "takes 2 subscripts, not 1"),
        ("A[0][0] = 1 +", 4, "found the end of the line"),
        ("for i in 0..n {\n\nA[i][i] = 0", 4, "not closed"),
        ("}", 4, "closes no block"),
        ("for i in 0..n*n { }", 4, "affine"),
        ("for i in 0..n { A[i][0] = i }", 4, "type f64, found i64"),
        ("for i in 0..n { let e = B[i][0] }\nA[0][0] = e", 5, "`i` is used outside its loop"),
        ("for i in 0..n, i in 0..n { }", 4, "already in use"),
        ("A[0][0] = fmuladd(B[0][0], 1)", 4, "takes 3 operands"),
        ("A[0][0] = sitofp(n)", 4, "needs a type"),
        ("A[0][0] = cube(n)", 4, "no operation"),
        ("A[?][0] = 0", 4, "needs an offset"),
        ("A[4611686018427387904][0] = 0", 4, "too large"),
        ("A[0][0] = 1 # one", 4, "unexpected character '#'"),
        ("param n", 4, "declared twice"),
        ("param p = formula(q)\nparam q = formula(p)", 5, "defined by itself"),
        ("assume luck: n > 0", 4, "expected a purpose"),
        ("options \"-polly-tilling\"", 4, "unknown option"),
        ("machine znver4", 4, "expected a CPU"),
        (&format!("A[0][0] = {}", "(".repeat(100_000)), 4, "too deep"),
    ] {
        let error = parse(body).unwrap_err();
        assert!(error.line == line && error.reason.contains(cause), "{body:.60}: {error}");
    }
    for (text, cause) in
        [("", "must start with"), ("param n", "must start with"), ("format 2", "only format 1")]
    {
        assert!(text.parse::<Dump>().unwrap_err().reason.contains(cause), "{text}");
    }
}

proptest! {
    #[test]
    fn a_damaged_text_is_read_or_blamed(at: prop::sample::Index, cut in 0..8usize, patch in "[-\\[\\]{}():,;*<=\"\\\\?$ijnA0-9 é\n]{0,3}") {
        let (mut text, start) = (EVERYTHING.to_owned(), at.index(EVERYTHING.len() - cut));
        text.replace_range(start..start + cut, &patch);
        match text.parse::<Dump>() {
            Ok(dump) => prop_assert!(dump.to_string().parse::<Dump>().is_ok(), "{dump}"),
            Err(error) => prop_assert!((1..=text.lines().count()).contains(&error.line)),
        }
    }
}
