// Each way of a test reads the length of the next row. A short row must panic at the same cell.
// expect: new, expect: original
use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[inline(never)]
fn common(first: &[u8], second: &[u8], table: &mut Vec<Vec<u32>>) {
    for (i, a) in first.iter().enumerate() {
        for (j, b) in second.iter().enumerate() {
            table[i + 1][j + 1] = if a == b { table[i][j] + 1 } else { table[i][j + 1].max(table[i + 1][j]) };
        }
    }
}

fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    let n = black_box(150);
    let text = |step: usize| (0..n).map(|i| (i * step % 11 % 4) as u8).collect::<Vec<_>>();
    for (rows, short) in [(n + 1, None), (n + 1, Some(n)), (n + 1, Some(0)), (n + 1, Some(70)), (n, None)] {
        let mut table = vec![vec![0; n + 1]; rows];
        short.into_iter().for_each(|row: usize| table[row].truncate(n / 2));
        let ended = catch_unwind(AssertUnwindSafe(|| common(&text(3), &text(7), &mut table))).is_ok();
        let digest = table.concat().iter().fold(0u64, |sum, &cell| sum.wrapping_mul(31).wrapping_add(cell.into()));
        println!("{ended} {digest}");
    }
}
