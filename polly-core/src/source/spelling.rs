//! Turns the names that compilers make back into those that the source has.

use super::Language;

/// A function's name, once demangled, without types, hashes and the suffixes of its copies.
pub fn function(name: &str) -> String {
    if name == "_QQmain" {
        return "the main program".to_owned();
    }
    // flang writes the source's names in lower case, each after a capital.
    if name.starts_with("_Q") {
        return before_suffix(name)
            .rsplit(|c: char| c.is_ascii_uppercase())
            .next()
            .unwrap_or(name)
            .to_owned();
    }
    if let Some(path) = without_rust_hash(name) {
        return rust_method(&path).unwrap_or(path);
    }
    if let Some(method) = rust_method(name) {
        return method;
    }
    // Operators have brackets of their own.
    if name.contains("operator") {
        return name.split(" (.").next().unwrap_or(name).to_owned();
    }
    let bare = outside_brackets(name);
    let last_word = bare.split(' ').rfind(|word| !["const", "&", "&&", ""].contains(word));
    before_suffix(last_word.unwrap_or(name).trim_matches(':')).to_owned()
}

/// A global variable's name, once demangled. None for a constant that the compiler made.
pub fn global(name: &str, language: Language) -> Option<String> {
    if ["_QQ", ".", "__const", "anon.", "alloc_", "switch.table", "constinit"]
        .iter()
        .any(|start| name.starts_with(start))
    {
        return None;
    }
    if language == Language::Fortran
        && let Some(block) = name.strip_suffix('_').filter(|_| !name.starts_with("_Q"))
    {
        return Some(if name == "__BLNK__" { "//".to_owned() } else { format!("/{block}/") });
    }
    // The demangler shows a suffix of LLVM's in brackets.
    let name = name.split(" (.").next()?;
    // C names a static local `function.name`, and LLVM numbers what it splits off.
    let own =
        name.rsplit('.').find(|part| !part.starts_with(|c: char| c.is_ascii_digit()) && *part != "llvm");
    let own = function(own.filter(|_| language == Language::C).unwrap_or(name));
    own.rsplit("::").next().map(str::to_owned)
}

/// As in `solve.omp_outlined` and `solve.llvm.123`.
fn before_suffix(name: &str) -> &str {
    name.split('.').find(|part| !part.is_empty()).unwrap_or(name)
}

/// `<Grid<f64> as Step>::run` is `Grid::run`.
fn rust_method(name: &str) -> Option<String> {
    let owner = name.strip_prefix('<')?.split(['<', '>', ' ']).next()?.rsplit("::").next()?;
    Some(format!("{owner}{}", outside_brackets(name).trim_end_matches("::")))
}

fn outside_brackets(name: &str) -> String {
    let mut depth = 0;
    let is_outside = |&c: &char| {
        depth += i32::from("<(".contains(c));
        let is_outside = depth == 0;
        depth -= i32::from(">)".contains(c));
        is_outside
    };
    name.chars().filter(is_outside).collect()
}

/// rustc's older scheme passes for C++'s, which leaves its escapes and its hash in the name.
fn without_rust_hash(name: &str) -> Option<String> {
    const ESCAPES: [(&str, &str); 13] = [
        ("_$", "$"),
        ("$LT$", "<"),
        ("$GT$", ">"),
        ("$LP$", "("),
        ("$RP$", ")"),
        ("$RF$", "&"),
        ("$C$", ","),
        ("$u20$", " "),
        ("$u5b$", "["),
        ("$u5d$", "]"),
        ("$u7b$$u7b$", "{"),
        ("$u7d$$u7d$", "}"),
        ("..", "::"),
    ];
    let (path, hash) = name.split(' ').next()?.rsplit_once("::h")?;
    let is_hash = hash.len() == 16 && hash.chars().all(|c| c.is_ascii_hexdigit());
    is_hash.then(|| ESCAPES.iter().fold(path.to_owned(), |path, (escape, text)| path.replace(escape, text)))
}

#[test]
fn names_lose_their_types_and_mangling() {
    for (demangled, expected) in [
        ("weight", "weight"),
        ("solve.omp_outlined.3", "solve"),
        ("solve(int) (.omp_outlined)", "solve"),
        ("void std::vector<double, A<double>>::insert<int*>(int*, void (*)(int))", "std::vector::insert"),
        ("(anonymous namespace)::Grid::at(int, int) const", "Grid::at"),
        ("operator<(A const&, A const&)", "operator<(A const&, A const&)"),
        ("<app::Grid<f64> as app::Step>::run", "Grid::run"),
        ("_QMacousticsPleap_frog", "leap_frog"),
        ("_QMacousticsPleap_frog..omp_par", "leap_frog"),
        ("grid::step::_$u7b$$u7b$closure$u7d$$u7d$::h0123456789abcdef", "grid::step::{closure}"),
    ] {
        assert_eq!(function(demangled), expected);
    }
}

#[test]
fn globals_lose_their_scopes() {
    for (demangled, language, expected) in [
        ("solve.table.2", Language::C, Some("table")),
        ("solve(int)::table", Language::C, Some("table")),
        ("_QMorchardEdrift", Language::Fortran, Some("drift")),
        ("ue (.body)", Language::C, Some("ue")),
        ("soil_", Language::Fortran, Some("/soil/")),
        ("_QQro.3xr8.0", Language::Fortran, None),
    ] {
        assert_eq!(global(demangled, language).as_deref(), expected);
    }
}
