/* Gauss-Jordan inversion without a pivot search, in three spellings. */
/* expect: new */
#include "bench.h"

KERNEL void in_place(int n, double a[n][n]) {
  for (int k = 0; k < n; k++) {
    double inverse = 1 / a[k][k];
    a[k][k] = 1;
    for (int j = 0; j < n; j++) a[k][j] *= inverse;
    for (int i = 0; i < n; i++) {
      if (i == k) continue;
      double factor = a[i][k];
      a[i][k] = 0;
      for (int j = 0; j < n; j++) a[i][j] -= factor * a[k][j];
    }
  }
}

KERNEL void augmented(long n, double *a) {
  for (long k = 0; k < n; k++) {
    double pivot = a[k * 2 * n + k];
    for (long j = 0; j < 2 * n; j++) a[k * 2 * n + j] /= pivot;
    for (long i = 0; i < n; i++)
      if (i != k) {
        double factor = a[i * 2 * n + k];
        for (long j = 0; j < 2 * n; j++) a[i * 2 * n + j] -= factor * a[k * 2 * n + j];
      }
  }
}

KERNEL void side_by_side(int n, double a[n][n], double b[n][n]) {
  for (int k = 0; k < n; k++)
    for (int i = 0; i < n; i++)
      if (i != k) {
        double ratio = a[i][k] / a[k][k];
        for (int j = 0; j < n; j++) {
          a[i][j] -= ratio * a[k][j];
          b[i][j] -= ratio * b[k][j];
        }
      }
}

static void *dominant(int n, int columns) {
  double *a = bench_alloc(8ul * n * columns);
  bench_fill_f64(a, n * columns, n);
  for (int i = 0; i < n; i++) a[i * columns + i] += n;
  return a;
}

int main(int argc, char **argv) {
  for (int n = 1; n < (argc > 1 ? 300 : 900); n = 3 * n + 2 - n % 2) {
    void *a = dominant(n, n), *b = dominant(n, n), *wide = dominant(n, 2 * n);
    in_place(n, a);
    bench_digest_f64("in place", a, n * n);
    augmented(n, wide);
    bench_digest_f64("augmented", wide, 2 * n * n);
    side_by_side(n, a, b);
    bench_digest_f64("side by side", b, n * n);
  }
  return 0;
}
