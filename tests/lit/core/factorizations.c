// Each way to write a factorization or a solve gets register tiles, and computes the same bits.
// RUN: %compare %s -march=native -polly-only-func=^kernel > %t.log
// RUN: not grep "new=0" %t.log
// The smallest sizes fail each guard.
// RUN: not grep "original=0" %t.log
// RUN: %compare %s -polly-process-unprofitable -polly-only-func=^kernel | not grep "new=0"
// RUN: %clang -O3 -g --target=x86_64-linux-gnu -march=haswell -I%corpus -c %s -o %t.o -Rpass=polly-rs 2>&1 \
// RUN:   | FileCheck %s %if llvm19-or-later %{ --check-prefixes=CHECK,CROUT %}

#include "bench.h"
#include <math.h>

// LLVM copies the body for k == 0, where the next k is a constant. LLVM 18 also joins the
// copies again, and then only the inner nests are optimized.
KERNEL void kernel_crout(int n, double A[n][n], double B[n][n]) {
  // CROUT: :[[@LINE+1]]:3: remark: optimized: {{.*}}rows of {{.*}} vector lanes{{.*}} packed
  for (int k = 0; k < n; k++) {
    for (int j = k; j < n; j++) {
      double sum = A[k][j];
      for (int p = 0; p < k; p++)
        sum -= A[k][p] * A[p][j];
      A[k][j] = sum;
    }
    for (int i = k + 1; i < n; i++) {
      double sum = A[i][k];
      for (int p = 0; p < k; p++)
        sum -= A[i][p] * A[p][k];
      A[i][k] = sum / A[k][k];
    }
  }
}

// The multiplier has no cell of its own.
KERNEL void kernel_elimination(int n, double A[n][n], double B[n][n]) {
  // CHECK: :[[@LINE+1]]:3: remark: optimized: {{.*}}rows of {{.*}} vector lanes{{.*}} packed
  for (int k = 0; k < n - 1; k++)
    for (int i = k + 1; i < n; i++) {
      double factor = A[i][k] / A[k][k];
      for (int j = k; j < n; j++)
        A[i][j] -= factor * A[k][j];
    }
}

KERNEL void kernel_cholesky(int n, double A[n][n], double B[n][n]) {
  // CHECK: :[[@LINE+1]]:3: remark: optimized: {{.*}}rows of {{.*}} vector lanes{{.*}} packed
  for (int i = 0; i < n; i++)
    for (int j = i; j < n; j++) {
      double sum = A[i][j];
      for (int k = 0; k < i; k++)
        sum -= A[k][i] * A[k][j];
      A[i][j] = i == j ? sqrt(sum) : sum / A[i][i];
    }
}

// The independent right-hand sides are the rows.
KERNEL void kernel_solve(int n, double A[n][n], double B[n][n]) {
  // CHECK: :[[@LINE+1]]:3: remark: optimized: {{.*}}rows of {{.*}} vector lanes{{.*}} packed
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      for (int k = 0; k < j; k++)
        B[i][j] -= B[i][k] * A[k][j];
      B[i][j] /= A[j][j];
    }
}

__attribute__((optnone)) int main(void) {
  void (*kernels[])(int n, double[n][n], double[n][n]) = {kernel_crout, kernel_elimination,
                                                          kernel_cholesky, kernel_solve};
  static const int sizes[] = {1, 2, 17, 96, 97, 211};
  static double A[211 * 211], B[211 * 211];
  for (int run = 0; run < 24; run++) {
    int n = sizes[run % 6];
    bench_fill_f64(A, n * n, 1);
    bench_fill_f64(B, n * n, 1);
    for (int i = 0; i < n; i++)
      A[i * n + i] += n;
    kernels[run / 6](n, (void *)A, (void *)B);
    bench_digest_f64("A", A, n * n);
    bench_digest_f64("B", B, n * n);
  }
}
