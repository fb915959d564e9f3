// Rust's casts from floats saturate, and its narrow integers stay narrow.
// expect-gpu: 1
use std::hint::black_box;

#[inline(never)]
fn convert(x: &[f64], out: &mut [[i64; 8]]) {
    let n = x.len();
    for i in 0..n {
        for j in 0..n {
            let value = x[i] * x[j];
            let byte = value as u8;
            out[i * n + j] = [
                byte.into(),
                (value as i16).into(),
                (value as f32 as i32).into(),
                value as i64,
                (value as f32 as u64).cast_signed(),
                byte.saturating_add(x[j] as u8).into(),
                (value as i8).saturating_sub(x[i] as i8).into(),
                (byte.leading_zeros() + 10 * byte.trailing_zeros()).into(),
            ];
        }
    }
}

fn main() {
    let x = [0.0, 1.0, -1.0, -0.9, 127.5, 255.9, 256.0, 32767.5, 2147483648.0, 9.3e18, 1e300, f64::INFINITY, f64::NAN];
    let mut out = vec![[0; 8]; x.len() * x.len()];
    convert(black_box(&x), &mut out);
    println!("{out:?}");
}
