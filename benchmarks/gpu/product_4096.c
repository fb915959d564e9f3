/* A product of 4096 x 4096 doubles. The time includes its transfers, but not the driver's start-up. */
#include "bench.h"

KERNEL void kernel(int n, double C[n][n], double A[n][n], double B[n][n]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++) C[i][j] += A[i][k] * B[k][j];
}

int main(int argc, char **argv) {
  int n = bench_size(argc, argv, 70, 4096);
  size_t cells = (size_t)n * n;
  void *A = bench_alloc(8 * cells), *B = bench_alloc(8 * cells), *C = bench_alloc(8 * cells);
  bench_fill_f64(A, cells, 1);
  bench_fill_f64(B, cells, 1);
  kernel(n, C, A, B);
  double start = bench_now();
  kernel(n, C, A, B);
  bench_report(start);
  bench_digest_f64("C", C, cells);
}
