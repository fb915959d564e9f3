//! Near twins of the file tests. Each of those shows one rewrite or strategy, and a small change often breaks
//! just one of its conditions.

use std::path::Path;
use std::sync::LazyLock;

use crate::generate::{MACHINES, OPTIONS};

static CASES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let folders = ["simplify", "schedule", "lower"]
        .map(|own| Path::new(env!("CARGO_MANIFEST_DIR")).join("filetests").join(own));
    let mut paths: Vec<_> =
        folders.iter().flat_map(|own| own.read_dir().unwrap()).map(|own| own.unwrap().path()).collect();
    paths.sort();
    let source = |path| std::fs::read_to_string(path).unwrap().split("\n--- ").next().unwrap().to_owned();
    paths.iter().map(source).filter(|text| !text.contains("offset(") && !text.contains("dynamic(")).collect()
});

const DECLARATIONS: [&str; 13] = [
    "//", "format", "machine", "options", "fuse", "flags", "input", "param", "array", "scalar", "result",
    "counter", "fact",
];
/// So long that a changed subscript stays in its row.
const ROW: &str = "[200]";

/// It may not parse.
pub fn nest(choices: &[u8]) -> String {
    let mut choices = choices.chunks(2).map(|pair| usize::from(u16::from_le_bytes([pair[0], pair[1]])));
    let mut below = |count: usize| choices.next().unwrap_or(0) % count;
    let case = &CASES[below(CASES.len())];
    let (head, body): (Vec<_>, Vec<_>) =
        case.lines().partition(|line| DECLARATIONS.iter().any(|word| line.starts_with(word)));
    let mut head: Vec<_> = head.into_iter().map(with_long_rows).collect();
    if !case.contains("\nmachine") {
        head.push(format!("machine {}", MACHINES[below(MACHINES.len())]));
    }
    let mut options: Vec<_> = OPTIONS.into_iter().filter(|_| below(14) == 0).collect();
    options.extend((below(3) > 0).then_some("-polly-process-unprofitable"));
    head.extend(options.iter().map(|option| format!("options \"{option}\"")));

    let mut body = body.join("\n");
    // A scalar must be assigned before it is read, which another range might not do.
    let ranges_may_change = !case.contains("\nscalar");
    for _ in 0..=below(3) {
        body = changed(&body, ranges_may_change, &mut below);
    }
    format!("{}\n{body}\n", head.join("\n"))
}

fn with_long_rows(line: &str) -> String {
    let Some((start, end)) = line.find("][").zip(line.rfind(']')).filter(|_| line.starts_with("array"))
    else {
        return line.to_owned();
    };
    format!("{}{}{}", &line[..=start], ROW.repeat(line.matches("][").count()), &line[end + 1..])
}

/// Moves a subscript or a bound by one, or puts the name of another array or another subscript in its place.
fn changed(body: &str, ranges_may_change: bool, below: &mut impl FnMut(usize) -> usize) -> String {
    let is_in_name = |own: char| own.is_alphanumeric() || own == '_';
    let opens = body.match_indices('[').map(|(at, _)| at);
    let names: Vec<_> = opens
        .clone()
        .map(|at| body[..at].trim_end_matches(is_in_name).len()..at)
        .filter(|own| !own.is_empty())
        .collect();
    let subscripts: Vec<_> =
        opens.filter_map(|at| Some(at + 1..at + 1 + body[at + 1..].find(['[', ']', ';'])?)).collect();
    let bounds: Vec<_> = body.match_indices("..").map(|(at, _)| at).filter(|_| ranges_may_change).collect();
    let mut text = body.to_owned();
    let step = ["1", "-1"][below(2)];
    match below(6) {
        0 if !bounds.is_empty() => text.insert_str(bounds[below(bounds.len())], &format!(" + {step}")),
        1 if !bounds.is_empty() => text.insert_str(bounds[below(bounds.len())] + 2, &format!("{step} + ")),
        _ if names.is_empty() => {}
        2 => text.replace_range(names[below(names.len())].clone(), &body[names[below(names.len())].clone()]),
        3 => text.replace_range(
            subscripts[below(subscripts.len())].clone(),
            &body[subscripts[below(subscripts.len())].clone()],
        ),
        _ => text.insert_str(subscripts[below(subscripts.len())].start, &format!("{step} + ")),
    }
    text
}
