/* Calls that leave their loops, or are made in vectors. errno must end as the source leaves it, also where a
 * loop is empty, a test skips the call, or calls fail in different ways. */
/* expect: new, expect: original */
#include "bench.h"
#include <math.h>
#include <errno.h>

enum { N = 70 };

KERNEL void transform(int n, int m, double *f, const double *x, const double *angle) {
  for (int u = 0; u < n; u++)
    for (int k = 0; k < n; k++)
      for (int j = 0; j < m; j++) f[u * N + j] += x[k * N + j] * log(angle[u] + k);
}

KERNEL void skipped(int n, double *f, const double *x, const double *angle) {
  for (int u = 0; u < n; u++)
    for (int k = 0; k < n; k++)
      for (int j = 0; j < n; j++)
        if (x[k * N + j] > 5) f[u * N + j] += x[k * N + j] * log(angle[u] + k);
}

KERNEL void below_diagonal(int n, double *f, const double *x) {
  for (int u = 0; u < n; u++)
    for (int k = 0; k < u; k++)
      for (int j = 0; j < n; j++) f[u * N + j] += x[k * N + j] * log(u - k);
}

KERNEL void invariant(int n, double *f, const double *x, double scale) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) f[i * N + j] = sqrt(x[i * N + j]) * exp(scale) + f[i * N + j];
}

KERNEL void mixed(int n, double *f, const double *x, const double *angle) {
  for (int j = 0; j < n; j++)
    for (int i = 0; i < n; i++) f[i * N + j] = exp(angle[j]) + log(x[i * N + j]) * sqrt(angle[i]);
}

#define SHOW(call)                                                                                 \
  (bench_fill_f64(f, N * N, 3), errno = 0, call, printf(#call ": errno %d\n", errno),              \
   show(f))

static void show(double *f) {
  for (int i = 0; i < N * N; i++) f[i] = isnan(f[i]) ? 7 : f[i];
  bench_digest_f64("f", f, N * N);
}

int main(void) {
  double *f = bench_alloc(8 * N * N), *x = bench_alloc(8 * N * N), *angle = bench_alloc(8 * N);
  for (int round = 0; round < 4; round++) {
    for (int i = 0; i < N * N; i++) x[i] = 0.5 + i % 13 / 4.0;
    for (int i = 0; i < N; i++) angle[i] = 1 + i / 8.0;
    if (round & 1) angle[40] = -3, x[17 * N + 5] = -1;
    if (round & 2) angle[9] = 900, angle[60] = 0, x[3 * N + 60] = 0;
    SHOW(transform(N, N, f, x, angle));
    SHOW(transform(N, 0, f, x, angle));
    SHOW(transform(N, N, f, x, f));
    SHOW(skipped(N, f, x, angle));
    SHOW(below_diagonal(N, f, x));
    SHOW(invariant(N, f, x, 0.5));
    SHOW(invariant(N, f, x, 1000));
    SHOW(invariant(0, f, x, 1000));
    SHOW(mixed(N, f, x, angle));
  }
  return 0;
}
