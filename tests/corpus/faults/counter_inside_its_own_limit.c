/* A loop's test has its own counter inside a minimum, and offsets differ by a multiple of the address space. */
/* expect: new, but not on LLVM 18, which unrolls the nest that would run them */
#include "bench.h"

enum { N = 30, M = 64 };
static double grid[N][M];

static inline long smaller(long a, long b) { return a < b ? a : b; }

KERNEL void until_sum(long n, long m, long cap) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j + smaller(j, cap) < m; j++) grid[i][j] += i + 1;
}

KERNEL void round_the_address_space(size_t turns, double *cells) {
  if (turns == 0) return;
  for (size_t j = 1; j < M; j++)
    for (size_t i = 0; i < N - 1; i++) cells[i * M + j] += cells[(turns << 29) + (i + 1) * M + j - 1];
}

int main(int argc, char **argv) {
  long n = bench_size(argc, argv, N, N);
  for (long m = 40; m < 44; m++) until_sum(n, m, 5), until_sum(n, m, 100);
  round_the_address_space((size_t)bench_size(argc, argv, 1, 1) << 32, grid[0]);
  bench_digest_f64("grid", grid, N * M);
  return 0;
}
