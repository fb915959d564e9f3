// The second loop's last statement must wait a tile longer than its first. Their temporary is a
// register, so both have to.
// RUN: %compare %s -polly-process-unprofitable | FileCheck %s --implicit-check-not="internal error"
// CHECK: optimized: {{.*}}fused

#include "bench.h"

KERNEL void kernel(long n, double *restrict a, double *restrict b, double *restrict c) {
  for (long i = 0; i < n; i++)
    a[i] = a[i] * 3 + b[i];
  for (long i = 0; i < n; i++) {
    double old = b[i];
    b[i] = c[i];
    c[i] = old + a[i + 2];
  }
}

__attribute__((optnone)) int main(void) {
  static double a[102], b[100], c[100];
  bench_fill_f64(a, 102, 1), bench_fill_f64(b, 100, 1), bench_fill_f64(c, 100, 1);
  kernel(100, a, b, c);
  bench_digest_f64("a", a, 102), bench_digest_f64("b", b, 100), bench_digest_f64("c", c, 100);
}
