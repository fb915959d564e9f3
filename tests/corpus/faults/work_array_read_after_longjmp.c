/* A work array on the heap is read only where longjmp leads, which is no successor of the nest. */
#include "bench.h"
#include <setjmp.h>

static jmp_buf back;

KERNEL void give_up(void) { longjmp(back, 1); }

KERNEL double kernel(long n, const double *a, const double *b, double *c) {
  double *row = malloc(n * sizeof *row);
  if (setjmp(back)) {
    double last = row[n / 2];
    free(row);
    return last;
  }
  for (long i = 0; i < n; i++) {
    for (long j = 0; j < n; j++) row[j] = 0;
    for (long k = 0; k < n; k++)
      for (long j = 0; j < n; j++) row[j] += a[i * n + k] * b[k * n + j];
    for (long j = 0; j < n; j++) c[i * n + j] = 2 * row[j];
  }
  give_up();
  return 0;
}

int main(int argc, char **argv) {
  long n = bench_size(argc, argv, 100, 100);
  double *a = bench_alloc(8 * n * n), *b = bench_alloc(8 * n * n), *c = bench_alloc(8 * n * n);
  bench_fill_f64(a, n * n, 1), bench_fill_f64(b, n * n, 1);
  printf("%a\n", kernel(n, a, b, c));
  bench_digest_f64("c", c, n * n);
  return 0;
}
