/* In a table of rows and in an array of indices, each entry in turn is the only one that reaches into the result. */
/* expect: new, expect: original */
#include "bench.h"

enum { N = 13, M = 10, CELLS = (2 * N + 2) * M };
static double cells[CELLS];

KERNEL void by_pointers(int n, int m, double **to, double **from) {
  for (int j = 0; j < m; j++)
    for (int i = 0; i < n; i++) to[i][j] += 0.5 * from[i][j];
}

KERNEL void by_indices(int n, int m, const int *start, double *to, const double *from) {
  for (long j = 0; j < m; j++)
    for (long i = 0; i < n; i++) to[i * m + j] += 0.5 * from[start[i] + j];
}

int main(int argc, char **argv) {
  int n = bench_size(argc, argv, N, N), m = bench_size(argc, argv, M, M), start[N];
  double *to[N], *from[N];
  for (int moved = 0; moved < N; moved++)
    for (int shift = -1; shift <= 1; shift++) {
      /* A row that is read lies between two that are written, and takes a cell of either. */
      for (int i = 0; i < N; i++) to[i] = cells + 2 * i * M, from[i] = to[i] + M;
      from[moved] += shift;
      bench_fill_f64(cells, CELLS, 1);
      by_pointers(n, m, to, from);
      bench_digest_f64("pointers", cells, CELLS);

      for (int i = 0; i < N; i++) start[i] = (N + i) * M;
      if (shift) start[moved] = N / 2 * M + shift;
      by_indices(n, m, start, cells, cells);
      bench_digest_f64("indices", cells, CELLS);
    }
}
