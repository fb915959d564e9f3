// Trap: ranges are empty, inclusive, reversed or stepped, and slices of cells overlap.
// expect: new
// expect: original
#[path = "../support/bench.rs"]
mod bench;

use std::cell::Cell;

#[inline(never)]
fn sweep(n: usize, first: usize, last: usize, step: usize, grid: &mut [f64]) {
    for j in (0..n).step_by(step) {
        for i in (first..=last).rev() {
            grid[i * n + j] += 0.5 * grid[(i + 1) * n + j];
        }
    }
}

#[inline(never)]
fn add_transposed(n: usize, stride: usize, to: &[Cell<f64>], from: &[Cell<f64>]) {
    for i in 0..n {
        for j in 0..n {
            to[j * stride + i].set(to[j * stride + i].get() + 0.5 * from[j * n + i].get());
        }
    }
}

fn main() {
    let n = bench::size(41, 41);
    for (first, last) in [(0, n - 2), (7, 7), (8, 7), (n, 0), (0, n - 1)] {
        for step in [1, 3, n + 1, 0] {
            let mut grid = bench::random(n * n, 1);
            bench::catching(|| sweep(n, first, last, step, &mut grid));
            bench::digest("sweep", &grid);
        }
    }
    for offset in [n * n, n * n - 1, n, 1, 0] {
        for stride in [n, n - 1, 0] {
            let mut data = bench::random(2 * n * n, 2);
            let cells = Cell::from_mut(&mut data[..]).as_slice_of_cells();
            add_transposed(n, stride, &cells[offset..], cells);
            bench::digest("cells", &data);
        }
    }
}
