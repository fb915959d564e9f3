// Trap: the rows of a Vec<Vec<f64>> differ in length. Indexing then panics, and zip stops early.
// expect: new
// expect: original
#[path = "../support/bench.rs"]
mod bench;

#[inline(never)]
fn indexed(n: usize, c: &mut [Vec<f64>], a: &[Vec<f64>], b: &[Vec<f64>]) {
    for i in 0..n {
        for j in 0..n {
            for k in 0..n {
                c[i][j] += a[i][k] * b[k][j];
            }
        }
    }
}

#[inline(never)]
fn zipped(c: &mut [Vec<f64>], a: &[Vec<f64>], b: &[Vec<f64>]) {
    for (c_row, a_row) in c.iter_mut().zip(a) {
        for (factor, b_row) in a_row.iter().zip(b) {
            for (c, b) in c_row.iter_mut().zip(b_row) {
                *c += factor * b;
            }
        }
    }
}

fn main() {
    let n = bench::size(37, 37);
    for (row, length) in [(0, n), (20, n - 1), (n - 1, 0), (0, 5), (9, 2 * n)] {
        for ragged in 0..3 {
            let [mut c, a, b] = [0, 1, 2].map(|operand| {
                let length = |i| if operand == ragged && i == row { length } else { n };
                (0..n).map(|i| bench::random(length(i), 100 * operand + i)).collect::<Vec<_>>()
            });
            bench::catching(|| indexed(n, &mut c, &a, &b));
            bench::digest("indexed", &c.concat());
            zipped(&mut c, &a, &b);
            bench::digest("zipped", &c.concat());
        }
    }
}
