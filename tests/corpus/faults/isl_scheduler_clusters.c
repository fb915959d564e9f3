/* isl's scheduler crashed on the clusters of this nest. */
/* compare-options: -polly-optimizer=isl */
#include "bench.h"

static inline size_t larger(size_t a, size_t b) { return a > b ? a : b; }

KERNEL void run(size_t m, size_t p, size_t steps, int32_t *a, double *c, int32_t *d, int32_t *e) {
  uint32_t sum = 1;
  for (size_t i = 0; i < steps; i++)
    for (size_t j = 1; j < m; j++) {
      for (size_t k = 0; k < p; k++) {
        sum += a[j + k];
        c[j * p + k] = (double)d[m - 1 - (j * 2 + k)] + (double)d[larger(j * 2 + k, m - 1 - (j * 2 + k))];
      }
      e[j] = sum;
    }
}

int main(void) {
  static int32_t a[100], d[200], e[10];
  static double c[400];
  volatile size_t m = 2, p = 0;
  bench_fill_i32(a, 100, 50), bench_fill_i32(d, 200, 50);
  run(m + 7, p, 3, a, c, d, e);
  bench_digest_i32("e", e, 10), bench_digest_f64("c", c, 400);
}
