// Moving k outermost keeps every sum alive at once, so the scalar needs a cell for each.
// RUN: rm -rf %t.d && mkdir %t.d && cd %t.d
// RUN: %clang -O2 -I%corpus %s -c -mllvm -polly-export
// DEFINE: %{file} = kernel___%%loop1---%%loop1.exit.jscop
// RUN: sed -i 's|-> \[i0, i1, \([0-9]\), \([i0-9]*\)\]|-> [\1, \2, i0 + i1, i1]|' %{file}
// RUN: %compare %s -polly-import | grep "took the schedule.*expanded sum"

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
  static double A[20 * 20], C[20 * 20];
  bench_fill_f64(A, 20 * 20, 1);
  kernel(bench_size(argc, argv, 19, 19), (void *)C, (void *)A);
  bench_digest_f64("C", C, 20 * 20);
}
