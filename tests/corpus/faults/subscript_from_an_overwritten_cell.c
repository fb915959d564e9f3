/* A cell holds a bin's number for a moment, and something else afterwards. The count goes to the first. */
#include "bench.h"

enum { N = 300 };
#define ONE(k) sums[k][i] += x[t][i] * ((k) + 2) + y[i];
#define EIGHT(k) ONE(k) ONE(k + 1) ONE(k + 2) ONE(k + 3) ONE(k + 4) ONE(k + 5) ONE(k + 6) ONE(k + 7)

KERNEL void tally(int n, int *bin, int *restrict counts, int sums[][N], int x[][N], int *y) {
  for (int i = 0; i < n; i++)
    for (int t = 0; t < n; t++) {
      bin[i] = x[t][i] & 7;
      EIGHT(0) EIGHT(8) EIGHT(16) EIGHT(24)
      counts[bin[i]] += 1;
      bin[i] = y[i] & 7;
    }
}

/* expect: new */
int main(int argc, char **argv) {
  static int bin[N], counts[8], sums[32][N], x[N][N], y[N];
  bench_fill_i32(x, N * N, 100), bench_fill_i32(y, N, 100);
  tally(bench_size(argc, argv, N, N), bin, counts, sums, x, y);
  bench_digest_i32("counts", counts, 8);
}
