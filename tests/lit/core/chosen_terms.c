// LLVM's earlier passes merge the three sources of the term, so only the early position sees them.
// RUN: %compare %s -march=native -polly-position=early -polly-process-unprofitable -polly-only-func=kernel

/* A term comes from one of three places, depending on the counters. Within a register tile, each
 * row and lane must keep its own. */
#include "bench.h"

KERNEL void kernel(int n, int p, int64_t A[restrict n][p], int64_t *restrict B, int64_t *restrict C,
                   int64_t D[restrict n][n]) {
  for (int i = 0; i < p; i++)
    for (int j = 0; j < n; j++)
      for (int k = 0; k < n; k++)
        D[j][k] += -A[k][i] + (j >= k + 2 ? (k >= 1 ? B[k - 1] : 0) : C[k]);
}

int main(int argc, char **argv) {
  static int64_t A[58 * 47], B[58], C[58], D[58 * 58];
  int n = bench_size(argc, argv, 58, 58), p = bench_size(argc, argv, 47, 47);
  for (int i = 0; i < 58 * 47; i++)
    A[i] = B[i % 58] = C[(i + 7) % 58] = (int64_t)(1000 * bench_random());
  kernel(n, p, (void *)A, B, C, (void *)D);
  bench_digest_i32("D", D, 2 * 58 * 58);
}
