/* In the last iteration of a loop that goes down, `0..k` is empty. LLVM then lets that iteration leave early, or puts
 * zero for its counter. */
/* expect: gain */
#include "bench.h"
#include <math.h>

KERNEL void solve(int n, double a[][n], double b[][n]) {
  for (int k = n - 1; k >= 0; k--) { /* must gain */
    for (int i = 0; i < n; i++) b[k][i] /= a[k][k];
    for (int j = 0; j < k; j++)
      for (int i = 0; i < n; i++) b[j][i] -= a[j][k] * b[k][i];
  }
}

KERNEL void solve_and_scale(long n, double a[][n], double b[][n]) {
  for (long k = n - 1; k >= 0; k--) { /* must gain */
    for (long j = 0; j < k; j++)
      for (long i = 0; i < n; i++) b[j][i] -= a[k][j] * b[k][i];
    for (long i = 0; i < n; i++) b[k][i] *= 0.75;
  }
}

KERNEL void multiply(int n, double a[][n], double b[][n]) {
  for (int i = n - 1; i >= 0; i--) /* must gain */
    for (int j = 0; j < n; j++) {
      for (int k = 0; k < i; k++) b[i][j] += a[k][i] * b[k][j];
      b[i][j] *= 0.75;
    }
}

/* Here the same comparison is signed in one place and unsigned in the other, and only the second ends the loop. */
KERNEL void until_either(long first, long limit, int n, double a[][n], double b[][n]) {
  for (long k = first;; k--) {
    if (!((unsigned long)k > (unsigned long)limit)) break;
    for (int j = 0; j < n; j++)
      for (int i = 0; i < n; i++) b[i][j] += a[i][j] * k;
    if (!(k > limit)) break;
  }
}

KERNEL void by_rows(int n, double a[][n], double b[][n]) {
  for (int i = n - 1; i >= 0; i--) /* must gain */
    for (int j = i + 1; j < n; j++) {
      for (int k = i; k < j; k++) b[i][j] = b[i][j] < b[i][k] + b[k + 1][j] ? b[i][j] : b[i][k] + b[k + 1][j];
      b[i][j] += a[i][j];
    }
}

KERNEL void by_columns(int n, double a[][n], double b[][n]) {
  for (int j = 1; j < n; j++) /* must gain */
    for (int i = j - 1; i >= 0; i--) {
      double least = b[i + 1][j];
      for (int k = i; k < j; k++) least = least < b[i][k] + b[k + 1][j] ? least : b[i][k] + b[k + 1][j];
      b[i][j] = least + a[i][j];
    }
}

KERNEL void by_length(size_t n, double a[][n], double b[][n]) {
  for (size_t length = 1; length < n; length++) /* must gain */
    for (size_t i = 0; i < n - length; i++) {
      double least = 1e30;
      for (size_t k = i; k < i + length; k++) {
        double cost = b[i][k] + b[k + 1][i + length];
        if (cost < least) least = cost;
      }
      b[i][i + length] = least + a[i][i + length];
    }
}

KERNEL void fold(int n, const double *bases, int pairs[][n]) {
  for (int i = n - 1; i >= 0; i--) /* must gain */
    for (int j = i + 1; j < n; j++) {
      int most = pairs[i][j - 1] > pairs[i + 1][j] ? pairs[i][j - 1] : pairs[i + 1][j];
      int closed = pairs[i + 1][j - 1] + (bases[i] < bases[j]) - 2 * (i + 9 > j);
      if (closed > most) most = closed;
      for (int k = i + 1; k < j; k++)
        if (pairs[i][k] + pairs[k + 1][j] > most) most = pairs[i][k] + pairs[k + 1][j];
      pairs[i][j] = most;
    }
}

KERNEL void distances(int n, double a[][n], double b[][n]) {
  for (int i = 0; i < n; i++) /* must gain */
    for (int j = 0; j < n; j++) {
      if (i == j) {
        b[i][j] = 0;
        continue;
      }
      double sum = 0;
      for (int k = 0; k < n; k++) sum += fabs(a[i][k] - a[j][k]);
      b[i][j] = sum;
    }
}

enum { MOST = 310 };
static double whole[MOST][MOST];

KERNEL void eliminate(int n) {
  for (int k = 0; k < n; k++) /* must gain */
    for (int i = k + 1; i < n; i++) {
      whole[i][k] /= whole[k][k];
      for (int j = k + 1; j < n; j++) whole[i][j] -= whole[i][k] * whole[k][j];
    }
}

SUPPORT void fill(double *cells, int n) {
  bench_fill_f64(cells, n * n, 1);
  for (int i = 0; i < n * n; i++) cells[i] = cells[i] / n + (i % (n + 1) == 0);
}

int main(void) {
  static const int sizes[] = {1, 2, 3, 37, 301};
  void *a = bench_alloc(sizeof whole), *b = bench_alloc(sizeof whole);
  for (int size = 0; size < 5; size++) {
    int n = sizes[size];
#define SHOW(call) (fill(a, n), fill(b, n), call, bench_digest_f64(#call, b, n *n))
    SHOW(solve(n, a, b)), SHOW(solve_and_scale(n, a, b)), SHOW(multiply(n, a, b));
    SHOW(until_either(9, 2, n, a, b)), SHOW(until_either(-3, 2, n, a, b)), SHOW(until_either(-2, -7, n, a, b));
    SHOW(by_rows(n, a, b)), SHOW(by_columns(n, a, b)), SHOW(by_length(n, a, b)), SHOW(distances(n, a, b));
    for (int i = 0; i < n * n; i++) ((int *)b)[i] = i % 5 - 3;
    fold(n, a, b), bench_digest_i32("fold", b, n * n);
    fill(whole[0], MOST), eliminate(n), bench_digest_f64("eliminate", whole[0], MOST * MOST);
  }
  free(a), free(b);
  return 0;
}
