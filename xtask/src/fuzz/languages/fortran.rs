//! Array statements and loops over three square arrays, which are declared in one of several ways.

use fastrand::Rng;

use super::{expression, pick};

const SUPPORT: &str = include_str!("../../../../tests/fuzz/driver.f90");
const ARRAYS: [&str; 3] = ["a", "b", "c"];
/// Each with the driver's routine that calls it.
const DECLARATIONS: [(&str, &str); 5] = [
    ("explicit", "real(8) :: a(n, n), b(n, n), c(n, n)"),
    ("assumed", "real(8) :: a(:, :), b(:, :), c(:, :)"),
    ("assumed", "real(8) :: a(:, :), b(:, :), c(:, :)"),
    ("allocated", "real(8), allocatable :: a(:, :), b(:, :), c(:, :)"),
    ("pointed", "real(8), pointer :: a(:, :), b(:, :), c(:, :)"),
];

pub fn kernel(rng: &mut Rng) -> String {
    let (caller, declaration) = DECLARATIONS[rng.usize(..DECLARATIONS.len())];
    let statements: Vec<_> = (0..rng.u32(1..4)).map(|_| statement(rng)).collect();
    let (open, close) = if rng.u32(..5) == 0 { ("do step = 1, 3", "end do") } else { ("", "") };
    let mut body = format!("{open}\n{}\n{close}", statements.join("\n"));
    if caller == "allocated" && rng.bool() {
        body = in_module(&body);
    }
    format!("! {caller}\ninteger :: n, i, j, k, step\nreal(8) :: s, t\n{declaration}\n{body}")
}

/// Lends the arrays to a module. Each `flush` hides from LLVM what that holds.
fn in_module(body: &str) -> String {
    let moves = |pattern: &str| ARRAYS.map(|array| pattern.replace('@', array)).join("\n");
    let (lent, returned) = (moves("call move_alloc(@, shared_@)"), moves("call move_alloc(shared_@, @)"));
    let names = moves("use shared, only: @ => shared_@");
    format!("{lent}\nflush(6)\nblock\n{names}\n{body}\nend block\nflush(6)\n{returned}")
}

pub fn file(kernels: &[String]) -> String {
    let (mut routines, mut cases) = (String::new(), String::new());
    for (index, body) in kernels.iter().enumerate() {
        let caller = &body.lines().next().expect("it names its caller")[2..];
        routines += &format!("subroutine kernel{index}(n, a, b, c, s)\n{body}\nend subroutine\n");
        cases += &format!("if (chosen() == {index}) call with_{caller}(kernel{index})\n");
    }
    let shared =
        "module shared\nreal(8), allocatable :: shared_a(:, :), shared_b(:, :), shared_c(:, :)\nend module\n";
    format!(
        "{SUPPORT}{shared}module kernels\nuse shared\ncontains\n{routines}end module\nuse driver\nuse kernels\n{cases}end\n"
    )
}

fn statement(rng: &mut Rng) -> String {
    let target = pick(rng, &ARRAYS);
    match rng.u32(..12) {
        0..=2 => format!("{target} = {}", expression(rng, whole)),
        3 => format!("{} = {}", section(rng), expression(rng, section)),
        4 | 5 => {
            let (operand, target): (fn(&mut Rng) -> String, _) =
                if rng.bool() { (section, section(rng)) } else { (whole, target.to_owned()) };
            let mut text =
                format!("where ({} > 0.5d0)\n{target} = {}\n", operand(rng), expression(rng, operand));
            if rng.u32(..3) == 0 {
                text += &format!("elsewhere\n{target} = {}\n", expression(rng, operand));
            }
            text + "end where"
        }
        6 => format!(
            "forall (i = 2:n - 1, j = 2:n - 1) {target}(i, j) = {}",
            expression(rng, |rng| cell(rng, &["i", "j"]))
        ),
        7 => format!("s = s + maxval(abs({}))", expression(rng, whole)),
        _ => nest(rng),
    }
}

fn whole(rng: &mut Rng) -> String {
    let (array, shift, dimension) =
        (pick(rng, &ARRAYS), pick(rng, &["1", "-1", "1", "-1", "2", "n / 2"]), rng.u32(1..=2));
    match rng.u32(..10) {
        0..=3 => format!("cshift({array}, {shift}, {dimension})"),
        4 => format!("eoshift({array}, {shift}, dim={dimension})"),
        5 if rng.bool() => format!("transpose({array})"),
        _ => array.to_owned(),
    }
}

fn section(rng: &mut Rng) -> String {
    let mut range = || pick(rng, &["2:n - 1", "2:n - 1", "2:n - 1", "1:n - 2", "3:n", "n - 1:2:-1"]);
    let ranges = [range(), range()];
    format!("{}({})", pick(rng, &ARRAYS), ranges.join(", "))
}

fn cell(rng: &mut Rng, counters: &[&str]) -> String {
    let usual = if rng.u32(..4) == 0 { [pick(rng, counters), pick(rng, counters)] } else { ["i", "j"] };
    let subscripts = usual.map(|counter| match rng.u32(..16) {
        0 => pick(rng, &["1", "n", "n - 1"]).to_owned(),
        _ => format!("{counter}{}", pick(rng, &["", "", "", " - 1", " + 1"])),
    });
    format!("{}({})", pick(rng, &ARRAYS), subscripts.join(", "))
}

/// Counters stay within `2..n - 1`.
fn nest(rng: &mut Rng) -> String {
    let mut counters = vec!["j", "i"];
    counters.extend((rng.u32(..3) == 0).then_some("k"));
    if rng.bool() {
        rng.shuffle(&mut counters);
    }
    let mut text = String::new();
    for (depth, counter) in counters.iter().enumerate() {
        let outer = if depth == 0 { "n - 1" } else { counters[depth - 1] };
        let range = pick(
            rng,
            &["2, n - 1", "2, n - 1", "2, n - 1", "n - 1, 2, -1", "2, @", "2, @ - 1", "@ + 1, n - 1"],
        );
        text += &format!(
            "do {counter} = {}\n",
            if depth == 0 {
                pick(rng, &["2, n - 1", "2, n - 1", "n - 1, 2, -1"]).to_owned()
            } else {
                range.replace('@', outer)
            }
        );
    }
    for _ in 0..rng.u32(1..3) {
        let (target, value) = (cell(rng, &counters), expression(rng, |rng| cell(rng, &counters)));
        let test = match rng.u32(..12) {
            0..3 => format!("if ({} > 0.5d0) ", cell(rng, &counters)),
            3 => format!("if (i {}) ", pick(rng, &["/= j", "== 2", "== n - 1"])),
            _ => String::new(),
        };
        text += &format!(
            "t = 0.25d0 * ({value})\n{test}{target} = {}\n",
            pick(rng, &["t", "t", "@ + t / n"]).replace('@', &target)
        );
        text += pick(rng, &["", "", "", "s = s + t * t\n", "s = max(s, abs(t))\n"]);
    }
    text + &"end do\n".repeat(counters.len())
}
