/* The greatest or least integer stands for "no limit". The source only compares it, but a bound would add to it. */
/* expect: new, expect: original */
#include "bench.h"
#include <limits.h>

enum { N = 50 };

KERNEL void band(long n, long lowest, long highest, double (*restrict a)[N], double (*restrict b)[N]) {
  for (long j = 0; j < n; j++)
    for (long i = 0; i < n; i++)
      if (j - i >= lowest && j - i <= highest) a[i][j] += b[i][j];
}

int main(int argc, char **argv) {
  static double a[N][N], b[N][N];
  static const long limits[] = {LONG_MIN, LONG_MIN + 9, -20, 20, LONG_MAX - 9, LONG_MAX};
  bench_fill_f64(*b, N * N, 1);
  for (volatile int k = 0; k < 36; k++) {
    band(bench_size(argc, argv, N, N), limits[k / 6], limits[k % 6], a, b);
    bench_digest_f64("a", *a, N * N);
  }
}
