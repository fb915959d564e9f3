// The linker may replace a weak routine, so its body must not go into the new loops.
// RUN: %plain-clang -O2 -DOVERRIDE -c %s -o %t.o
// RUN: %compare %s %t.o -polly-process-unprofitable | FileCheck %s

#ifdef OVERRIDE
void update(double *cell, double term) { *cell -= term; }
#else
#include "bench.h"

enum { N = 64 };

__attribute__((weak)) void update(double *cell, double term) { *cell += term; }
static void own_update(double *cell, double term) { *cell += term; }

KERNEL void replaceable(int n, double (*restrict a)[N], double (*restrict b)[N]) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) update(&a[i][j], b[i][j]);
}

KERNEL void settled(int n, double (*restrict a)[N], double (*restrict b)[N]) {
  // CHECK: :[[@LINE+1]]:3: remark: optimized: loop order i, j
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) own_update(&a[i][j], b[i][j]);
}

int main(int argc, char **argv) {
  static double a[N][N], b[N][N];
  int n = bench_size(argc, argv, N, N);
  bench_fill_f64(*b, N * N, 1);
  replaceable(n, a, b);
  bench_digest_f64("replaceable", *a, N * N);
  settled(n, a, b);
  bench_digest_f64("settled", *a, N * N);
}
#endif
