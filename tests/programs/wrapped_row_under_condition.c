/* Trap: a store under a data-dependent condition goes to a row that a remainder picks. Vectorized
 * carelessly, it takes its address from an idle lane.
 * expect: new */
#include "bench.h"

KERNEL void scatter(int n, int rows, int64_t *out, const int64_t *in, const uint8_t *a, const uint8_t *b) {
  for (long i = 1; i < rows - 1; i++)
    for (long j = 1; j < n - 1; j++)
      if (a[i * n + (j + n - 1) % n] < b[i * n + j])
        out[(i + 2) % rows * n + (j + 2 < n ? j + 2 : n - 1)] = in[j];
}

int main(int argc, char **argv) {
  int n = bench_size(argc, argv, 91, 91), rows = n - 40;
  int64_t *out = bench_alloc(8 * n * rows), *in = bench_alloc(8 * n);
  uint8_t *a = bench_alloc(n * rows), *b = bench_alloc(n * rows);
  bench_fill_i64(in, n, 1e9), bench_fill_u8(a, n * rows, 256), bench_fill_u8(b, n * rows, 256);
  scatter(n, rows, out, in, a, b);
  bench_digest_i64("out", out, n * rows);
  return 0;
}
