// Rows taken with chunks(). The last one is whole in the first run, and short in the second.
// expect: new
// expect: original

#[inline(never)]
fn dot_rows(n: usize, c: &mut [f64], a: &[f64], b: &[f64]) {
    for (out, left) in c.chunks_mut(n).zip(a.chunks(n)) {
        for (cell, right) in out.iter_mut().zip(b.chunks(n)) {
            *cell = left.iter().zip(right).map(|(x, y)| x * y).sum();
        }
    }
}

fn main() {
    let n = std::hint::black_box(29);
    let values = |seed: usize| (0..n * n).map(|i| 1.0 / (1 + (i * seed) % 17) as f64).collect::<Vec<_>>();
    let (a, b) = (values(3), values(5));
    for missing in [0, 4] {
        let (mut c, end) = (values(7), std::hint::black_box(n * n - missing));
        dot_rows(n, &mut c[..end], &a[..end], &b[..end]);
        println!("{:016x}", c.iter().fold(0u64, |hash, cell| hash.rotate_left(7) ^ cell.to_bits()));
    }
}
