// Strides of minus one have a version of their own, which other strides leave for the original.
// RUN: %plain-clang -O2 %s -o %t.plain && %t.plain > %t.expected
// RUN: %clang -O2 -g %s -mllvm -polly-codegen-perf-monitoring -Rpass=polly-rs -o %t 2>&1 | FileCheck %s
// RUN: %t 2> %t.monitor | diff %t.expected -
// RUN: grep '(columns): new=1 original=2' %t.monitor
// RUN: grep '(columns) with strides of -1: new=1 original=1' %t.monitor
// RUN: %clang -O2 %s -mllvm -polly-verify -o %t && %t | diff %t.expected -
#include <stdio.h>

enum { N = 200 };
double a[N * N], x[4 * N], y[4 * N];

__attribute__((noinline)) void columns(int n, const double *a, const double *x, double *y, int step) {
  // CHECK: :[[@LINE+1]]:3: remark: optimized: {{.*}}also a version for strides of -1
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++)
      y[j * step] += a[i * n + j] * x[i * step];
}

int main(int argc, char **argv) {
  for (int i = 0; i < N * N; i++) a[i] = i * 7 % 23 - 11.5, x[i % (4 * N)] = i % 5 / 3.;
  columns(N * argc, a, x + 2 * N, y + 2 * N, argc);
  columns(N * argc, a, x + 2 * N, y + 2 * N, -argc);
  columns(N * argc, a, x + 2 * N, y + 2 * N, -2 * argc);
  for (int i = 0; i < 4 * N; i++) printf("%a\n", y[i]);
}
