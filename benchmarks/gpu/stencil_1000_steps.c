/* 1,000 sweeps over 2048 x 2048 doubles. The time includes transfers, but not the driver's start-up. */
#include "bench.h"

KERNEL void kernel(int steps, int n, double u[n][n], double v[n][n]) {
  for (int t = 0; t < steps; t += 2) {
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) v[i][j] = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]);
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++) u[i][j] = 0.25 * (v[i - 1][j] + v[i + 1][j] + v[i][j - 1] + v[i][j + 1]);
  }
}

int main(int argc, char **argv) {
  int n = bench_size(argc, argv, 70, 2048), steps = bench_size(argc, argv, 10, 1000);
  size_t cells = (size_t)n * n;
  void *u = bench_alloc(8 * cells), *v = bench_alloc(8 * cells);
  bench_fill_f64(u, cells, 1);
  memcpy(v, u, 8 * cells);
  kernel(steps, n, u, v);
  double start = bench_now();
  kernel(steps, n, u, v);
  bench_report(start);
  bench_digest_f64("u", u, cells);
}
