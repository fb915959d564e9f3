// Rust gets its own names and advice, and the advice works.
// REQUIRES: rustc
// DEFINE: %{compile} = env POLLY_RS_OPTIONS=-polly-report %rustc -Copt-level=3 -g -Ccodegen-units=1 --crate-type=lib %s -o %t.rlib
// RUN: %{compile} 2>&1 | FileCheck %s --implicit-check-not=__attribute__ --implicit-check-not=restrict --implicit-check-not=_ZN
// RUN: %{compile} --cfg=advice 2>&1 | FileCheck %s --check-prefix=AFTER
// RUN: %{compile} --cfg=advice --emit=llvm-ir=%t.ll 2>&1 && FileCheck %s --input-file=%t.ll --check-prefix=LANES

#[cfg_attr(advice, inline(always))]
#[cfg_attr(not(advice), inline(never))]
fn add(total: &mut f64, term: f64) {
    *total += term
}

#[inline(never)]
pub fn inlined(n: usize, c: &mut [f64], a: &[f64], b: &[f64]) {
    // CHECK-DAG: rs:[[@LINE+2]]:{{.*}} not optimized: the call to advice::add may have effects{{.*}}#[inline(always)]
    // AFTER-DAG: rs:[[@LINE+1]]:{{[0-9]+ +}}optimized:
    for row in 0..n {
        for j in 0..n { for k in 0..n { add(&mut c[row * n + j], a[row * n + k] * b[k * n + j]) } }
    }
}

#[inline(never)]
pub fn printing(n: usize, c: &mut [f32], a: &[f32]) {
    // CHECK-DAG: rs:[[@LINE+2]]:{{.*}} not optimized: it prints or formats text{{.*}}; move it out of the loop
    // AFTER-DAG: rs:[[@LINE+1]]:{{[0-9]+ +}}optimized:
    for i in 0..n {
        for j in 0..n { for k in 0..n { c[i * n + j] += a[i * n + k] * a[k * n + j] } }
        #[cfg(not(advice))]
        println!("{i}");
    }
}

#[inline(never)]
pub fn checked(n: usize, c: &mut [f64], a: &[f64], pick: &[usize]) {
    #[cfg(advice)]
    pick.iter().for_each(|&row| assert!(row < a.len() / n));
    // CHECK-DAG: rs:[[@LINE+2]]:{{.*}} not optimized: a check in it can fail, depending on data (values read from pick){{.*}}get_unchecked
    // AFTER-DAG: rs:[[@LINE+1]]:{{[0-9]+ +}}optimized:
    for i in 0..n {
        for j in 0..n { for k in 0..n {
            let at = pick[i] * n + k;
            c[i * n + j] += if cfg!(advice) { unsafe { *a.get_unchecked(at) } } else { a[at] } * a[k * n + j]
        } }
    }
}

#[inline(never)]
pub fn pushing(n: usize, c: &mut Vec<f64>, a: &[f64]) {
    // CHECK-DAG: rs:[[@LINE+2]]:{{.*}} not optimized: it allocates or frees memory{{.*}}in place of push and collect
    // AFTER-DAG: rs:[[@LINE+1]]:{{[0-9]+ +}}optimized:
    for i in 0..n {
        for j in 0..n {
            let mut sum = 0.0;
            for k in 0..n { sum += a[i * n + k] * a[k * n + j] }
            if cfg!(advice) { c[i * n + j] = sum } else { c.push(sum) }
        }
    }
}

#[inline(never)]
pub fn summed(n: usize, a: &[f32]) -> f32 {
    let mut sums = [0.0; 16];
    // CHECK-DAG: rs:[[@LINE+3]]:{{.*}} left alone: {{.*}}keep an array of partial sums
    // LANES: {{define.*summed}}
    // LANES: fadd <{{[0-9]+}} x float>
    for i in 0..n {
        for chunk in a[i * n..][..n].chunks_exact(16) {
            for lane in 0..16 { sums[if cfg!(advice) { lane } else { 0 }] += chunk[lane] }
        }
    }
    sums.iter().sum()
}
