// Calls a generated kernel at several sizes, some with an array that is too short, and prints a hash of all
// its memory and the message of any panic.
use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind, set_hook};

type Rows = Vec<Vec<f64>>;
type Kernel = fn(usize, &mut Rows, &mut Rows, &mut [f64], &[f64]) -> f64;

fn cells(count: usize, seed: usize) -> Vec<f64> {
    (0..count).map(|index| ((index + 1000 * seed) as f64 * 0.6180339887).fract()).collect()
}

// LLVM leaves the sign and payload of a NaN open.
fn hash(cells: &[f64]) -> u64 {
    cells.iter().fold(1, |hash, cell| hash.rotate_left(7) ^ if cell.is_nan() { 0 } else { cell.to_bits() })
}

fn main() {
    set_hook(Box::new(|panic| println!("{:?}", panic.payload_as_str())));
    let kernel = KERNELS[std::env::args().nth(1).map_or(0, |number| number.parse().expect("a number"))];
    for (n, short) in [(0, 0), (1, 0), (5, 0), (37, 0), (150, 0), (37, 1), (37, 2), (37, 3), (37, 4)] {
        let rows = |seed: usize| (0..n + 2).map(|row| cells(n + 2, seed + row)).collect::<Rows>();
        let (mut a, mut b, mut x, y) = (rows(0), rows(500), cells((n + 2) * (n + 2), 7), cells((n + 2) * (n + 2), 9));
        match short {
            1 => a[20].truncate(30),
            2 => b.truncate(n),
            3 => x.truncate(n * n),
            4 => a[n].truncate(n),
            _ => {}
        }
        let sum = catch_unwind(AssertUnwindSafe(|| black_box(kernel)(n, &mut a, &mut b, &mut x, &y)));
        println!("{:x?}", [&a.concat(), &b.concat(), &x, &vec![sum.unwrap_or(0.0)]].map(|own| hash(own)));
    }
}
