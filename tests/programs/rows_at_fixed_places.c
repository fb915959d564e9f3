/* The first or last row of a table beside the others. LLVM reads its pointer before the nest, or under a test. */
/* expect: gain, expect: original */
#include "bench.h"
#include <math.h>

KERNEL void sum_down(int n, double **a, double **b) {
  for (int j = 0; j < n; j++) { /* must gain */
    b[0][j] = a[0][j];
    for (int i = 1; i < n; i++) b[i][j] = b[i - 1][j] + a[i][j];
  }
}

KERNEL void sum_up(int n, double **a, double **b) {
  for (int j = 0; j < n; j++) { /* must gain */
    b[n - 1][j] = a[n - 1][j];
    for (int i = n - 2; i >= 0; i--) b[i][j] = 0.5 * b[i + 1][j] + a[i][j];
  }
}

KERNEL void relax(int n, double **a, double **b) {
  for (int step = 0; step < 6 && n > 2; step++) { /* must gain */
    for (int j = 1; j < n - 1; j++)
      for (int i = 1; i < n - 1; i++) b[i][j] = (a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1]) / 4;
    for (int j = 0; j < n; j++) b[0][j] = b[1][j], b[n - 1][j] = b[n - 2][j];
    for (int j = 0; j < n; j++)
      for (int i = 0; i < n; i++) a[i][j] = b[i][j];
  }
}

KERNEL void factor(long n, double **a) {
  for (long i = 0; i < n; i++) { /* must gain */
    for (long j = 0; j < i; j++) {
      for (long k = 0; k < j; k++) a[i][j] -= a[i][k] * a[j][k];
      a[i][j] /= a[j][j];
    }
    for (long k = 0; k < i; k++) a[i][i] -= a[i][k] * a[i][k];
    a[i][i] = sqrt(a[i][i]);
  }
}

KERNEL void distances(int n, double **a, double **b) {
  for (int i = 0; i < n; i++) /* must gain */
    for (int j = 0; j < n; j++) {
      if (i == j) continue;
      double sum = 0;
      for (int k = 0; k < n; k++) sum += fabs(a[i][k] - a[j][k]);
      b[i][j] = sum;
    }
}

SUPPORT void exchange(double **rows) {
  double *first = rows[0];
  rows[0] = rows[1], rows[1] = first;
}

/* By the time of these nests, `top` may no longer be the first row. */
#define FROM_OLD_TOP(name, change)                                        \
  KERNEL void name(int n, double **a, double **b, double **other) {       \
    double *top = b[0];                                                   \
    for (int round = 0; round < n / 200 + 1; round++) {                   \
      if (round % 2 == 0) change;                                         \
      for (int j = 0; j < n; j++) {                                       \
        top[j] = a[0][j];                                                 \
        for (int i = 1; i < n; i++) b[i][j] = b[i - 1][j] / 2 + a[i][j];  \
      }                                                                   \
    }                                                                     \
  }
FROM_OLD_TOP(after_a_call, exchange(other))
FROM_OLD_TOP(after_a_store, other[0] = a[n - 1])

/* Allocated memory may change its type. The source never reads entry 1 again, which `slot` overwrites before or in the nest. */
KERNEL void after_reuse(int n, double **a, double **b, long *slot) {
  double *kept = b[1];
  *slot = 42;
  for (int i = 0; i < n; i++)
    if (i != 1)
      for (int j = 0; j < n; j++)
        for (int k = 0; k < n; k++) b[i][j] -= kept[k] * a[k][j];
}

KERNEL void during_reuse(int n, double **a, double **b, long *slot) {
  double *kept = b[1];
  for (int i = 0; i < n; i++)
    if (i != 1)
      for (int j = 0; j < n; j++) {
        *slot = j;
        for (int k = 0; k < n; k++) b[i][j] -= kept[k] * a[k][j];
      }
}

SUPPORT void fill(double **rows, double *cells, int n) {
  bench_fill_f64(cells, n * n, 1);
  for (int i = 0; i < n * n; i++) cells[i] = cells[i] / n + (i % (n + 1) == 0);
  for (int i = 0; i < n; i++) rows[i] = cells + i * n;
}

int main(void) {
  static const int sizes[] = {1, 2, 3, 37, 601};
  for (int size = 0; size < 5; size++) {
    int n = sizes[size];
    double *cells = bench_alloc(16 * n * n), **a = malloc(n * sizeof *a), **b = malloc(n * sizeof *b);
#define SHOW(call) (fill(a, cells, n), fill(b, cells + n * n, n), call, bench_digest_f64(#call, cells, 2 * n * n))
    SHOW(sum_down(n, a, b)), SHOW(sum_up(n, a, b)), SHOW(relax(n, a, b)), SHOW(factor(n, a));
    SHOW(distances(n, a, b));
    if (n > 1) {
      SHOW(after_a_call(n, a, b, b)), SHOW(after_a_store(n, a, b, b));
      SHOW(after_reuse(n, a, b, (long *)(b + 1))), SHOW(during_reuse(n, a, b, (long *)(b + 1)));
      SHOW((b[n - 1] = b[0], sum_down(n, a, b))), SHOW((b[0] = a[n - 1], sum_up(n, a, b)));
    }
    /* A single point is compared with no other. */
    if (n == 1) SHOW(distances(n, 0, 0));
    free(cells), free(a), free(b);
  }
  return 0;
}
