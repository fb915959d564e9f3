// Trap: an index is out of range in the middle of a nest. The message and the memory stay the same.
// expect: new
// expect: original
#[path = "../support/bench.rs"]
mod bench;

#[inline(never)]
fn product(n: usize, c: &mut [f64], a: &[f64], b: &[f64]) {
    for i in 0..n {
        for j in 0..n {
            for k in 0..n {
                c[i * n + j] += a[i * n + k] * b[k * n + j];
            }
        }
    }
}

/// With `first` 0 the row above wraps, and with `divisor` 0 the division panics.
#[inline(never)]
fn column_quotients(n: usize, first: usize, divisor: i32, grid: &mut [i32]) {
    for j in 0..n {
        for i in first..n {
            grid[i * n + j] += 1;
            grid[i * n + j] += grid[i.wrapping_sub(1).wrapping_mul(n).wrapping_add(j)] / divisor;
        }
    }
}

fn main() {
    let n = bench::size(43, 43);
    for (c_missing, a_missing, b_missing) in [(0, 0, 0), (1, 0, 0), (0, 900, 0), (0, 0, 1), (0, n * n, 0)] {
        let mut c = bench::random(n * n - c_missing, 1);
        let (a, b) = (bench::random(n * n - a_missing, 2), bench::random(n * n - b_missing, 3));
        bench::catching(|| product(n, &mut c, &a, &b));
        bench::digest("c", &c);
    }
    for (first, divisor, missing) in [(1, 3, 0), (0, 3, 0), (1, 0, 0), (1, 3, 20)] {
        let mut grid: Vec<i32> = bench::random(n * n - missing, 4).iter().map(|x| (x * 1e4) as i32).collect();
        bench::catching(|| column_quotients(n, first, divisor, &mut grid));
        bench::digest("grid", &grid);
    }
}
