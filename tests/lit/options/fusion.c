// Two single loops are left alone, unless an option asks for them.
// RUN: %clang -O2 -I%corpus -c %s -o %t.o -Rpass=polly-rs -mllvm -polly-opt-fusion=min 2>&1 | count 0
// RUN: %compare %s -polly-process-unprofitable | grep optimized:
// Fusion pays only for arrays beyond the last cache.
// RUN: %compare %s -polly-target-3rd-cache-level-size=1024 -polly-loopfusion-greedy | FileCheck %s
// RUN: %compare %s -polly-target-3rd-cache-level-size=1024 -polly-opt-fusion=max | FileCheck %s
// CHECK: optimized: {{.*}}fused

#include "bench.h"

KERNEL void kernel(int n, double *restrict a, double *restrict b, double *restrict c) {
  for (int i = 0; i < n; i++)
    b[i] = a[i] * 2;
  for (int i = 0; i < n; i++)
    c[i] = b[i] + a[i];
}

int main(int argc, char **argv) {
  static double a[5000], b[5000], c[5000];
  bench_fill_f64(a, 5000, 1);
  kernel(bench_size(argc, argv, 4999, 4999), a, b, c);
  bench_digest_f64("b", b, 5000);
  bench_digest_f64("c", c, 5000);
}
