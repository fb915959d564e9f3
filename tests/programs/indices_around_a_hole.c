/* The guard scans arrays of indices. These have a page that cannot be read, between the parts that are used. */
/* expect: new, expect: original */
#include "bench.h"
#include <sys/mman.h>
#include <unistd.h>

KERNEL void two_parts(long n, long m, long apart, double *y, const double *x, const int *pick) {
  for (long j = 0; j < m; j++)
    for (long i = 0; i < n; i++) y[i * m + j] += x[pick[i] * m + j] + x[pick[apart + i] * m + j];
}

KERNEL void padded_rows(long n, long m, long pitch, double *y, const double *x, const int *pick) {
  for (long j = 0; j < m; j++)
    for (long row = 0; row < 2; row++)
      for (long i = 0; i < n; i++) y[i * m + j] += x[pick[row * pitch + i] * m + j];
}

int main(int argc, char **argv) {
  long n = bench_size(argc, argv, 150, 150), page = sysconf(_SC_PAGESIZE), entries = page / sizeof(int);
  int *pick = mmap(0, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  double *x = bench_alloc(8 * n * n), *y = bench_alloc(8 * n * n);
  bench_fill_f64(x, n * n, 1);
  for (long i = 0; i < 3 * entries; i++) pick[i] = 7 * i % n;
  if (mprotect(pick + entries, page, PROT_NONE)) abort();
  long distances[] = {n, 2 * entries};
  for (int k = 0; k < 2; k++) {
    two_parts(n, n, distances[k], y, x, pick);
    padded_rows(n, n, distances[k], y, x, pick);
    bench_digest_f64("y", y, n * n);
  }
}
