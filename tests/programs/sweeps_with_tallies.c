/* Sweeps in place that also keep a residual or their best cell, and tables that keep only one row. */
/* expect: new, expect: gain */
/* expect remark: ran the rows as a wavefront */
#include "bench.h"
#include <math.h>

KERNEL double relax(int n, double *u, const double *f) {
  double residual = 0;
  for (int i = 1; i < n - 1; i++)
    for (int j = 1; j < n - 1; j++) {
      double *at = u + i * n + j, change = 0.25 * (at[-n] + at[n] + at[-1] + at[1] - f[i * n + j]) - *at;
      *at += 1.5 * change;
      residual += change * change;
    }
  return residual;
}

/* The step depends on the residual so far, which therefore cannot wait. */
KERNEL double damped(int n, double u[n][n]) {
  double residual = 0;
  for (int i = 1; i < n; i++)
    for (int j = 1; j < n; j++) {
      double change = 0.5 * (u[i - 1][j] + u[i][j - 1]) - u[i][j];
      residual += fabs(change);
      u[i][j] += change / (1 + residual);
    }
  return residual;
}

/* Of equal scores, the first counts. */
KERNEL long align(int n, int score[n][n], const int *a, const int *b) {
  int best = 0, row = 0, column = 0;
  for (int i = 1; i < n; i++)
    for (int j = 1; j < n; j++) {
      int most = score[i - 1][j - 1] + (a[i] == b[j] ? 1 : -3);
      if (score[i - 1][j] - 2 > most) most = score[i - 1][j] - 2;
      if (score[i][j - 1] - 2 > most) most = score[i][j - 1] - 2;
      score[i][j] = most > 0 ? most : 0;
      if (most > best) best = most, row = i, column = j;
    }
  return (best * 10000L + row) * 10000 + column;
}

KERNEL void distance(int n, int m, int *row, const int *a, const int *b) {
  for (int i = 1; i <= n; i++) {
    int corner = i - 1;
    row[0] = i;
    for (int j = 1; j <= m; j++) {
      int above = row[j], gap = (above < row[j - 1] ? above : row[j - 1]) + 1, match = corner + (a[i - 1] != b[j - 1]);
      row[j] = gap < match ? gap : match;
      corner = above;
    }
  }
}

KERNEL void transport(int n, double flux[n][n], const double source[n][n], double *from_above) {
  for (int i = 0; i < n; i++) {
    double from_left = 0;
    for (int j = 0; j < n; j++) {
      double here = (source[i][j] + 0.4 * from_left + 0.3 * from_above[j]) / (1 + source[i][j]);
      from_left = 2 * here - from_left, from_above[j] = 2 * here - from_above[j];
      flux[i][j] += 0.1 * here;
    }
  }
}

int main(void) {
  enum { N = 301 };
  static double u[N * N], f[N * N], edge[N];
  static int score[N * N], a[N], b[N], row[N + 1];
  bench_fill_f64(u, N * N, 1), bench_fill_f64(f, N * N, 1), bench_fill_i32(a, N, 3), bench_fill_i32(b, N, 3);
  for (volatile int n = 1; n <= N; n += n < 40 ? 13 : 87) {
    printf("%a %a", relax(n, u, f), damped(n, (void *)u));
    printf(" %ld\n", align(n, (void *)score, a, b));
    distance(n, N - n / 2, row, a, b), distance(n, n, row, row, b);
    transport(n, (void *)u, (void *)f, edge);
    bench_digest_f64("u", u, N * N), bench_digest_f64("edge", edge, N);
    bench_digest_i32("score", score, N * N), bench_digest_i32("row", row, N + 1);
  }
}
