// A chosen neighbour is read under a mask before the store that would overwrite it, and blended after.
// expect: new
#include "bench.h"

KERNEL void shift(int n, double *a, double *b, const double *choice) {
  for (int i = 0; i < n; i++) {
    a[i] = b[i];
    b[i] = a[choice[i + i < n ? i + 1 : i] < 0.5 ? i + 1 : i];
  }
}

int main(int argc, char **argv) {
  enum { CELLS = 4000 };
  static double a[CELLS + 1], b[CELLS], choice[CELLS + 1];
  bench_fill_f64(a, CELLS + 1, 1), bench_fill_f64(b, CELLS, 2), bench_fill_f64(choice, CELLS + 1, 3);
  shift(bench_size(argc, argv, CELLS, CELLS), a, b, choice);
  bench_digest_f64("a", a, CELLS + 1), bench_digest_f64("b", b, CELLS);
  return 0;
}
