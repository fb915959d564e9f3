// isl's scheduler puts these statements in six loops, in which nearly all iterations would be empty.
// RUN: env POLLY_RS_OPTIONS="-polly-optimizer=isl -polly-process-unprofitable -polly-print-ast" \
// RUN:   %clang -O2 -c %s -o %t.o -Rpass-missed=polly-rs 2>&1 | FileCheck %s --implicit-check-not="for (t3"
// CHECK: left alone: {{.*}}large gaps

void kernel(int n, int m, int p, long *restrict A, long *restrict B, long *restrict C) {
  for (int i = 1; i < m - 1; i++)
    for (int j = 1; j < n - 1; j++)
      for (int k = 2; k < p - 2; k++) {
        B[i * n + j] -= A[i * (n + 18) + k] * i;
        A[j * (n + 18) + i] = C[k - 1];
        A[k * (n + 18) + j - 1] += C[i * p + k];
      }
}
