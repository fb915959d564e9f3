/* The new loops do without the temporary, and leave null for `free`. That is no difference in results. */
/* compare-options: -polly-verify */
/* expect: new */
#include "bench.h"

KERNEL void smooth(int n, const double *a, double *b) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) b[i * n + j] += a[i * n + j];
  double *t = malloc(sizeof(double) * n * n);
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) t[i * n + j] = a[i * n + j] * 2 + b[i * n + j];
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) b[i * n + j] = t[i * n + j] + a[j * n + i];
  free(t);
}

int main(void) {
  enum { N = 300 };
  static double a[N * N], b[N * N];
  volatile int n = N;
  bench_fill_f64(a, N * N, 1);
  smooth(n, a, b);
  bench_digest_f64("b", b, N * N);
}
