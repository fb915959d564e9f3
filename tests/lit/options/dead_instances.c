// RUN: %compare %s -polly-run-dce -polly-process-unprofitable -polly-print-scops \
// RUN:   | FileCheck %s --implicit-check-not="removed dead"
// Without a gain from the order, the removal alone is one.
// RUN: %compare %s -polly-run-dce | grep "removed dead"

#include "bench.h"

// Only the last step counts.
// CHECK-LABEL: (overwritten): model
// CHECK: S0[t, i] : {{.*}}steps <= t + 1
// CHECK: optimized: {{.*}}removed dead
KERNEL void overwritten(int steps, int n, double *out, double in[steps][n]) {
  for (int t = 0; t < steps; t++)
    for (int i = 0; i < n; i++)
      out[i] = in[t][i] * 3;
}

// CHECK-LABEL: (read_in_between): model
KERNEL void read_in_between(int steps, int n, double *out, double in[steps][n]) {
  for (int t = 0; t < steps; t++)
    for (int i = 0; i < n; i++)
      out[i] = in[t][i] + out[n - 1 - i] / 2;
}

// CHECK-LABEL: (perhaps_overwritten): model
KERNEL void perhaps_overwritten(int steps, int n, double *out, double in[steps][n]) {
  for (int t = 0; t < steps; t++)
    for (int i = 0; i < n; i++)
      if (in[t][i] < 0.3)
        out[i] = in[t][i];
}

// Each cell keeps its last write: those of the last step, and the first of every other.
// CHECK-LABEL: (sliding): model
// CHECK: S1[t, i]
// CHECK: optimized: {{.*}}removed dead
KERNEL void sliding(int steps, int n, double *out, double in[steps][n]) {
  for (int t = 0; t < steps; t++)
    for (int i = 0; i < n; i++)
      out[t + i] = in[t][i] * 3;
}

int main(int argc, char **argv) {
  static double in[40 * 40], out[80];
  void (*kernels[])(int steps, int n, double *, double[steps][n]) = {overwritten, read_in_between,
                                                                     perhaps_overwritten, sliding};
  for (int kernel = 0; kernel < 4; kernel++)
    for (int steps = 0; steps < 40; steps += 3) {
      bench_fill_f64(in, 40 * 40, 1);
      kernels[kernel](steps, bench_size(argc, argv, 37 - steps, 1), out, (void *)in);
      bench_digest_f64("out", out, 80);
    }
}
