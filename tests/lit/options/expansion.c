// The accumulator gets a cell for each (i, j), however much memory that takes.
// RUN: %compare %s -polly-enable-mse -polly-print-opt-isl | FileCheck %s
// RUN: %clang -O2 -I%corpus %s -S -emit-llvm -o %t.default.ll
// RUN: %clang -O2 -I%corpus %s -S -emit-llvm -o %t.expanded.ll -mllvm -polly-enable-mse
// RUN: not cmp -s %t.default.ll %t.expanded.ll
// CHECK: declare sum[

#include "bench.h"

KERNEL void kernel(int n, double C[n][n], double A[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++)
        sum += A[i][k] * A[k][j];
      C[i][j] = C[i][j] / 3 + sum;
    }
}

int main(int argc, char **argv) {
  static double A[70 * 70], C[70 * 70];
  bench_fill_f64(A, 70 * 70, 1);
  kernel(bench_size(argc, argv, 69, 69), (void *)C, (void *)A);
  bench_digest_f64("C", C, 70 * 70);
}
