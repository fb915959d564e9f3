// Statements that read through the same index share one load, and all that is computed from it.
// RUN: %clang -O2 --target=x86_64-linux-gnu -march=x86-64-v3 -Rpass=polly-rs -mllvm -polly-process-unprofitable -fno-unroll-loops -fno-vectorize -S -emit-llvm %s -o %t.ll 2>&1 | FileCheck %s
// RUN: grep -c 'fmul <4 x double>' %t.ll | grep -x 1

void spread(long n, long m, const int *pick, const double *x, double *restrict a, double *restrict b) {
  // CHECK: optimized: {{.*}}vector lanes
  for (long i = 0; i < n; i++)
    for (long j = 0; j < m; j++) {
      double square = x[pick[j]] * x[pick[j]];
      a[i * m + j] = a[i * m + j] / 3 + square + 1, b[i * m + j] = b[i * m + j] / 7 - square - 2;
    }
}
